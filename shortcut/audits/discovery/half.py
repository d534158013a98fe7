"""The labels choose candidates on one half of the rows, and their tests and figures come from the other."""

from functools import cached_property

import numpy as np
from scipy.stats import hypergeom

from shortcut.audits.discovery.coordinates import MOST_FITTED_VALUES
from shortcut.audits.discovery.examples import Examples
from shortcut.audits.statistics.intervals import Means

MOST_FITTED_ROWS = 20_000
ROUNDING = 1e-3


def class_means(values: np.ndarray, classes: np.ndarray, count: int = 0) -> np.ndarray:
    """Return the mean of some values in each class, of at least `count`."""
    return np.bincount(classes, values, count) / np.maximum(np.bincount(classes, None, count), 1)


def centred(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return some values, less the mean of their class."""
    return values - class_means(values, classes)[classes]


def unit(vector: np.ndarray) -> np.ndarray:
    """Scale a vector to a length of 1, unless it is zero."""
    return vector / (np.linalg.norm(vector) or 1)


def fitted_half(examples: Examples, rows: np.ndarray, seed: int) -> np.ndarray:
    """Mark a random half of each class's clusters among some rows, or fewer of a large class."""
    rng = np.random.default_rng(seed)
    count = len(examples.class_names)
    width = examples.matrix.width if examples.matrix else 1
    most = min(MOST_FITTED_ROWS, MOST_FITTED_VALUES // width) // count
    clusters, first, sizes = np.unique(examples.clusters[rows], return_index=True, return_counts=True)
    fitted = np.zeros_like(rows)
    for k in range(count):
        order = rng.permutation(np.flatnonzero(examples.classes[rows][first] == k))
        half = order[: len(order) // 2]
        half = half[np.cumsum(sizes[half]) < most + sizes[half]]
        fitted |= rows & np.isin(examples.clusters, clusters[half])
    for half in (fitted, rows & ~fitted):
        examples.require_classes(half, "each half of the rows", 2)
    return fitted


class Half:
    """Some `rows` of the examples, with their classes, their clusters, and their coordinates `z` in the embeddings."""

    def __init__(self, examples: Examples, rows: np.ndarray, z: np.ndarray) -> None:
        self.rows = rows
        self.z = z[rows]
        self.classes = examples.classes[rows]
        self.clusters = examples.clusters[rows]
        self.independent = np.unique(self.clusters, return_index=True)[1]  # one row of each cluster
        self.count = len(examples.class_names)
        self.targets = range(self.count) if self.count > 2 else [1]  # the classes to set against the rest
        self.centres = np.array([self.z[self.classes == k].mean(axis=0, dtype=float) for k in range(self.count)])
        self.within = self.z - self.centres.astype(z.dtype)[self.classes]
        self.covariance = np.float64(self.within.T @ self.within) / len(self.z)

    def along(self, direction: np.ndarray) -> np.ndarray:
        """Return each row's score along a direction."""
        return (self.z @ np.float32(direction)).astype(float)

    def across(self, marked: np.ndarray) -> np.ndarray:
        """Return the direction from the other rows to the marked ones, within a class."""
        return unit(np.float32(marked) @ self.within)

    def readout(self, member: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
        """Return the direction that best tells the members from the others `among` some rows: a linear discriminant."""
        inside, outside = (side / max(side.sum(), 1) for side in (member & among, ~member & among))
        return self._precision @ (np.float32(inside - outside) @ self.z)

    @cached_property
    def _precision(self) -> np.ndarray:
        rows, width = self.z.shape
        ridge = np.trace(self.covariance) * max(1 / rows, 1e-3 / width) + 1e-12
        return np.linalg.inv(self.covariance + ridge * np.eye(width))

    def beyond(self, scores: np.ndarray, features: list[np.ndarray]) -> np.ndarray:
        """Return what is left of some scores once some features are regressed out within the classes."""
        within = np.column_stack([centred(feature, self.classes) for feature in features])
        return scores - np.linalg.lstsq(within, scores, ROUNDING)[0] @ features

    def chance(self, marked: np.ndarray, member: np.ndarray) -> float:
        """Return the chance that as many marked rows are members if the labels are dealt at random: Fisher's test."""
        marked = marked[self.independent]
        member = member[self.independent]
        return hypergeom.sf(np.sum(marked & member) - 1, len(marked), member.sum(), marked.sum())

    def means(self, values: np.ndarray, marked: np.ndarray) -> Means:
        """Return the mean of some values in the other rows, as group 0, and in the marked rows, as group 1.

        A value of NaN is skipped.
        """
        known = ~np.isnan(values)
        return Means(1.0 * values[known], 1 * marked[known], 2, self.clusters[known])

    def error(self, values: np.ndarray) -> float:
        """Return the standard error of the mean of some values. The rows of one cluster may err together."""
        return np.linalg.norm(np.bincount(self.clusters, values - values.mean())) / len(values)
