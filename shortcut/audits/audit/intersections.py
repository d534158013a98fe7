"""Groups of the label and several attributes at once, in which a model may fail although it passes for each alone."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortcut.audits.audit.rows import Rows
from shortcut.audits.statistics.intervals import LEAST_ROWS, Means
from shortcut.measures import CONFIDENCE, Interval

MOST_SETS = 60  # of three or more attributes; all pairs are searched, and all the attributes together
MARGIN = 0.01


class Cell(NamedTuple):
    """A class, with a value of each of some attributes."""

    label: str
    values: dict[str, str]
    rows: int
    mean: float


class Search(NamedTuple):
    """The worst cell's fields, and for each attribute that matters once others are fixed, the cell that shows it."""

    worst: dict[str, Any] | None
    uneven: dict[str, Cell]


def _sets(names: list[str]) -> Iterator[tuple[str, ...]]:
    for size in range(2, len(names) + 1):
        if size in (2, len(names)) or sum(comb(len(names), more) for more in range(3, size + 1)) <= MOST_SETS:
            yield from combinations(names, size)


def _cells(rows: Rows, names: tuple[str, ...], chosen: np.ndarray, values: np.ndarray) -> tuple[pd.DataFrame, Means]:
    """The codes of each cell's class and values, and the cells' means."""
    known = np.all([rows.attributes[name].codes[chosen] >= 0 for name in names], axis=0)
    chosen = chosen[known]
    columns = [rows.label.codes[chosen], *(rows.attributes[name].codes[chosen] for name in names)]
    codes = np.zeros(len(chosen), int)
    for column in columns:
        codes = pd.factorize(codes * (column.max(initial=0) + 1) + column, sort=True)[0]
    example = np.zeros(codes.max(initial=-1) + 1, int)
    example[codes] = np.arange(len(codes))
    means = Means(values[known], codes, len(example), None if rows.clusters is None else rows.clusters[chosen])
    return pd.DataFrame(dict(enumerate(column[example] for column in columns))), means


def search(rows: Rows, chosen: np.ndarray, values: np.ndarray) -> Search:
    """Search the cells of enough rows for the least mean of some values from 0 to 1, one for each chosen row.

    Every limit allows for all the cells searched, since the worst of many is partly luck.
    """
    sets = list(_sets(list(rows.attributes)))
    worst, uneven, low, high, searched = None, dict[str, Cell](), 1.0, 1.0, 0
    for names in sets:
        table, means = _cells(rows, names, chosen, values)
        large = means.units >= LEAST_ROWS
        if not large.any():
            continue
        lows, highs = means.limits(1 - (1 - CONFIDENCE) / (len(sets) * large.sum()))
        table = table.assign(size=means.rows, mean=means.mean, low=lows, high=highs)[large]
        low, high = min(low, means.limits(CONFIDENCE)[0][large].min()), min(high, table["high"].min())
        searched += len(table)
        if worst is None or table["mean"].min() < worst.mean:
            worst = _least(rows, names, table)
        for place, name in enumerate(names, 1):
            best = table.groupby([other for other in range(len(names) + 1) if other != place])["low"].transform("max")
            failing = table[best - table["high"] > MARGIN]
            if len(failing) and (name not in uneven or failing["mean"].min() < uneven[name].mean):
                uneven[name] = _least(rows, names, failing)
    if worst is None:
        return Search(None, {})
    fields = {"label": worst.label, "values": worst.values, "rows": worst.rows, "groups_searched": searched}
    return Search(fields | {"accuracy": Interval(worst.mean, low, max(high, worst.mean))}, uneven)


def _least(rows: Rows, names: tuple[str, ...], table: pd.DataFrame) -> Cell:
    row = table.loc[table["mean"].idxmin()]
    values = {name: rows.attributes[name].names[int(row[place])] for place, name in enumerate(names, 1)}
    return Cell(rows.label.names[int(row[0])], values, int(row["size"]), float(row["mean"]))
