"""Embeddings with a label for each row, checked for discovery or repair."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.discovery.candidates import blocks
from shortcut.audits.inputs.categories import listed
from shortcut.audits.inputs.columns import Columns
from shortcut.audits.inputs.declarations import Declared
from shortcut.audits.inputs.doubts import doubts
from shortcut.audits.inputs.matrices import Matrix, as_matrix
from shortcut.data import files
from shortcut.data.cells import Categories
from shortcut.progress import Progress

MAX_ROWS, MAX_WIDTH, MAX_CLASSES = 1_000_000, 8192, 50
MAX_IMAGES = 250_000  # whose features are held in memory
LEAST_IN_CLASS = 20
FAR = 30  # times the distance within which nine rows in ten lie


@dataclass(frozen=True)
class Examples:
    """`label.codes` is −1 in every row that is left out, and `notes` say why. `finite` rows can be scored."""

    matrix: Matrix
    name: str
    label: Categories
    finite: np.ndarray
    notes: list[str]
    declared: Declared

    def correct(self, prediction: Any, judged: np.ndarray, notes: list[str]) -> np.ndarray:
        """1 where a prediction is right, 0 where it is wrong, and NaN where it or the label is missing."""
        column = as_column(prediction, "prediction", len(self.finite))
        reader = Columns(column.to_frame(), self.declared)
        predicted = reader.predictions(column.name, self.name, self.label, judged)
        notes += [caution for caution in reader.cautions if caution not in self.notes]
        return np.where((self.label.codes >= 0) & (predicted >= 0), predicted == self.label.codes, np.nan)


def as_column(values: Any, role: str, rows: int | None = None) -> pd.Series:
    """One value a row, under its own name or else its role."""
    if not isinstance(values, pd.Series):
        array = np.asarray(values, object if isinstance(values, list | tuple) else None)
        if array.shape[1:] not in ((), (1,)) or not array.ndim:
            raise ValueError(f"The {role} must have one value for each row; its shape is {array.shape}")
        values = pd.Series(array.ravel())
    if rows is not None and len(values) != rows:
        raise ValueError(f"The {role} has {len(values):,} rows and the embeddings have {rows:,}")
    return values.rename(role if values.name is None else values.name)


def values_of(column: pd.Series, role: str, declared: Declared, notes: list[str]) -> Categories:
    """A column of two or more distinct values, and not many."""
    column = column.rename(role if column.name is None else column.name)
    reader = Columns(column.to_frame(), declared)
    found = reader.categories(column.name, role, MAX_CLASSES)
    notes += [caution for caution in reader.cautions if caution not in notes]
    if len(found.keys) < 2:
        raise ValueError(f"The {role} {column.name!r} needs two or more values; it has {listed(found.names) or 'none'}")
    return found


def features_of_images(folder: Path, names: pd.Series, source: str | None) -> np.ndarray:
    """A backbone's features of the files in a column, and NaN where a cell is blank."""
    from shortcut.learners import devices
    from shortcut.learners.images import pretrained
    from shortcut.learners.images.backbone import Frozen

    named = (names.notna() & (names != "")).to_numpy()
    paths = [files.relative_name(folder, name) for name in names[named]]
    if len(paths) > MAX_IMAGES:
        raise ValueError(f"The limit is {MAX_IMAGES:,} images, and {names.name!r} has {len(paths):,}. Take a sample.")
    try:
        files.require(folder, paths)
    except ValueError as error:
        raise ValueError(f"{error} If they are elsewhere, give --image-folder.") from None
    frozen = Frozen(pretrained.backbone(source or pretrained.HUB_NAME))
    found = np.full((len(names), frozen.outputs), np.nan, np.float32)
    with closing(Progress(len(paths), f"Embedding {len(paths):,} images")) as progress:
        found[named] = frozen.features_of_files(folder, paths, devices.resolve("auto"), progress.advance)
    return found


def _distances(matrix: Matrix) -> np.ndarray:
    """Each row's from a typical one; NaN or infinite if any of its numbers is."""
    some = matrix.take(np.unique(np.linspace(0, matrix.shape[0] - 1, 101).astype(int)))
    origin = np.median(np.nan_to_num(some), axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.concatenate([np.linalg.norm(block - origin, axis=1) for _, block in blocks(matrix)])


def _oddities(distances: np.ndarray, usable: np.ndarray, notes: list[str]) -> np.ndarray:
    """The rows so far out that one of them would outweigh all the rest. Exact repeats get a note too."""
    if not usable.any():
        return usable
    far = usable & (distances > FAR * (np.quantile(distances[usable], 0.9) or np.inf))
    if far.any():
        notes.append(
            f"Rows left out for an embedding over {FAR} times as far out as most, as a placeholder would be: "
            f"{far.sum():,}, such as row {far.argmax()} (counted from 0)."
        )
    if (repeats := usable.sum() - len(np.unique(distances[usable]))) > usable.sum() / 10:
        notes.append(
            f"Up to {repeats:,} rows repeat another's embedding. If they are copies of one example, keep one of each: "
            "copies make chance look like evidence."
        )
    return np.asarray(far)


def read_examples(embeddings: Any, labels: Any, declared: Declared | None = None) -> Examples:
    """Check the sizes before any value is read, and leave out what cannot be used."""
    column, declared, notes = as_column(labels, "label"), declared or Declared(), list[str]()
    label = values_of(column, "label", declared, notes)
    matrix = as_matrix(embeddings, [column.name], label=label.codes)
    if matrix.shape[0] > MAX_ROWS or matrix.width > MAX_WIDTH:
        raise ValueError(
            f"The limits are {MAX_ROWS:,} embeddings and a width of {MAX_WIDTH:,}; these are {matrix.shape[0]:,} of "
            f"width {matrix.width:,}. Take a sample of the rows, or pool the columns."
        )
    as_column(column, "label", matrix.shape[0])
    distances = _distances(matrix)
    finite = distances < 1e30
    codes = np.where(finite, label.codes, -1)
    notes += doubts(str(column.name), label, "class")
    if matrix.copies:
        notes.append(f"The embeddings' columns {listed(matrix.copies)} copy the label, and were left out.")
    if matrix.ignored:
        notes.append(f"Embeddings were matched to rows by order, without the columns {listed(matrix.ignored)}.")
    if left_out := int(np.sum(codes < 0)):
        notes.append(f"Rows left out for a missing label, or a missing or infinite embedding: {left_out:,}.")
    codes[_oddities(distances, codes >= 0, notes)] = -1
    sizes = np.bincount(codes + 1, minlength=len(label.keys) + 1)[1:]
    kept, rare = np.flatnonzero(sizes >= LEAST_IN_CLASS), np.flatnonzero(sizes < LEAST_IN_CLASS)
    few = f"fewer than {LEAST_IN_CLASS} usable rows: {listed([label.names[k] for k in rare])}"
    if len(kept) < 2:
        raise ValueError(" ".join([f"Two classes are needed, and these have {few}.", *notes]))
    if len(rare):
        notes.append(f"Classes left out for having {few}.")
    places = np.full(len(sizes) + 1, -1)
    places[kept] = np.arange(len(kept))
    # The rare classes go last and mark no row, so that a model may still predict one.
    order = [*kept, *rare]
    label = Categories(places[codes], [label.keys[k] for k in order], [label.names[k] for k in order])
    return Examples(matrix, str(column.name), label, finite, notes, declared)
