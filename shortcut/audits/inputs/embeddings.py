"""A user's embeddings, from an array, a DataFrame or a file, in the order of their table's rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.inputs.embedding_files import read_frame
from shortcut.audits.inputs.joins import ID_NAME, join
from shortcut.audits.inputs.matrix import BLOCK, Matrix
from shortcut.audits.inputs.numbers import numbers
from shortcut.audits.inputs.quoting import listed
from shortcut.audits.inputs.table import Table, with_index
from shortcut.data import cells, formats
from shortcut.data.tables import plain_name

__all__ = ["BLOCK", "Matrix", "read_embeddings"]


def read_embeddings(values: Any, table: Table | None = None, label: np.ndarray | None = None) -> Matrix:
    """Read embeddings, and set aside any ids and text that come with them.

    Args:
        values: An array, a DataFrame, or the path of a .npy or .npz file or of a table.
        table: The table that they belong to. They are joined to it on shared ids, or else matched by order.
        label: Each row's class from 0, or −1 for none. A column that copies it is set aside.
    """
    if isinstance(values, str | Path):
        values = Path(values).expanduser()
        with formats.reading(values) as kind:
            values = Matrix(values) if kind == "a .npy array" else read_frame(values, kind, table and table.encoding)
    elif table and isinstance(values, pd.DataFrame) and not values.index.equals(pd.RangeIndex(len(values))):
        values = with_index(values)
    if isinstance(values, pd.DataFrame):
        values = _from_frame(values, table)
    matrix = values if isinstance(values, Matrix) else Matrix(_as_array(values))
    if table and len(table.index) != matrix.shape[0]:
        raise ValueError(
            f"The embeddings have {matrix.shape[0]:,} rows and the table has {len(table.index):,}. Without shared "
            "ids they need the same length and order, with training rows and rows with missing values included."
        )
    if label is not None and len(label) == matrix.shape[0]:
        matrix.drop_copies(label)
    return matrix


def _as_array(values: Any) -> np.ndarray:
    try:
        return np.asarray(values.tolist() if isinstance(values, pd.Series) else values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"The embeddings must be an array of numbers, with rows of one length: {error}") from None


@np.errstate(over="ignore")  # too large a value becomes infinite, and its row is left out
def _from_frame(frame: pd.DataFrame, table: Table | None) -> Matrix:
    if table and len(frame) != len(table.index):
        frame = frame.dropna(how="all")
    samples = [column.dropna().iloc[:20] for _, column in frame.items()]
    used = np.array([any(map(np.ndim, sample.iloc[:1])) for sample in samples], bool)
    if used.sum() > 1:
        raise ValueError(f"The embeddings have several columns of vectors, {list(frame.columns[used])}. Keep one.")
    if used.any():
        vectors = frame.iloc[:, used.argmax()]
        blank = np.full(np.shape(vectors.dropna().iat[0]), np.nan, np.float32)
        matrix = Matrix(_as_array([vector if np.ndim(vector) else blank for vector in vectors]))
    else:
        used = np.array([_is_feature(frame.iloc[:, place], sample) for place, sample in enumerate(samples)], bool)
        if table:
            plain = frame.columns.map(plain_name)
            shared = plain.isin(map(plain_name, table.header))
            # If the table has every column, then it holds the embeddings too.
            used &= ~(plain.isin(map(plain_name, table.names)) if shared[used].all() else shared)
        values = np.empty((len(frame), used.sum()), np.float32, order="F")
        for place, (_, column) in enumerate(frame.loc[:, used].items()):
            values[:, place] = numbers(column)
        matrix = Matrix(values, list(map(str, frame.columns[used])))
    matrix.ignored = list(map(str, frame.columns[~used]))
    rows = join(frame.loc[:, ~used], table, matrix.notes) if table else None
    if rows is not None:
        values = matrix.take(rows, np.float32)
        values[rows < 0] = np.nan
        return Matrix(values, matrix.names, matrix.ignored, matrix.notes)
    if matrix.ignored:
        matrix.notes.append(f"Embeddings were matched to rows by order, without the columns {listed(matrix.ignored)}.")
    return matrix


def _is_feature(column: pd.Series, sample: pd.Series) -> bool:
    """Say whether a column holds numbers that are not ids: not named so, and not whole ones that rise or count."""
    keys = [key for key in map(cells.meaning, sample) if key not in cells.MISSING]
    found = [key for key in keys if isinstance(key, float)]
    if not found or 2 * len(found) < len(keys) or ID_NAME.fullmatch(plain_name(column.name)):
        return False
    if len(column) < 10 or any(key % 1 for key in found):
        return True
    values = numbers(column)
    return not (np.all(np.diff(values) > 0) or np.all(np.diff(np.sort(values)) == 1))
