"""Embeddings with a label for each row, checked for discovery or repair."""

from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.discovery.coordinates import project
from shortcut.audits.discovery.copies import near_copies
from shortcut.audits.inputs.columns import Columns
from shortcut.audits.inputs.declarations import Declared
from shortcut.audits.inputs.doubts import doubts
from shortcut.audits.inputs.embeddings import read_embeddings
from shortcut.audits.inputs.matrix import untorched
from shortcut.audits.inputs.numbers import identities
from shortcut.audits.inputs.quoting import listed
from shortcut.audits.inputs.table import Table
from shortcut.data.cells import Categories
from shortcut.data.splits import Splits

MAX_ROWS = 1_000_000
MAX_WIDTH = 8192
MAX_CLASSES = 50
LEAST_IN_CLASS = 20
SKETCH = 64  # random directions, along which rows are compared
FAR = 30  # times the distance within which nine rows in ten lie


def as_column(values: Any, role: str, rows: int) -> pd.Series:
    """Return one value for each row, under its own name or else that of its role."""
    values = untorched(values)
    if np.shape(values) not in ((rows,), (rows, 1)):
        raise ValueError(f"The {role} must have one value for each row, of {rows:,}; its shape is {np.shape(values)}")
    if isinstance(values, pd.Series):
        return values.rename(values.name or role)
    return pd.Series(np.asarray(values, object).ravel(), name=role)


