"""The training distribution, from a table of counts."""

from contextlib import suppress

import pandas as pd

from shortcut.audits.audit.rows import Rows
from shortcut.audits.inputs import numbers
from shortcut.audits.inputs.categories import MAX_VALUES, recoded
from shortcut.audits.inputs.columns import Columns
from shortcut.audits.inputs.table import Table
from shortcut.audits.statistics.groups import Groups
from shortcut.data import cells
from shortcut.data.cells import Categories
from shortcut.data.tables import plain_name

COUNT_COLUMNS = ("count", "counts", "n", "rows")


def read_counts(rows: Rows) -> None:
    """Fill in each attribute's training groups. A row with a blank attribute counts only for the others.

    A value that only training has is added to `rows`.
    """
    options = rows.options
    table = Table(options.train_counts, [options.label, *options.attributes], encoding=options.encoding)
    others = [name for name in table.header if name not in table.names and plain_name(name) in COUNT_COLUMNS]
    total = [*others, "count"][0]
    frame = table.read([*table.names, total])
    counts = numbers.counts(frame[total])
    classes = _categories(frame[options.label], rows)
    if classes.codes.min() < 0:
        raise ValueError("A row of the training counts has no label")
    label = recoded(frame[options.label], classes, rows.label, counts > 0, "the audited table's")
    for name in options.attributes:
        values = _categories(frame[name], rows)
        audited = rows.attributes[str(name)]
        # Unless the counts have all of the table's values, a new one is likelier another spelling.
        if set(values.keys) > set(audited.keys):
            audited = values._replace(codes=cells.renumbered(audited.codes, audited.keys, values.keys))
            rows.attributes[str(name)] = audited
        value = recoded(frame[name], values, audited, counts > 0, "the audited table's")
        known = (label >= 0) & (value >= 0)
        shape = (len(rows.label.keys), len(audited.keys))
        rows.training[str(name)] = Groups(label[known], value[known], shape, repeats=counts[known])


def _categories(column: pd.Series, rows: Rows) -> Categories:
    """Read a column as the audited table's was. A binned attribute may be given by its numbers or by its bins."""
    with suppress(ValueError):
        return Columns(column.to_frame(), rows.declared).categories(column.name, "attribute", MAX_VALUES)
    return cells.categories(*rows.declared.recoded(column))
