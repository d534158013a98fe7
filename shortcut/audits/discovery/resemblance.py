"""Which of a table's other columns a candidate's score resembles."""

from contextlib import suppress

import numpy as np
import pandas as pd

from shortcut.audits.discovery.criteria import LIMITS, Direction
from shortcut.audits.discovery.examples import MAX_CLASSES, as_column
from shortcut.audits.discovery.half import centred
from shortcut.audits.inputs.numbers import numbers
from shortcut.data.cells import categories
from shortcut.measures import Interval

MAX_COLUMNS = 200
BINS = 8
LEAST_RESEMBLANCE = 0.1  # for the lower end of its interval


def coded(table: pd.DataFrame, rows: np.ndarray, notes: list[str]) -> dict[str, np.ndarray]:
    """Return some rows of each column as a few codes. Numbers are binned, and names and ids are skipped."""
    if table.shape[1] > MAX_COLUMNS:
        notes.append(f"Only the first {MAX_COLUMNS} of {table.shape[1]:,} other columns were compared.")
    columns = {}
    for name, values in table.iloc[:, :MAX_COLUMNS].items():
        column = as_column(values, "metadata", len(rows))[rows]
        with suppress(ValueError, TypeError):
            if column.nunique() > MAX_CLASSES:
                column = pd.qcut(pd.Series(numbers(column)), BINS, labels=False, duplicates="drop")
            columns[str(name)] = categories(column).codes + 1  # so that a missing value has a code too
    return columns


def resemblance(direction: Direction, columns: dict[str, np.ndarray]) -> tuple[str | None, Interval]:
    """Return the column that best explains the held-out scores within a class, if any, and that correlation ratio."""
    rows = np.unique(direction.held.clusters, return_index=True)[1]  # one of each, so that they are independent
    scores = direction.scores[rows]
    classes = direction.held.classes[rows]
    total = np.sum(centred(scores, classes) ** 2)
    total_freedom = len(rows) - len(set(classes))
    found = {}
    for name, codes in columns.items():
        groups = codes[rows] * MAX_CLASSES + classes
        freedom = len(rows) - len(set(groups))
        if total and freedom > len(rows) / 2:
            share = 1 - np.sum(centred(scores, groups) ** 2) / total * total_freedom / freedom
            fisher = np.arctanh(np.sqrt(np.clip(share, 0, 1 - 1e-12)))
            ratio = Interval(*np.tanh(fisher + LIMITS / np.sqrt(freedom)))
            # Many values explain a little by chance, and many columns give many chances.
            chance = 4 * np.sqrt(2 * (total_freedom - freedom)) / freedom
            if share > chance and ratio.low > LEAST_RESEMBLANCE:
                found[name] = ratio
    return max(found.items(), key=lambda item: item[1].mean, default=(None, Interval()))
