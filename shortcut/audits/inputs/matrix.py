"""Embeddings as a matrix, which is read a block at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.inputs.quoting import listed
from shortcut.data.formats import limit

MAX_VALUES = 1_000_000_000
BLOCK = 2_000_000  # values
NARROW = 16  # columns
WIDE = 256


def untorched(values: Any) -> Any:
    """Give a tensor, on any device, or a list of them as an array, and anything else as it is."""
    if isinstance(values, list) and values and hasattr(values[0], "detach"):
        return np.array(list(map(untorched, values)))
    if not hasattr(values, "detach"):
        return values
    return (values.float() if "bfloat" in str(values.dtype) else values).numpy(force=True)


def by_position(columns: Any) -> pd.DataFrame:
    """Make a table. The rows of a dict's columns are matched by their order, where pandas would follow any index."""
    if isinstance(columns, Mapping):
        columns = {name: getattr(values, "array", untorched(values)) for name, values in columns.items()}
    return pd.DataFrame(columns)


@dataclass
class Matrix:
    """A row of numbers for each example. An image is flattened.

    Attributes:
        source: An array, or a .npy file.
        columns: The table's columns that they came from, if any, which may be one of vectors.
        notes: Sentences for a report, on how the rows were matched and on what was set aside.
        kept: Picks the columns that do not copy the label. `width` counts those, and `full_width` counts all.
    """

    source: np.ndarray | Path
    columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        values = self._values()
        if values.dtype.kind not in "biuf" or not values.ndim or not values.size:
            raise ValueError(
                f"The embeddings need a row of real numbers for each example, not {values.dtype} of {values.shape}"
            )
        limit(values.size, MAX_VALUES, "numbers in the embeddings")
        self.shape = values.shape
        self.width = self.full_width = values[0].size
        self.kept: Any = slice(None)

    def _values(self) -> np.ndarray:
        """Map a file anew each time, so that its pages do not pile up in memory."""
        return np.load(self.source, mmap_mode="r") if isinstance(self.source, Path) else self.source

    def take(self, rows: slice | np.ndarray, dtype: type | None = float) -> np.ndarray:
        """Copy some rows, as floats or with None as they are stored."""
        chosen = self._values()[rows].reshape(-1, self.full_width)
        return np.array(chosen[:, self.kept], dtype, order="C")

    def blocks(self, dtype: type | None = float) -> Iterator[tuple[slice, np.ndarray]]:
        """Give all the rows, a few at a time, each block with its place."""
        step = max(1, BLOCK // self.width)
        for start in range(0, self.shape[0], step):
            rows = slice(start, start + step)
            yield rows, self.take(rows, dtype)

    @cached_property
    def usable(self) -> np.ndarray:
        """Whether each row is finite and not all zero, which is what a failed embedding usually is."""
        # For one measurement, or a few whole numbers, 0 is an ordinary value.
        coded = self.width == 1 or (self.width < NARROW and _is_whole(self.take(slice(100))))
        return np.concatenate([np.isfinite(block).all(1) & (block.any(1) | coded) for _, block in self.blocks(None)])

    def copies_of(self, rows: np.ndarray) -> np.ndarray:
        """Mark the usable rows that equal one of these. Features of few values repeat by chance, and mark none."""
        sample = pd.DataFrame(self.take(slice(None, None, 1 + len(rows) // 200))).drop_duplicates()
        if self.width < WIDE and sample.nunique().max() < max(15, len(sample) / 2):
            return np.zeros_like(rows)
        hashes = np.array([hash(row.tobytes()) for _, block in self.blocks(None) for row in block])
        return self.usable & np.isin(hashes, hashes[rows])

    def drop_copies(self, label: np.ndarray) -> None:
        """Set aside each column that has one value for a class and another for another, in 99% of their rows."""
        classes = np.flatnonzero(np.bincount(label[label >= 0]) >= 10)
        if len(self.shape) != 2 or len(classes) < 2 or self.width < self.full_width:
            return
        shuffled = pd.Series(label).sample(frac=1, random_state=0)
        chosen = shuffled[shuffled.isin(classes)].groupby(shuffled).head(max(10, 1000 // len(classes)))
        sample = pd.DataFrame(self.take(chosen.index), chosen.index)
        usual = sample.groupby(chosen).transform("median")
        is_copy = ((sample == usual).mean() >= 0.99) & (usual.max() > usual.min())
        is_named = len(self.columns) == self.width
        # A bare array of whole numbers is a design with no noise.
        if not is_copy.any() or (not is_named and _is_whole(sample)):
            return
        copies = [str(self.columns[at]) if is_named else f"column {at + 1}" for at in np.flatnonzero(is_copy)]
        if is_copy.all():
            raise ValueError(f"The embeddings hold nothing but copies of the label: {listed(copies)}")
        self.kept = np.flatnonzero(~is_copy)
        self.width = len(self.kept)
        self.notes.append(f"Columns of the embeddings that copy the label were set aside: {listed(copies)}.")


def _is_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, values.round())
