"""Effect sizes from a table of runs, with intervals over seeds.

A seed fixes the data and the initial weights in every cell of a grid, so cells are not independent and
seeds are. An effect is therefore averaged over cells within each seed, and its interval is over seeds.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from shortcut.checks import label
from shortcut.measures import CONFIDENCE, Interval, interval

LEAST_SEEDS = 3


class _Counted(NamedTuple):
    mean: float = np.nan
    low: float = np.nan
    high: float = np.nan
    seeds: int = 0
    runs: int = 0


class Effect(_Counted, Interval):  # type: ignore[misc]
    """An `Interval` over `seeds`, whose fifth item counts the finished `runs` behind it.

    Attributes:
        cells: a checksum of the cells that it averages. Two effects are comparable only if this is the same.
        unpaired: how many finished runs a contrast left out, because they had no partner at the other level.
        values: what it averages, with a row for each seed and a column for each cell.
    """

    cells = 0
    unpaired = 0
    values = pd.DataFrame()

    def clear_of(self, level: float) -> pd.Series:
        """Give the mean of each cell whose own interval excludes a level.

        The intervals are widened by Bonferroni's rule, so that chance alone picks any cell at most 5% of the time.
        """
        values = self.values.dropna(axis="columns", thresh=LEAST_SEEDS)
        tail = (1 - CONFIDENCE) / 2 / max(1, values.columns.size)
        half = stdtrit(values.count() - 1, 1 - tail) * values.sem()
        means = values.mean()
        return means[abs(means - level) > half]

    def __str__(self) -> str:
        text = Interval.__str__(self) if self.known else "n/a (nothing to compare)"
        return f"{text} (unpaired runs left out: {self.unpaired})" if self.unpaired and self.known else text


def _by_seed(runs: pd.DataFrame, measure: str, over: Sequence[str]) -> pd.DataFrame:
    """Arrange a measure with a row for each seed and a column for each cell. A run that diverged gives NaN."""
    if runs.duplicated(["seed", *over]).any():
        raise ValueError(f"Several runs share a seed and {over}: name every setting that varies in `over`")
    return runs.assign(_cell=0).pivot(index="seed", columns=["_cell", *over], values=measure).astype(float)


def _summarise(values: pd.DataFrame, runs_per_value: int) -> Effect:
    # Centring each cell first keeps a diverged run from tilting its seed towards the other cells.
    means = values.mean()
    by_seed = (values - means).mean(axis="columns") + means.mean()
    effect = Effect(*interval(by_seed), runs_per_value * _count(values))
    effect.cells = crc32(str(sorted(map(str, means.dropna().index))).encode())
    effect.values = values
    return effect


def _count(values: pd.DataFrame) -> int:
    return int(values.count().sum())


def mean(runs: pd.DataFrame, measure: str = "bias", over: Sequence[str] = ()) -> Effect:
    """Estimate a measure's mean, with a 95% interval over seeds.

    Args:
        runs: a table from a sweep or a plan.
        measure: the column to average.
        over: every setting that varies among the runs. Each combination of them has the same weight.

    Example:
        >>> import pandas as pd
        >>> from shortcut.book.author import effects
        >>> print(effects.mean(pd.DataFrame({"seed": [0, 1, 2], "bias": [0.4, 0.5, 0.6]})))
        0.500 [0.252, 0.748]
    """
    return _summarise(_by_seed(runs, measure, over), 1)


def contrast(
    runs: pd.DataFrame, setting: str, level: Any, baseline: Any, measure: str = "bias", over: Sequence[str] = ()
) -> Effect:
    """Estimate a measure at one level of a setting minus that at another, from pairs of runs.

    The two runs of a pair share their seed and their values of `over`. A run whose partner is absent, or diverged,
    cannot be used, and the effect says how many such runs there are wherever it is printed.

    Args:
        runs: a table from a sweep or a plan.
        setting: the column that tells the two levels apart.
        level: its value in the runs to subtract from.
        baseline: its value in the runs to subtract.
        measure: the column to compare.
        over: every other setting that varies among the runs.

    Example:
        >>> import pandas as pd
        >>> from shortcut.book.author import effects
        >>> runs = pd.DataFrame({"seed": [0, 1, 0, 1, 2], "depth": [1, 1, 8, 8, 8], "bias": [0.1, 0.2, 0.6, 0.7, 0.8]})
        >>> print(effects.contrast(runs, "depth", 8, 1))
        0.500 [0.500, 0.500] (unpaired runs left out: 1)
    """
    if level == baseline:
        return Effect()
    first, second = (_by_seed(runs[runs[setting] == label(value)], measure, over) for value in (level, baseline))
    effect = _summarise(first - second, 2)
    effect.unpaired = _count(first) + _count(second) - effect.runs
    return effect
