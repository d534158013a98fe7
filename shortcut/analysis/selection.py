"""Choosing among the settings that were tried."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shortcut import checks


def best(runs: pd.DataFrame, merit: str, by: Sequence[str] = ()) -> pd.Series:
    """Whether each run has the highest `merit` of those that share its seed and its values of `by`.

    Each seed chooses alone, so the chosen runs stay independent. A tie goes to the earlier row, and a run that
    diverged is chosen only if all its rivals did. Use a measure of the validation set as the merit.
    """
    for name in (merit, "seed", *by):
        checks.choice("column", name, map(str, runs.columns))
    cells = runs.assign(_merit=runs[merit].fillna(-np.inf)).groupby(["seed", *by], dropna=False)
    return cells["_merit"].rank(method="first", ascending=False) == 1
