"""Warnings about a sweep whose table would look sound and mislead."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Sequence

from shortcut.learners.learner import innermost, name_of
from shortcut.learners.mlp import MLP
from shortcut.runs.measuring import decisions_of
from shortcut.runs.run import Run
from shortcut.runs.store import columns
from shortcut.runs.store.shards import Record


def warn_of_twins(runs: Sequence[Run]) -> None:
    """Tasks or learners that differ where no column shows it would be pooled by a `groupby`."""
    users = {}
    for run in runs:
        users["task", run.task_description.get("fingerprint")] = run.task
        users["learner", run.learner_description.get("fingerprint")] = run.learner
    looks = Counter(
        (part, name_of(value), repr(columns.settings(value)))
        for (part, fingerprint), value in users.items()
        if fingerprint
    )
    for (part, name, _), count in looks.items():
        if count > 1:
            warnings.warn(
                f"{count} {part}s called {name!r} differ where no column of the table shows it. Give each its own "
                "name, or pass what varies as a keyword of functools.partial.",
                stacklevel=3,
            )


def warn_of_unsigned_scores(runs: Sequence[Run], records: dict[str, Record]) -> None:
    """A user's network that ends in a sigmoid says +1 to everything, and still gets a bias."""
    lowest = defaultdict(list)
    for run in runs:
        inner = innermost(run.learner)
        if run.epoch != 0 and hasattr(inner, "build") and not isinstance(inner, MLP):
            decisions = decisions_of(records[run.key])
            if decisions is not None:
                lowest[name_of(run.learner)].append(decisions.min())
    for name, values in lowest.items():
        if min(values) > 0:
            warnings.warn(
                f"The learner {name!r} gave every probe a positive score, so its bias says nothing. A score's sign is "
                "its class: leave out any final sigmoid or softmax.",
                stacklevel=3,
            )
