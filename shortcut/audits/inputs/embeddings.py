"""A user's embeddings, from an array, a DataFrame or a file, in the order of their table's rows."""

import re
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.audits.inputs.joins import ID_NAME, join
from shortcut.audits.inputs.matrix import Matrix, untorched
from shortcut.audits.inputs.numbers import numbers
from shortcut.audits.inputs.quoting import listed
from shortcut.audits.inputs.table import Table, with_index
from shortcut.data import cells, formats
from shortcut.data.tables import plain_name

# How a vector in one cell starts: in brackets, as JSON, NumPy, torch and PostgreSQL write it, or as bare numbers.
VECTOR = re.compile(
    r"\s*((array|tensor)?[(\[{]+\s*(np\.float\d+\()?[-+.\de]+\)?[\s,;]+(np\.|[-+.\d])|(-?\d+\.[-+\de]*[\s,;]+){2}-?\d)"
)
WRAPPING = r"np\.float\d+|\b(dtype|device)=.*|array|tensor|[][(){},;]|^(NA|N/A|null|None)$"


def read_embeddings(values: Any, table: Table | None = None, label: np.ndarray | None = None) -> Matrix:
    """Read embeddings, and set aside any ids and text that come with them. No pickle is ever loaded.

    Args:
        values: An array, a DataFrame, the path of a .npy or .npz file or of a table, or a column of `table`.
        table: The table that they belong to. They are joined to it on shared ids, or else matched by order.
        label: Each row's class from 0, or −1 for none. A column that copies it is set aside.
    """
    if isinstance(values, pd.Series) and values.dtype.kind == "O":
        values = values.to_frame("vectors")
    if isinstance(values, str | Path):
        values = _read(values, table)
    elif table and isinstance(values, pd.DataFrame) and not values.index.equals(pd.RangeIndex(len(values))):
        values = with_index(values)
    if isinstance(values, pd.DataFrame):
        values = _from_frame(values, table)
    matrix = values if isinstance(values, Matrix) else Matrix(np.asarray(untorched(values)))
    if table and len(table.cells) != matrix.shape[0]:
        raise ValueError(
            f"The embeddings have {matrix.shape[0]:,} rows and the table has {len(table.cells):,}. Without shared "
            "ids they need the same length and order, with training rows and rows with missing values included."
        )
    if label is not None and len(label) == matrix.shape[0]:
        matrix.drop_copies(label)
    return matrix


def _read(name: str | Path, table: Table | None) -> Matrix | pd.DataFrame:
    path = Path(name).expanduser()
    if table and not path.is_file() and plain_name(name) in map(plain_name, table.header):
        return table.read([str(name)])
    encoding = table.encoding if table else None
    with formats.reading(path) as kind:
        if kind == "a .npy array":
            with checks.blaming("It is cut short, holds no numbers or is too large. A pickle is never loaded."):
                return Matrix(path)
        if kind == "a .npz archive":
            formats.limit_unpacked(path, 8 * formats.MAX_CELLS)
            with np.load(path) as archive:
                rows = max(archive.values(), key=np.size).shape[:1]
                return pd.DataFrame({name: list(array) for name, array in archive.items() if array.shape[:1] == rows})
        frame = formats.read_typed(path, kind, encoding)
        return _from_grids(formats.grids(path, kind, encoding)) if frame is None else frame


def _from_grids(grids: list[formats.Grid]) -> pd.DataFrame:
    found = [(grid, *top) for grid in grids if (top := _first_numbers(grid))]
    if not found or (len(found) > 1 and grids[0].sheet):
        raise ValueError("It needs rows of numbers near its top, and in a workbook, on one sheet only.")
    grid, start, header = max(found, key=lambda entry: len(entry[2]) > 1)
    frame = grid.frame(header, (row for row in grid.rows() if row[0] >= start))
    if ragged := frame.attrs["ragged"]:
        raise ValueError(f"The cells of line {ragged[0]} do not match those of the other rows.")
    return frame


