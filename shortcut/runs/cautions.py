"""Warnings about a sweep whose table would look sound and mislead."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

from shortcut.learners.learner import innermost, name_of
from shortcut.learners.mlp import MLP
from shortcut.runs.measuring import decisions_of
from shortcut.runs.run import Run
from shortcut.runs.store import columns
from shortcut.runs.store.shards import Record


def warn_of_twins(runs: Sequence[Run]) -> None:
    """Tasks or learners that differ where no column shows it would be pooled by a `groupby`."""
    for part in ("task", "learner"):
        described = {id(getattr(run, part)): (getattr(run, part), getattr(run, f"{part}_description")) for run in runs}
        alike = defaultdict(set)
        for value, description in described.values():
            if description["kind"] == "own":
                alike[name_of(value), repr(columns.settings(value))].add(description["fingerprint"])
        for (name, _), fingerprints in alike.items():
            if len(fingerprints) > 1:
                warnings.warn(
                    f"{len(fingerprints)} {part}s called {name!r} differ where no column of the table shows it. Give "
                    "each its own name, or pass what varies as a keyword of functools.partial.",
                    stacklevel=3,
                )


def warn_of_unsigned_scores(runs: Sequence[Run], records: dict[str, Record]) -> None:
    """A user's network that ends in a sigmoid says +1 to everything, and still gets a bias."""
    always_positive: dict[str, bool] = {}
    for run in (run for run in runs if run.epoch != 0):
        inner = innermost(run.learner)
        if hasattr(inner, "build") and not isinstance(inner, MLP):
            name, decisions = name_of(run.learner), decisions_of(records[run.key])
            if decisions is not None:
                always_positive[name] = always_positive.get(name, True) and bool(decisions.min() > 0)
    for name in filter(always_positive.get, always_positive):
        warnings.warn(
            f"The learner {name!r} gave every probe a positive score, so its bias says nothing. A score's sign is its "
            "class: leave out any final sigmoid or softmax.",
            stacklevel=3,
        )
