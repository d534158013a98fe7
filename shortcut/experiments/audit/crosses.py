"""A plot of two measures of the same runs against each other."""

import pandas as pd
from matplotlib.axes import Axes

from shortcut.measures import interval
from shortcut.plots.style import STYLES, canvas, label


def crosses(table: pd.DataFrame, x: str, y: str, by: str, ax: Axes, title: str) -> None:
    """Plot the means of `x` and `y` with their 95% intervals, for each value of `by`."""
    canvas(ax, title, x, y)
    for (name, rows), style in zip(table.groupby(by), STYLES(), strict=False):
        across = interval(rows[x])
        up = interval(rows[y])
        ax.errorbar(across.mean, up.mean, up.half, across.half, **style, ls="none", lw=1, label=label(name))
