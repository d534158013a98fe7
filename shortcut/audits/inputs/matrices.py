"""Embeddings, from `.npy` or from any table that `formats` opens. No pickle is ever loaded."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from shortcut.data import cells, formats
from shortcut.data.formats import Grid
from shortcut.data.tables import plain_name

MAX_VALUES = 1_000_000_000
MAX_TABLE_VALUES = 250_000_000  # a table is held in memory, and `.npy` is not
BLOCK = 2_000_000  # values
IDS = {"", "id", "index", "unnamed:_0", "__index_level_0__"}


@dataclass(frozen=True)
class Matrix:
    """A row of numbers for each example. `ignored` names a table's columns that are no part of them.

    `copies` names the columns that copy the label, and `kept` gives the places of the others if there are any.
    """

    source: np.ndarray | Path
    shape: tuple[int, ...]
    ignored: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    copies: list[str] = field(default_factory=list)
    kept: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not self.shape or not math.prod(self.shape):
            raise ValueError(f"The embeddings need a row of numbers for each example; their shape is {self.shape}")
        formats.limit("The embeddings' size", math.prod(self.shape), MAX_VALUES, "numbers", "Use fewer of them.")

    @property
    def width(self) -> int:
        """The numbers in a row. An image is flattened."""
        return math.prod(self.shape[1:])

    def take(self, rows: slice | np.ndarray) -> np.ndarray:
        """Some rows as floats. A file is mapped anew each time, so that its pages do not pile up in memory."""
        values = _mapped(self.source) if isinstance(self.source, Path) else self.source
        chosen = values[rows] if self.kept is None else values[rows][..., self.kept]
        return np.array(chosen, float, order="C").reshape(-1, self.width)


def _without_copies(matrix: Matrix, label: np.ndarray) -> Matrix:
    """Set aside each column that has one value for a class and another for another, in 99% of their rows."""
    classes = np.flatnonzero(np.bincount(label[label >= 0]) >= 10)
    if len(matrix.shape) != 2 or matrix.shape[0] != len(label) or len(classes) < 2 or matrix.kept is not None:
        return matrix
    most, rng = max(10, 1000 // len(classes)), np.random.default_rng(0)
    modes, steady, whole = [], np.ones(matrix.width, bool), True
    for code in classes:
        part = matrix.take(np.sort(rng.permutation(np.flatnonzero(label == code))[:most]))
        modes.append(np.sort(part, axis=0)[len(part) // 2])
        steady &= np.sum(part != modes[-1], axis=0) <= (len(part) + 50) // 100
        whole &= np.array_equal(part, part.round())
    copies = steady & (modes != modes[0]).any(axis=0)
    if not copies.any() or (whole and not matrix.names):  # a bare array of whole numbers is a design with no noise
        return matrix
    names = [matrix.names[place] if matrix.names else f"column {place + 1}" for place in np.flatnonzero(copies)]
    if copies.all():
        raise ValueError(f"The embeddings hold nothing but copies of the label: {names[:6]}")
    return replace(matrix, shape=(len(label), int(np.sum(~copies))), copies=names, kept=np.flatnonzero(~copies))


def _empty(rows: int, width: int) -> np.ndarray:
    formats.limit("The embeddings' table", rows * width, MAX_TABLE_VALUES, "numbers", "Save them as .npy.")
    return np.empty((rows, width), np.float32, order="F")


def _mapped(path: Path) -> np.ndarray:
    try:
        return np.load(path, mmap_mode="r", allow_pickle=False)
    except Exception as error:  # a damaged header raises whatever Python's own parser does
        if "object" in str(error).lower():
            raise ValueError(f"{path.name} holds Python objects, and a pickle is never loaded. Save numbers.") from None
        raise ValueError(f"{path.name} is cut short or damaged: {str(error)[:100]!r}") from None


def as_matrix(
    values: Any, other_columns: Collection[object] = (), encoding: str | None = None, label: np.ndarray | None = None
) -> Matrix:
    """An array, a DataFrame or a file. A table's ids, text and `other_columns` are set aside.

    So is a column that copies `label`, which gives each row's class from 0, or −1 for none.
    """
    if label is not None:
        return _without_copies(as_matrix(values, other_columns, encoding), label)
    if isinstance(values, Matrix):
        return values
    others = {plain_name(name) for name in other_columns}
    source: np.ndarray | Path
    if isinstance(values, pd.DataFrame) and len(values):
        vectors = [place for place, first in enumerate(values.iloc[0]) if isinstance(first, list | np.ndarray)]
        if len(vectors) == 1:
            rest = [str(name) for place, name in enumerate(values.columns) if place != vectors[0]]
            return replace(as_matrix(values.iloc[:, vectors[0]]), ignored=rest)
        return _from_columns((column for _, column in values.items()), values.shape, others)
    if isinstance(values, str | Path):
        path = Path(values).expanduser()
        kind = formats.kind_of(path)
        if kind == "JSON Lines":
            return as_matrix(pd.concat(formats.records(path, encoding)).infer_objects(), others)
        if kind != "npy":
            return _from_parquet(path, others) if kind == "parquet" else _from_grid(path, others, encoding)
        source, array = path, _mapped(path)
    else:
        try:
            source = array = np.asarray(values.tolist() if isinstance(values, pd.Series) else values)
        except (TypeError, ValueError, RuntimeError) as error:
            raise ValueError(f"The embeddings must be an array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"The embeddings must be real numbers, not of type {array.dtype}")
    return Matrix(source, array.shape)


def _is_text(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return bool(np.isnan(cells.numbers(column)).all())
    filled = [key for key in map(cells.meaning, column.iloc[:100]) if key not in cells.MISSING]
    return not any(isinstance(key, float) for key in filled)


def _is_id(name: object, values: np.ndarray) -> bool:
    """Whether a column numbers the rows: it is named so, or holds rising or all-different whole numbers."""
    if plain_name(name) in IDS or plain_name(name).endswith("_id"):
        return True
    if len(values) < 10 or (values[:10] != np.round(values[:10])).any() or (values != np.round(values)).any():
        return False
    return bool((np.diff(values) > 0).all() or (np.diff(np.sort(values)) == 1).all())


@np.errstate(over="ignore")  # too large a value becomes infinite, and is counted as such
def _from_columns(columns: Iterator[pd.Series], shape: tuple[int, int], others: set[str]) -> Matrix:
    found, names, ignored = _empty(*shape), list[str](), []
    for column in columns:
        aside = plain_name(column.name) in others or _is_text(column)
        if aside or _is_id(column.name, values := cells.numbers(column)):
            ignored.append(str(column.name))
        else:
            found[:, len(names)] = values
            names.append(str(column.name))
    return Matrix(found[:, : len(names)], (shape[0], len(names)), ignored, names)


def _from_parquet(path: Path, others: set[str]) -> Matrix:
    with formats.parquet(path) as file:
        names, rows = file.schema_arrow.names, file.metadata.num_rows
        lists = [column.name for column in file.schema_arrow if "list" in str(column.type)]
        if not lists:
            columns = (file.read([name]).column(0).to_pandas().rename(name) for name in names)
            return _from_columns(columns, (rows, len(names)), others)
        if len(lists) > 1:
            raise ValueError(f"{path.name} has several columns of vectors, {lists}. Keep one.")
        batches = (batch.column(0).to_numpy(zero_copy_only=False) for batch in file.iter_batches(1000, columns=lists))
        found = np.empty((0, 0))
        for row, vector in enumerate(chain.from_iterable(batches)):
            if vector is not None:
                if not found.size:
                    found = np.full_like(_empty(rows, len(vector)), np.nan, order="C")
                if vector.shape != found.shape[1:] or vector.dtype.kind not in "biuf":
                    raise ValueError(f"Row {row + 1} of {path.name} is not a vector of {found.shape[1]} numbers")
                found[row] = vector
    return Matrix(found, found.shape, [name for name in names if name not in lists])


def _start(grid: Grid) -> tuple[int, list[str]] | None:
    """The line of the first row of numbers, and the columns' names, which may be absent or 0, 1, 2…"""
    width = mode([len(row) for row in reversed(grid.head.values())] or [0])
    header = [f"column {place + 1}" for place in range(width)]
    for number, row in grid.head.items():
        keys = [cells.meaning(cell) for cell in row if cell]
        numbers = [key for key in keys if isinstance(key, float)]
        counting = len(numbers) > 1 and numbers in ([*range(len(numbers))], [*range(1, len(numbers) + 1)])
        if len(row) == width and 2 * len(numbers) >= len(keys) and not counting:
            return number, header
        if len(row) in (width - 1, width) and 2 * len(keys) >= width:
            header = [""] * (width - len(row)) + row
    return None


