"""The training distribution, from a table of counts."""

from contextlib import suppress

import numpy as np
import pandas as pd

from shortcut.audits.audit.rows import Rows
from shortcut.audits.inputs import numbers
from shortcut.audits.inputs.columns import MAX_VALUES, Columns
from shortcut.audits.inputs.table import Table
from shortcut.audits.statistics.groups import Groups
from shortcut.data.cells import Categories, categories, example, renumbered


def read_counts(rows: Rows) -> None:
    """Fill in each attribute's training groups. A row with a blank attribute counts only for the others.

    A value that only training has is added to `rows`.
    """
    options = rows.options
    frame = Table(options.train_counts, [options.label, *options.attributes, "count"], encoding=options.encoding).read()
    counts = numbers.counts(frame["count"])
    frame = frame[counts > 0]
    counts = counts[counts > 0]
    label = _codes(frame[options.label], _categories(frame[options.label], rows), rows.label)
    if label.min() < 0:
        raise ValueError("A row of the training counts has no label")
    for name in options.attributes:
        values = _categories(frame[name], rows)
        audited = rows.attributes[str(name)]
        # Unless the counts have all of the table's values, a new one is likelier another spelling.
        if set(values.keys) > set(audited.keys):
            audited = values._replace(codes=renumbered(audited.codes, audited.keys, values.keys))
            rows.attributes[str(name)] = audited
        value = _codes(frame[name], values, audited)
        known = value >= 0
        shape = (len(rows.label.keys), len(audited.keys))
        rows.training[str(name)] = Groups(label[known], value[known], shape, repeats=counts[known])


def _categories(column: pd.Series, rows: Rows) -> Categories:
    """Read a column as the audited table's was. A binned attribute may be given by its numbers or by its bins."""
    with suppress(ValueError):
        return Columns(column.to_frame(), rows.declared).categories(column.name, "attribute", MAX_VALUES)
    return categories(*rows.declared.recoded(column))


def _codes(column: pd.Series, found: Categories, audited: Categories) -> np.ndarray:
    """Give a column's codes among the audited table's values."""
    codes = renumbered(found.codes, found.keys, audited.keys, absent=-2)
    if -2 in codes:
        raise ValueError(f"The counts' {example(column, codes == -2)} is outside the audited values, {audited.names}")
    return codes
