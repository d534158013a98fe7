"""Whether a chapter plans the runs for which its claims were written, and which changed parameters reach no run.

Parameters cannot tell either, since a design cell may ignore them. So the design is run again with other values,
which trains nothing, and the plans are compared.
"""

import ast
import linecache
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from IPython.utils.capture import capture_output

from shortcut.book.plans import Plan
from shortcut.book.project import tagged
from shortcut.book.settings import Settings, Values

CHAPTER = "__chapter__"  # where a notebook's namespace holds its `Chapter`
REPLAY = "__replay__"  # in the namespace of a design that is run only to see what it plans


def run_cell(code: str, namespace: dict[str, Any]) -> None:
    """Run a cell as IPython does, so that a network that it defines gets the same key here as in a kernel."""
    namespace["In"] = [*namespace["In"], code]
    file = f"<cell {hash(code)}>"
    linecache.cache[file] = (len(code), None, f"{code}\n".splitlines(keepends=True), file)
    for statement in ast.parse(code, file).body:
        exec(compile(ast.Module([statement], []), file, "exec"), namespace)


def digests(plans: Iterable[Plan]) -> dict[str, bool]:
    """Map each plan's digest to whether it is always made. A second sample is not, nor a plan that needs data."""
    return {plan.digest: not (plan.is_second_sample or plan.assets) for plan in plans if plan.runs}


def _matches(own: dict[str, bool], other: dict[str, bool]) -> bool:
    return set(filter(other.get, other)) <= own.keys() <= other.keys()


class Design:
    """The plans of a running chapter, and the cells that made them."""

    def __init__(self, namespace: dict[str, Any], settings: Settings) -> None:
        self.plans: list[Plan] = []
        self._namespace = namespace
        self._settings = settings
        self._first = len(namespace.get("In", [])) - 1
        self._cells: list[str] = []

    def add(self, plan: Plan) -> Plan:
        """Count a plan that the current cell has made among the chapter's."""
        self.plans.append(plan)
        self._cells = self._namespace.get("In", [])[self._first :]
        vars(self).pop("changes", None)
        return plan

    def strays(self) -> bool:
        """Say whether any plan so far is one that the unedited chapter does not make."""
        return self._unedited is not None and not digests(self.plans).keys() <= self._unedited.keys()

    @cached_property
    def changes(self) -> dict[str, Any]:
        """How the planned runs differ from those for which the claims were written, as the ledger has it.

        It gives the `setting`, which is "paper", "reduced" or "modified"; the `changed` parameters that reach a run;
        the `unused` ones that reach none, although other code may read them; and whether the design was `edited`.
        """
        settings = self._settings
        changes: dict[str, Any] = {"setting": "paper", "changed": {}, "unused": {}, "edited": self._is_edited()}
        for name, value in settings.changed.items():
            changes["unused" if self._ignores(name) else "changed"][name] = value
        if changes["edited"] or settings.changed:
            changes["setting"] = "modified"
        elif settings.differing(settings.full):
            changes["setting"] = "reduced"
        return changes

    def _is_edited(self) -> bool:
        """Say whether the cells, given the usual parameters, plan other runs than the unedited chapter does."""
        if self._unedited is None:
            return False
        usual = self._settings.usual
        plans = self._replay(self._cells, usual) if self._settings.differing(usual) else self.plans
        return plans is not None and not _matches(digests(plans), self._unedited)

    def _ignores(self, name: str) -> bool:
        """Say whether the same runs would be planned if this parameter had its usual value."""
        others = self._replay(self._cells, {name: self._settings.usual[name]})
        if not others or name == "reliance_form":  # which changes how every run is measured
            return False
        own_data, other_data = ({asset for plan in plans for asset in plan.assets} for plans in (self.plans, others))
        return own_data <= other_data and _matches(digests(self.plans), digests(others))

    @cached_property
    def _unedited(self) -> dict[str, bool] | None:
        """The digests of the unedited chapter's plans, or None if it is a user's and its cells are those saved."""
        settings = self._settings
        if settings.shipped:
            return settings.shipped[settings.values["scale"]]["plans"]
        cells = tagged(settings.saved.notebook(), "design") if settings.saved and self._cells else []
        saved = [cell.source.strip() for cell in cells]
        if set(saved) <= set(map(str.strip, self._cells)):
            return None
        return digests(self._replay(saved, settings.usual) or [])

    def _replay(self, cells: list[str], values: Values) -> list[Plan] | None:
        """List the plans that some cells make with other values of the parameters, or None if the cells fail."""
        if REPLAY not in self._namespace:
            namespace = {**self._namespace, **values, REPLAY: True, CHAPTER: None}
            with capture_output(), suppress(Exception):
                for cell in cells:
                    run_cell(cell, namespace)
                return namespace[CHAPTER].plans
        return None