def _first_numbers(grid: formats.Grid) -> tuple[int, list[str]] | None:
    """Find the line of the first row of numbers, and the columns' names, which may be absent or 0, 1, 2…"""
    head = grid.head()
    width = mode([*map(len, reversed(head.values())), 0])
    header = [f"column {place + 1}" for place in range(width)]
    for number, row in head.items():
        keys = [cells.meaning(cell) for cell in row if cell]
        found = [key for key in keys if isinstance(key, float) or key == "nan"]
        is_counting = len(found) > 1 and found[0] in (0, 1) and all(np.diff(np.array(found, float)) == 1)
        is_numbers = 2 * len(found) >= len(keys) and not is_counting
        if len(row) == width and (is_numbers or any(map(VECTOR.match, row))):
            return number, header
        if len(row) in (width - 1, width) and 2 * len(keys) >= width:
            header = [""] * (width - len(row)) + row
    return None


@np.errstate(over="ignore")  # too large a value becomes infinite, and its row is left out
def _from_frame(frame: pd.DataFrame, table: Table | None) -> Matrix:
    if table and len(frame) != len(table.cells):
        frame = frame[(frame.notna() & ~frame.isin([""])).any(axis="columns")]  # blank lines, not failed embeddings
    kinds = np.array([_kind(column) for _, column in frame.items()], str)
    used = kinds == "vectors"
    if used.any():
        values = _vectors(frame.loc[:, used])
    else:
        used = kinds == "numbers"
        if table:
            names = frame.columns.map(plain_name)
            shared = names.isin(map(plain_name, table.header))
            if shared[used].all():  # the table holds the embeddings too
                shared = names.isin(map(plain_name, table.names))
            used &= ~shared
        if not used.any():
            raise ValueError("The embeddings have no column of numbers or of vectors")
        values = np.array([_floats(column) for _, column in frame.loc[:, used].items()]).T
    notes: list[str] = []
    rows = join(frame.loc[:, ~used], table, notes) if table else None
    if rows is not None:
        values = values[rows]
        values[rows < 0] = np.nan
    elif not used.all():
        ignored = listed(frame.columns[~used].map(str))
        notes.append(f"Embeddings were matched to rows by order, without the columns {ignored}.")
    return Matrix(values, list(frame.columns[used]), notes)


def _kind(column: pd.Series) -> str:
    """Say whether a column holds vectors, numbers or neither. Ids are named so, or are whole and never repeat."""
    sample = column[~column.isin([""])].dropna().head(20).tolist()
    if any(np.ndim(cell) or VECTOR.match(str(cell)) for cell in sample):
        return "vectors"
    keys = [key for key in map(cells.meaning, sample) if key not in cells.MISSING]
    found = [key for key in keys if isinstance(key, float)]
    is_text = not found or 2 * len(found) < len(keys)
    is_ids = len(column) >= 30 and not any(key % 1 for key in found) and column.is_unique
    return "other" if is_text or is_ids or ID_NAME.fullmatch(plain_name(column.name)) else "numbers"


def _floats(column: pd.Series) -> np.ndarray:
    try:  # many times faster, where every cell is plain
        return column.replace("", None).astype("float32[pyarrow]").to_numpy(np.float32, na_value=np.nan)
    except (ValueError, TypeError):
        return numbers(column).astype(np.float32)


def _vectors(frame: pd.DataFrame) -> np.ndarray:
    if frame.shape[1] > 1:
        raise ValueError(f"The embeddings have several columns of vectors, {list(frame)}. Keep one.")
    column = frame.iloc[:, 0]
    with checks.blaming(f"A cell of {column.name!r} is no vector of numbers; NumPy prints a long one with ... in it"):
        vectors = list(map(_vector, column))
    longest = max(vectors, key=len)
    if (odd := ~np.isin(list(map(len, vectors)), [0, len(longest)])).any():
        raise ValueError(f"{cells.example(column, odd)} has fewer numbers than the other vectors' {len(longest):,}")
    return np.array([vector if len(vector) else longest * np.nan for vector in vectors])


def _vector(cell: Any) -> np.ndarray:
    """Read a cell's numbers. A blank has none."""
    if isinstance(cell, str):
        return np.array(re.sub(WRAPPING, " ", cell).split(), np.float32)
    return 1.0 * np.asarray(cell) if np.ndim(cell) else np.empty(0)
