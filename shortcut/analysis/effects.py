"""Effect sizes from a table of runs, with intervals over seeds.

A seed fixes the data and the initial weights in every cell of a grid, so cells are not independent and
seeds are. An effect is therefore averaged over cells within each seed, and its interval is over seeds.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortcut.checks import label
from shortcut.measures import Interval, interval


class _Counted(NamedTuple):
    mean: float
    low: float
    high: float
    seeds: int
    runs: int


class Effect(_Counted, Interval):  # type: ignore[misc]
    """An `Interval` over `seeds`, whose fifth item counts the finished `runs` behind it."""

    def __str__(self) -> str:
        return Interval.__str__(self) if self.known else "no finished run"


def _by_seed(runs: pd.DataFrame, measure: str, over: Sequence[str]) -> pd.DataFrame:
    """Seeds down, cells across; NaN where a run diverged."""
    if runs.duplicated(["seed", *over]).any():
        raise ValueError(f"Several runs share a seed and {list(over)}: name every setting that varies in `over`")
    return runs.assign(_cell=0).pivot(index="seed", columns=["_cell", *over], values=measure).astype(float)


def _summarise(cells: pd.DataFrame, runs_per_value: int) -> Effect:
    # Centring each cell first keeps a diverged run from tilting its seed towards the other cells.
    means = cells.mean()
    mean, low, high, seeds = interval((cells - means).mean(axis="columns") + means.mean())
    return Effect(mean, low, high, seeds, runs_per_value * int(cells.count().sum()))


def mean(runs: pd.DataFrame, measure: str = "bias", over: Sequence[str] = ()) -> Effect:
    """A measure's mean, with equal weight on each combination of the settings in `over`."""
    return _summarise(_by_seed(runs, measure, over), 1)


def contrast(
    runs: pd.DataFrame, setting: str, level: Any, baseline: Any, measure: str = "bias", over: Sequence[str] = ()
) -> Effect:
    """A measure at one level of a setting minus that at another, paired by seed and by `over`."""
    if level == baseline:
        return Effect(np.nan, np.nan, np.nan, 0, 0)
    first, second = (_by_seed(runs[runs[setting] == label(value)], measure, over) for value in (level, baseline))
    return _summarise(first - second, 2)
