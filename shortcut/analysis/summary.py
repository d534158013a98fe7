"""A sweep's table as means with their intervals."""

from collections.abc import Sequence

import pandas as pd

from shortcut import checks
from shortcut.measures import interval

FIGURES = ["mean", "low", "high", "n"]


def summary(runs: pd.DataFrame, by: str | Sequence[str] = (), measure: str = "bias") -> pd.DataFrame:
    """A measure's `mean`, its 95% limits `low` and `high`, and the number `n` of seeds, for each value of `by`.

    Runs of one seed share their data and weights, so those in a group are averaged first. Diverged runs are left out.

    Args:
        runs: a table from `sweep`.
        by: a column, or several, which become the index.
        measure: the column to summarise.
    """
    names = [by] if isinstance(by, str) else list(by or ())
    for name in (*names, measure):
        checks.choice("column", name, map(str, checks.instance("runs", runs, pd.DataFrame).columns))
    if not pd.api.types.is_numeric_dtype(runs[measure]):
        raise ValueError(f"The measure must be a column of numbers, and {measure!r} is not")

    def figures(part: pd.DataFrame) -> pd.Series:
        values = part[measure].groupby(part["seed"]).mean() if "seed" in part else part[measure]
        return pd.Series(list(interval(values)), FIGURES)

    if not names:
        return figures(runs).to_frame(measure).T.astype({"n": int})
    columns = [name for name in dict.fromkeys([measure, "seed"]) if name in runs]
    return runs.groupby(names, dropna=False, sort=False)[columns].apply(figures).astype({"n": int})
