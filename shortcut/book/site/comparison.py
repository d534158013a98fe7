"""A changed run's effects and verdicts, beside those of the chapter's default."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from shortcut.book import ChapterFailed, outputs
from shortcut.book.chapter import verdict_words
from shortcut.book.execution import preflight
from shortcut.book.project import Project, Source
from shortcut.book.settings import OPERATION, shipped_defaults
from shortcut.book.site import batch
from shortcut.progress import tell
from shortcut.runs import cost

Entry = Mapping[str, Any]
Row = tuple[str, str, str]  # what is compared, its default, and its value in this run
ABSENT = "–"


def default_of(project: Project, job: batch.Job) -> tuple[batch.Job, str] | None:
    """The job to compare with, and its scale; None if this one changes nothing, or no default is at hand.

    A default whose runs are stored is preferred, at this scale or else the standard one. One is trained only if
    that is brief.
    """
    source, own = job
    usual = {name: value for name, value in own.items() if name in OPERATION and name != "fresh"}
    with project.inside():
        chapter = None if source.gathers else preflight.design(source, own, project.scheduler)
        if not chapter or (own.keys() <= OPERATION.keys() and not chapter.changed):
            return None
        source = _unedited(source)
        try:
            default = preflight.design(source, usual, project.scheduler)
        except (ValueError, ChapterFailed) as error:
            tell(f"There is no default to compare with. {error}")
            return None
        names = source.parameters.keys() - OPERATION.keys()
        if not default or all(getattr(chapter.settings, name) == getattr(default.settings, name) for name in names):
            return None
        if not (missing := default.missing()):
            return (source, usual), default.settings.scale
        standard = usual | {"scale": "standard"}
        other = preflight.design(source, standard, project.scheduler) if default.settings.scale != "standard" else None
        if other and not other.missing():
            return (source, standard), "standard"
        if default.settings.train and not cost.in_words(missing):
            tell(f"The default lacks {len(missing):,} runs. They will be trained too, to compare with.")
            return (source, usual), default.settings.scale
    command = f"shortcut run {source.name} --scale {default.settings.scale}"
    tell(f"There is no comparison with the default, which lacks {len(missing):,} runs. `{command}` makes them.")
    return None


def _unedited(source: Source) -> Source:
    """One of the book's own chapters may have had its `parameters` cell edited."""
    shipped = shipped_defaults(source.name) or {}
    now = json.loads(json.dumps({name: one.default for name, one in source.parameters.items() if name in shipped}))
    return Source(source.path, {name: shipped[name] for name in now if now[name] != shipped[name]})


@dataclass(frozen=True)
class Comparison:
    """The ledger's entries for a chapter at its default, which ran at `scale`, and for a changed run of it."""

    default: Sequence[Entry]
    changed: Sequence[Entry]
    scale: str

    @property
    def title(self) -> str:
        """A heading for the table."""
        return f"Beside the default at the {self.scale} scale"

    def lines(self) -> list[tuple[str, ...]]:
        """Columns for a terminal. The names, which are long, come last."""
        lines: list[tuple[str, ...]] = [("Default", "This run", "")]
        for entry, (verdicts, *tests) in self._claims():
            lines.append((*verdicts[1:], f"{entry['source']} ({entry['id']})"))
            lines += [(f"  {before}", f"  {after}", f"  {name}") for name, before, after in tests]
        return lines

    def markdown(self) -> str:
        """A box for the page."""
        rows: list[Sequence[str]] = []
        for entry, ((_, before, after), *tests) in self._claims():
            source = entry["source"] if after == ABSENT else f"[{entry['source']}](#claim-{entry['id']})"
            rows += [(f"**{source}.** {entry['statement']}", f"**{before}**", f"**{after}**"), *tests]
        changes = {name: value for entry in self.changed for name, value in entry["changed"].items()}
        listed = "; ".join(f"`{name}` = {outputs.plain(value)}" for name, value in changes.items())
        lead = f"This run has {listed}.\n\n" if listed else ""
        table = outputs.markdown_table(["Claim, and its effects with 95% intervals", "Default", "This run"], rows)
        return f"````{{admonition}} {self.title}\n:class: note comparison\n\n{lead}{table}\n````"

    def _claims(self) -> list[tuple[Entry, list[Row]]]:
        default, changed = ({entry["id"]: entry for entry in entries} for entries in (self.default, self.changed))
        return [(entry, _rows(default.get(id), changed.get(id))) for id, entry in (default | changed).items()]


def _rows(before: Entry | None, after: Entry | None) -> list[Row]:
    """The verdicts, then each test. A name may quote a setting, so tests that match by none pair off in order."""
    rows = [("", verdict_words(before) if before else ABSENT, verdict_words(after) if after else ABSENT)]
    old, new = (list(entry["tests"]) if entry else [] for entry in (before, after))
    pairs: list[tuple[Any, Any]] = []
    for test in list(new):
        if twin := next((other for other in old if other["name"] == test["name"]), None):
            pairs.append((old.pop(old.index(twin)), new.pop(new.index(test))))
    pairs += zip(old, new, strict=True) if len(old) == len(new) else [*zip_longest([], new), *zip_longest(old, [])]
    for first, second in pairs:
        name = (second or first)["name"]
        if first and first["name"] != name:
            name += f" (default: {first['name']})"
        effects = [f"{test['measured']}: {test['outcome']}" if test else ABSENT for test in (first, second)]
        rows.append((name, effects[0], effects[1]))
    return rows
