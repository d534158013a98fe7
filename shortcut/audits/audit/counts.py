"""The training distribution, from a table of counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.audit.rows import Rows
from shortcut.audits.inputs.categories import MAX_VALUES, columns_of, recoded
from shortcut.audits.inputs.declarations import Declared
from shortcut.data import cells
from shortcut.data.tables import MissingColumn, plain_name

COUNT_COLUMNS = ("count", "counts", "n", "rows")


def _with_counts(table: Any, columns: list[Any], encoding: str | None) -> pd.DataFrame:
    failures = []
    for name in COUNT_COLUMNS:
        try:
            if name not in map(plain_name, columns):
                return columns_of(table, [*columns, name], source="The table of training counts", encoding=encoding)
        except MissingColumn as error:
            failures.append(str(error))
    raise ValueError("\n".join([*failures[:1], "Training counts need the label, each attribute and `count`."]))


def _categories(column: pd.Series, declared: Declared) -> cells.Categories:
    """As the audited table's column was read. A binned attribute may be given by its numbers or by its bins' names."""
    column, kept = declared.recoded(column)
    if plain_name(column.name) in declared.bins:
        words: list[int] = []
        numbers = declared.numbers(column, words)
        if not words:
            return declared.binned(column.name, numbers)
    return cells.categories(column, kept)


def read_counts(
    table: Any, label: Any, attributes: Sequence[Any], rows: Rows, declared: Declared, encoding: str | None
) -> dict[str, np.ndarray]:
    """Each attribute's counts by class and value. A row with a blank attribute counts only for the others.

    A value that only training has is added to `rows`.
    """
    frame, found = _with_counts(table, [label, *attributes], encoding), {}
    if (blank := frame[label].isna() | frame[label].eq("")).any():
        raise ValueError(f"In the training counts, {cells.where(frame[label], int(blank.argmax()))} is blank")
    counts, classes = cells.counts(frame.iloc[:, -1]), _categories(frame[label], declared)
    try:
        y = recoded(frame[label], classes, rows.label, counts > 0, "the audited table's")
        for name in attributes:
            values, target = _categories(frame[name], declared), rows.attributes[str(name)]
            # Unless the counts have all of the table's values, a new one is likelier another spelling.
            if set(values.keys) > set(target.keys) and len(values.keys) <= MAX_VALUES:
                places = np.array([*map(values.keys.index, target.keys), -1], np.int32)
                rows.attributes[str(name)] = target = values._replace(codes=places[target.codes])
            a = recoded(frame[name], values, target, counts > 0, "the audited table's")
            known = (y >= 0) & (a >= 0)
            found[str(name)] = total = np.zeros((len(rows.label.keys), len(target.keys)))
            np.add.at(total, (y[known], a[known]), counts[known])
    except ValueError as error:
        raise ValueError(f"The training counts do not match. {error}") from None
    return found
