"""A chapter's sweeps, declared before they run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from shortcut import checks
from shortcut.analysis import absolute
from shortcut.analysis.claims import Check
from shortcut.data.assets import Asset
from shortcut.runs import sweep
from shortcut.runs.run import Run
from shortcut.runs.store import keys

if TYPE_CHECKING:
    from shortcut.book.chapter import Chapter

FIRST_FRESH_SEED = 500
FORMS = ("signed", "absolute")


class Part(NamedTuple):
    """One sweep of a plan. Each of its `labels` is a column of its rows; `seeds` are by default the chapter's."""

    tasks: Any
    learners: Any
    seeds: Any = None
    labels: Mapping[str, Any] | None = None
    checkpoints: Any = None
    measures: Any = None

    def with_fresh_seeds(self, count: int) -> Part:
        """The same sweep, on seeds that its first sample did not reach."""
        first = FIRST_FRESH_SEED + (self.seeds.start if isinstance(self.seeds, range) else 0)
        return self._replace(seeds=range(first, first + count))


@dataclass(frozen=True)
class Plan:
    """A sweep that has been checked and not yet run."""

    chapter: Chapter
    runs: list[Run]
    live: bool
    labels: Sequence[Mapping[str, Any]] = ()  # one for each run, or none

    @classmethod
    def of(cls, chapter: Chapter, parts: Iterable[Part], live: bool = False, name: str = "") -> Plan:
        """Check some parts, and list their runs."""
        runs: list[Run] = []
        labels: list[Mapping[str, Any]] = []
        for part in parts:
            seeds = chapter.settings.seeds if part.seeds is None else part.seeds
            own = sweep.plan(part.tasks, part.learners, seeds, checkpoints=part.checkpoints, measures=part.measures)
            runs += own
            labels += [({"experiment": name} if name else {}) | dict(part.labels or {})] * len(own)
            if len(runs) > sweep.MAX_RUNS:
                raise ValueError(f"A plan has at most {sweep.MAX_RUNS:,} runs. Use fewer seeds or smaller grids.")
        return cls(chapter, runs, live, labels if any(labels) else ())

    @cached_property
    def assets(self) -> list[Asset]:
        """The data sets and weights behind its runs."""
        return keys.assets(*(value for run in self.runs for value in (run.task, run.learner)))

    def run(self, reliance_form: str = "") -> pd.DataFrame:
        """Train what is missing, and return the table of `sc.sweep`, with the labels and the decisions.

        `reliance_form` is "signed" or "absolute"; by default the chapter's parameter of that name, or else signed.
        """
        form = reliance_form or getattr(self.chapter.settings, "reliance_form", "signed")
        table = sweep.table(self.runs, self.chapter.records(self), decisions=True)
        if checks.choice("reliance_form", form, FORMS) == "absolute":
            table = absolute.measured(self.runs, table)
        labels = pd.DataFrame(list(self.labels))
        if taken := [name for name in labels if name in table]:
            raise ValueError(f"The label {taken[0]!r} is already a column of these runs. Give it another name.")
        return pd.concat([labels, table], axis="columns") if self.labels else table

    def settle(self, test: Callable[[pd.DataFrame], Check], first: pd.DataFrame) -> Check:
        """A test on this second sample alone, or on the `first` runs if the sample is empty."""
        before = test(first)
        if not self.runs:
            return before
        after = test(self.run())
        seeds = len({run.seed for run in self.runs})
        return replace(after, name=f"{after.name}, on {seeds} fresh seeds. The first gave {before.measured}")
