"""A changed run's effects and verdicts, beside those of the chapter's default on the same cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from shortcut.book import ChapterFailed, outputs
from shortcut.book.execution import cost
from shortcut.book.execution.jobs import Job
from shortcut.book.project import Source
from shortcut.book.wording import Entry, changes_in_words, verdict_words
from shortcut.progress import tell

ABSENT = "–"


def default_of(job: Job) -> tuple[Job, bool] | None:
    """Find the job to compare with, and say whether it has the same grids. Return None if there is none.

    It has this job's scale, data and grids, and the usual value of every other parameter. If only grids and seeds
    were changed, that would be the job itself, so then the grids are the usual ones too.
    """
    if job.source.gathers or not job.chapter:
        return None
    settings = job.chapter.parameters
    differing = set(settings.differing(settings.usual))
    if not differing:
        return None
    grids = {name for name in differing if "list" in settings.declared[name].type or name.endswith("_range")}
    reset = differing - grids if differing - grids - {"seeds"} else differing
    # What was changed by an edit to the file is put back in the cell, and an override is simply left out.
    source = Source(job.source.path, {name: settings.usual[name] for name in reset.difference(job.overrides)})
    kept = {name: value for name, value in job.overrides.items() if name not in {*reset, "fresh"}}
    default = Job(job.project, source, kept, optional=True)
    try:
        with job.project.inside():
            _check_cost(default.chapter)
    except (ValueError, ChapterFailed) as error:
        tell(f"There is no comparison with the default. {error}")
        return None
    return default, grids.isdisjoint(reset)


def _check_cost(default: Any) -> None:
    if missing := default.missing():
        long_time = cost.in_words(missing)
        lack = f"The default lacks {len(missing):,} runs{long_time}."
        if long_time or not default.settings.train:
            raise ValueError(f"{lack} To make them, run the chapter with only its scale and grids changed.")
        tell(f"{lack} They will be trained too, to compare with.")


@dataclass
class Comparison:
    """The ledger's entries for a chapter at its default and for a changed run of it."""

    default: Sequence[Entry]
    changed: Sequence[Entry]
    same_grids: bool

    title = "Beside the default"

    def lines(self) -> list[tuple[str, ...]]:
        """Give columns for a terminal. The names, which are long, come last."""
        return [("Default", "This run", ""), *((*results, name) for name, *results in self._rows("{source} ({id})"))]

    def markdown(self) -> str:
        """Give a box for the page."""
        lead = (
            "The default has this run's scale, and its grids too unless nothing else was changed. "
            "Its effects are given only where they rest on the same cells and data."
        )
        rows = self._rows("**[{source}](#claim-{id}).** {statement}")
        table = outputs.markdown_table(["Claim, and its effects with 95% intervals", "Default", "This run"], rows)
        text = f"{changes_in_words(self.changed[0])} {lead}".strip()
        return f"````{{admonition}} {self.title}\n:class: note comparison\n\n{text}\n\n{table}\n````"

    def _rows(self, heading: str) -> Iterator[tuple[str, str, str]]:
        """Give a name, the default's result and this run's, for each claim and then for each of its tests."""
        defaults = {entry["id"]: entry for entry in self.default}
        for entry in self.changed:
            default = defaults.get(entry["id"])
            yield heading.format(**entry), verdict_words(default) if default else ABSENT, verdict_words(entry)
            is_alike = default and (default["setting"] == "stand-in") == (entry["setting"] == "stand-in")
            rivals = list(default["tests"]) if default and is_alike and self.same_grids else []
            for test in entry["tests"]:
                twins = [rival for rival in rivals if _subject(rival) == _subject(test)]
                before = _result(rivals.pop(rivals.index(twins[0]))) if twins else ABSENT
                yield f"  {_subject(test)[0]}", before, _result(test)


def _subject(test: Entry) -> tuple[str, int]:
    """Say what a test measures: its name, less what a second sample adds to that, and the cells that it averages."""
    return re.sub(r", on \d+ fresh seeds.*", "", test["name"]), test["cells"]


def _result(test: Entry) -> str:
    return f"{test['measured']}: {test['outcome']}"
