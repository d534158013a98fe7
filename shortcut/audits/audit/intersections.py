"""Groups of the label and several attributes at once, in which a model may fail although it passes for each alone."""

from collections.abc import Iterator
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.audit.rows import Rows
from shortcut.audits.statistics.groups import among
from shortcut.audits.statistics.intervals import LEAST_ROWS, Means, bonferroni
from shortcut.measures import Interval

MOST_SETS = 60  # of three or more attributes; all pairs are searched, and all the attributes together
MARGIN = 0.01


def search(rows: Rows, measure: np.ndarray) -> tuple[dict[str, Any] | None, dict[str, list[str]]]:
    """Search the intersections of enough rows for the least mean of a model's measure.

    Every limit allows for all the intersections searched, since the worst of many is partly luck.

    Returns:
        The JSON fields of the worst, if any has enough rows. And for each attribute that matters once others are
        fixed, those others.
    """
    frame = pd.DataFrame(
        {name: pd.Categorical.from_codes(codes, names) for name, (codes, _, names) in rows.columns.items()}
    )
    sets = list(_sets(list(rows.attributes)))
    tables = []
    uneven: dict[str, list[str]] = {}
    for names in sets:
        columns = [rows.name, *names]
        chosen = rows.judged & frame[columns].notna().all(axis="columns").to_numpy()
        grouped = frame.loc[chosen, columns].groupby(columns, observed=True)
        means = Means(measure[chosen], grouped.ngroup().to_numpy(), grouped.ngroups, among(rows.clusters, chosen))
        if measure.dtype != bool:
            means.with_least_spread(measure[chosen].var())
        large = means.units >= LEAST_ROWS
        if not large.any():
            continue
        table = grouped.size().to_frame("rows").assign(mean=means.mean, low=means.limits()[0])
        table["strict_low"], table["strict_high"] = means.limits(bonferroni(len(sets) * large.sum()))
        table = table[large]
        tables.append(table)
        for name in names:
            others = [other for other in names if other != name]
            best = table.groupby(level=[rows.name, *others], observed=True)["strict_low"].transform("max")
            if any(best - table["strict_high"] > MARGIN):
                uneven.setdefault(name, others)
    if not tables:
        return None, uneven
    table = min(tables, key=lambda table: table["mean"].min())
    worst = table.iloc[table["mean"].argmin()]
    values = dict(zip(table.index.names, worst.name, strict=True))
    searched = pd.concat(tables, ignore_index=True)
    return {
        "label": values.pop(rows.name),
        "values": values,
        "rows": int(worst["rows"]),
        "groups_searched": len(searched),
        "accuracy": Interval(worst["mean"], searched["low"].min(), searched["strict_high"].min()),
    }, uneven


def _sets(names: list[str]) -> Iterator[tuple[str, ...]]:
    larger = 0
    for size in range(2, len(names) + 1):
        larger += comb(len(names), size) if size > 2 else 0
        if larger <= MOST_SETS or size == len(names):
            yield from combinations(names, size)