class Examples:
    """Embeddings and their labels, less the rows that cannot be used.

    Args:
        embeddings: Anything that `read_embeddings` takes. With None, `matrix` is None too.
        labels: Each row's class.
        cluster: Each row's patient or other unit, if it is known.
        declared: What the user said of the table's values.
        table: The table that the rows are from, whose ids the embeddings may share.

    Attributes:
        labels: Each row's class, as the user spelt it.
        classes: Each row's class from 0, or −1 if it is left out.
        class_names: The name of each class.
        clusters: A number for each row, which it shares with its near-copies and with the rows of its `cluster`.
        notes: Sentences for a report, on what was assumed or left out. Each later step adds its own.
    """

    def __init__(
        self,
        embeddings: Any,
        labels: Any,
        cluster: Any = None,
        declared: Declared | None = None,
        table: Table | None = None,
    ) -> None:
        labels = untorched(labels)
        column = as_column(labels, "label", len(np.atleast_1d(labels)))
        self.labels = np.ravel(labels)
        self.name = str(column.name)
        self.declared = declared or Declared()
        self.notes: list[str] = []
        self.label = self.categories(column, "label")
        self.notes += doubts(self.name, self.label, "class")
        self.classes = self.label.codes.copy()
        self.leave_out(self.classes < 0, "a missing label, or cells that do not match the header")
        if cluster is not None:
            cluster = identities(self.declared.recoded(self.column(cluster, "cluster"))[0])
            self.leave_out(cluster < 0, "a missing cluster")
        self.matrix: Any = None
        self._first_rows = None
        sketch = None
        if embeddings is not None:
            self.matrix = read_embeddings(embeddings, table, self.label.codes)
            as_column(column, "label", self.matrix.shape[0])
            self._first_rows = self.matrix.take(slice(100)).tobytes()
            sketch = self._sketch()
        self._keep_common_classes()
        self.clusters = np.arange(len(column)) if cluster is None else cluster
        self._given_clusters = cluster is not None
        if sketch is not None:
            self.join_copies(sketch)

    def column(self, values: Any, role: str) -> Any:
        """Return one value for each row, as `as_column` does, or None for None."""
        return None if values is None else as_column(values, role, len(self.labels))

    def repeats(self, earlier: "Examples") -> bool:
        """Say whether these are the rows of some earlier examples, by every label and by any first embeddings."""
        return np.array_equal(self.label.codes, earlier.label.codes) and earlier._first_rows in (None, self._first_rows)

    def join_copies(self, points: np.ndarray) -> None:
        """Put the rows whose points nearly coincide into one cluster."""
        used = self.classes >= 0
        given = self.clusters[used] if self._given_clusters else None
        self.clusters = np.full(len(used), -1)
        self.clusters[used] = near_copies(points[used], self.classes[used], given)
        if (count := len(set(self.clusters[used]))) < used.sum():
            self.notes.append(
                f"Rows that share a cluster or nearly copy one another are not independent: {used.sum():,} rows form "
                f"{count:,} clusters, and every test and interval allows for that."
            )

    def leave_out(self, rows: np.ndarray, reason: str) -> None:
        """Neither fit nor judge some rows, and count them in a note."""
        if rows.any():
            self.classes[rows] = -1
            self.notes.append(f"Rows left out for {reason}: {rows.sum():,}, such as row {rows.argmax()} (from 0).")

    def _sketch(self) -> np.ndarray:
        """Return the rows along a few random directions. Leave out any so far out that it would outweigh the rest."""
        width = self.matrix.width
        if len(self.classes) > MAX_ROWS or width > MAX_WIDTH:
            raise ValueError(
                f"The limits are {MAX_ROWS:,} embeddings and a width of {MAX_WIDTH:,}; these have the shape "
                f"{self.matrix.shape}. Take a sample of the rows, or pool the columns."
            )
        self.notes += self.matrix.notes
        self.leave_out(~self.matrix.usable, "an embedding that is missing, infinite or all zero")
        basis = np.eye(width) if width <= SKETCH else np.random.default_rng(0).normal(size=(width, SKETCH))
        sketch = project(self.matrix, basis)
        used = self.classes >= 0
        if used.any():
            sketch -= np.median(sketch[used], axis=0)
            distances = np.abs(sketch).mean(axis=1)
            far = distances > FAR * (np.quantile(distances[used], 0.9) or np.inf)
            self.leave_out(used & far, f"an embedding over {FAR} times as far out as most, as a placeholder would be")
        return sketch

    def _keep_common_classes(self) -> None:
        sizes = np.bincount(self.classes[self.classes >= 0])
        common = np.flatnonzero(sizes >= LEAST_IN_CLASS)
        self.class_names = [self.label.names[code] for code in common]
        if rare := [name for name in self.label.names if name not in self.class_names]:
            self.notes.append(f"Classes left out for having fewer than {LEAST_IN_CLASS} usable rows: {listed(rare)}.")
        if len(common) < 2:
            raise ValueError(" ".join(["Two classes are needed.", *self.notes]))
        self.classes = pd.Index(common).get_indexer(self.classes)

    def categories(self, column: pd.Series, role: str) -> Categories:
        """Read a column of a few distinct values."""
        return self._reader(column).categories(column.name, role, MAX_CLASSES)

    def _reader(self, column: pd.Series) -> Columns:
        reader = Columns(column.to_frame(), self.declared)
        reader.cautions = self.notes
        return reader

    def correct(self, prediction: pd.Series, judged: np.ndarray) -> np.ndarray:
        """Return 1 where a prediction is right and 0 where it is wrong, or NaN if it is missing or not `judged`."""
        predicted = self._reader(prediction).predictions(prediction.name, self.name, self.label, judged)
        if lacking := np.sum(judged & (predicted < 0)):
            self.notes.append(f"Rows that are not judged, since they have no prediction: {lacking:,}.")
        return np.where(judged & (predicted >= 0), predicted == self.label.codes, np.nan)

    def unseen(self, splits: Splits) -> np.ndarray:
        """Mark the usable test rows that share no cluster with a training or validation row, and copy none."""
        test = splits.test & (self.classes >= 0)
        seen = test & np.isin(self.clusters, self.clusters[splits.train | splits.val])
        note = f"Test rows that copy a training or validation row, or share its cluster, are left out: {seen.sum():,}."
        if seen.any() and note not in self.notes:
            self.notes.append(note)
        if seen.sum() == test.sum():
            raise ValueError(f"No test row is left to judge. {note} Split the rows so that no cluster is in two parts.")
        return test & ~seen

    def require_classes(self, rows: np.ndarray, part: str, least: int) -> None:
        """Refuse some rows if they hold too few clusters of a class."""
        for code, name in enumerate(self.class_names):
            if len(set(self.clusters[rows & (self.classes == code)])) < least:
                raise ValueError(f"The class {name!r} needs {least} independent rows or clusters in {part}")
