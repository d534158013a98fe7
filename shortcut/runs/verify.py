"""Retraining a sample of stored runs, to see that today's code still makes them."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.runs.measuring import decisions_of, measures_of
from shortcut.runs.plan import MAX_RUNS
from shortcut.runs.run import Run
from shortcut.runs.runner import Runner
from shortcut.runs.store import keys
from shortcut.runs.store.shards import Record, Store
from shortcut.runs.stored import Own, held
from shortcut.runs.table import table

# Another processor rounds differently, and SGD on a deep network magnifies that, in a few runs greatly.
# So each run is held to a tolerance, a share of them may miss it, and none may be far off.
DECISION_TOLERANCE = 0.01  # share of the probes
MEASURE_TOLERANCES = {"reliance": 0.05, "angle": 1.0, "optimal_reliance": 0.005, "val_accuracy": 0.01}
MISSES_ALLOWED = 0.4
WORST_ALLOWED = 0.25  # share of the probes, in any run that finished both times


@dataclass(frozen=True)
class Report:
    """A row for each retrained run; the store's faults; how many runs cannot be rebuilt from their records."""

    runs: pd.DataFrame
    problems: list[str]
    unchecked: int

    @property
    def passed(self) -> bool:
        """Whether the store is sound, and enough of the sample agrees with it."""
        if self.problems or self.runs.empty:
            return False
        far_off = (self.runs["differ"] > WORST_ALLOWED).any()
        return bool(self.runs["agrees"].mean() >= 1 - MISSES_ALLOWED and not far_off)

    def __str__(self) -> str:
        lines = list(self.problems)
        if len(self.runs):
            columns = ["task", "learner", "shortcut_predictivity", "ratio", "depth", "width", "activation", "seed"]
            shown = self.runs.reindex(columns=[*columns, "bias", "new_bias", "differ", "agrees"])
            lines.insert(0, shown.to_string(index=False, na_rep="-", float_format="{:.3g}".format))
            limits = ", ".join(f"{name} within {limit:g}" for name, limit in MEASURE_TOLERANCES.items())
            lines.append(f"A run agrees if at most {DECISION_TOLERANCE:.0%} of its decisions differ, with {limits}.")
            lines.append(f"{1 - MISSES_ALLOWED:.0%} must agree, and none may differ on more than {WORST_ALLOWED:.0%}.")
            lines.append(f"{self.runs['agrees'].sum()} of {len(self.runs)} agree.")
        if self.unchecked:
            lines.append(
                f"Unchecked: {self.unchecked:,} runs that need real data, pretrained weights or a user's own code."
            )
        return "\n".join([*lines, "Passed." if self.passed else "Failed."])


def verify(store: Store, count: int, seed: int, device: str = "auto") -> Report:
    """Retrain `count` runs, drawn at random from those that need no download and no user's code."""
    checks.whole("runs", count, 1, MAX_RUNS)
    checks.whole("seed", seed, 0, 2**63)
    with warnings.catch_warnings(record=True) as skipped:
        warnings.simplefilter("always")
        found = held(store)
    problems = [str(warning.message) for warning in skipped]
    if not found and not problems:
        raise ValueError(f"There are no runs in {store.folder}")
    checkable = [one for one in found if _can_be_retrained(one.run)]
    outdated = sum(one.outdated for one in checkable)
    if outdated:
        problems.append(f"{outdated:,} runs were made by another version of their method.")
    records = {one.run.key: one.record for one in checkable if not one.outdated}
    sample = in_drawing_order([one.run for one in checkable if not one.outdated], seed)[:count]
    again = Runner(device=device).records(sample)
    comparison = pd.DataFrame([_compare(records[run.key], again[run.key]) for run in sample])
    runs = pd.concat([table(sample, records), comparison], axis="columns")
    return Report(runs, problems, unchecked=len(found) - len(checkable))


def _can_be_retrained(run: Run) -> bool:
    if isinstance(run.task, Own) or isinstance(run.learner, Own):
        return False
    return all(asset.present for asset in keys.assets(run.task, run.learner))


def in_drawing_order(runs: list[Run], seed: int) -> list[Run]:
    """The runs at random, but beginning with a shortest one for each kind of task and learner.

    Short runs drift least on another processor. After those, a learner's share is the square root of its number of
    runs, so that neither one large grid nor many small ones fill the sample.
    """
    rng = np.random.default_rng(seed)
    by_learner = defaultdict(list)
    for run in runs:
        by_learner[run.learner].append(run)
    turns: dict[Run, float] = {}
    for group in by_learner.values():
        places = rng.permutation(len(group)) + rng.random(len(group))
        turns.update(zip(group, places / np.sqrt(len(group)), strict=True))
    seen: set[str] = set()
    for run in sorted(runs, key=lambda run: (run.operations, turns[run])):
        kinds = keys.kinds(run.task_description) | keys.kinds(run.learner_description)
        if kinds - seen:
            seen |= kinds
            turns[run] = -1
    return sorted(runs, key=turns.__getitem__)


def _compare(old: Record, new: Record) -> dict[str, Any]:
    before = measures_of(old)
    after = measures_of(new)
    finished = old["status"] == new["status"] == "ok"
    differ = float(np.mean(decisions_of(old) != decisions_of(new))) if finished else np.nan
    close = all(
        np.isclose(before[name], after[name], rtol=0, atol=tolerance, equal_nan=True)
        for name, tolerance in MEASURE_TOLERANCES.items()
    )
    agrees = close and old["status"] == new["status"] and not differ > DECISION_TOLERANCE
    return {"new_bias": after["bias"], "differ": differ, "agrees": agrees}