@np.errstate(over="ignore")
def _from_grid(path: Path, others: set[str], encoding: str | None) -> Matrix:
    with formats.grids(path, encoding=encoding) as grids:
        found = [(grid, *top) for grid in grids if (top := _start(grid))]
        if not found:
            raise ValueError(f"{path.name} has no row of numbers in its first {formats.HEAD} lines")
        if len(found) > 1 and found[0][0].sheet:
            raise ValueError(f"{path.name} has numbers on the sheets {[grid.sheet for grid, *_ in found]}. Keep one.")
        # Semicolons come before commas, which may then be decimal.
        grid, start, header = next((entry for entry in found if len(entry[2]) > 1), found[0])
        parts: list[np.ndarray] = []
        for chunk, ragged in grid.chunks(start, len(header), [*range(len(header))], header=False):
            if ragged.any():
                raise ValueError(f"{path.name}, line {chunk.index[ragged][0]}: other rows have {len(header)} cells")
            chunk.columns = header
            worded = [place for place, dtype in enumerate(chunk.dtypes) if dtype.kind not in "biuf"]
            if not parts:
                text = [place for place, (_, column) in enumerate(chunk.items()) if _is_text(column)]
            for place in worded:
                chunk.isetitem(place, np.nan if place in text else cells.numbers(chunk.iloc[:, place]))
            parts.append(np.delete(chunk.to_numpy(np.float32), text, axis=1))
    values, names = np.concatenate(parts), np.array(header, object)
    parts.clear()
    matrix = as_matrix(pd.DataFrame(values, columns=np.delete(names, text), copy=False), others)
    return replace(matrix, ignored=[*matrix.ignored, *names[text]])
