"""Directions are fitted on one half of the rows, and every test and figure comes from the other."""

import numpy as np

from shortcut.audits.discovery.coordinates import MOST_FITTED_VALUES
from shortcut.audits.discovery.examples import Examples
from shortcut.audits.statistics.intervals import Means

MOST_FITTED_ROWS = 20_000


def centred(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return some values, less the mean of their class."""
    return values - (np.bincount(classes, values) / np.maximum(np.bincount(classes), 1))[classes]


def fitted_half(examples: Examples, rows: np.ndarray, seed: int) -> np.ndarray:
    """Mark a random half of each class's clusters among some rows, or fewer of a large class."""
    rng = np.random.default_rng(seed)
    count = len(examples.class_names)
    most = min(MOST_FITTED_ROWS, MOST_FITTED_VALUES // examples.matrix.width) // count
    clusters, first, sizes = np.unique(examples.clusters[rows], return_index=True, return_counts=True)
    fitted = np.zeros_like(rows)
    for k in range(count):
        order = rng.permutation(np.flatnonzero(examples.classes[rows][first] == k))
        half = order[: len(order) // 2]
        half = half[np.cumsum(sizes[half]) < most + sizes[half]]
        fitted |= rows & np.isin(examples.clusters, clusters[half])
    examples.require_classes(fitted, "half of the rows that is searched", 2)
    examples.require_classes(rows & ~fitted, "half of the rows that is held out", 2)
    return fitted


class Half:
    """The coordinates `z` of some rows, with their classes, their clusters and their spread within a class."""

    def __init__(self, z: np.ndarray, classes: np.ndarray, clusters: np.ndarray) -> None:
        self.z = z
        self.classes = classes
        self.clusters = clusters
        self.centres = np.array([z[classes == k].mean(axis=0, dtype=float) for k in np.unique(classes)])
        self.within = z - self.centres.astype(z.dtype)[classes]
        self.covariance = (self.within.T @ self.within).astype(float) / len(z)

    def along(self, direction: np.ndarray) -> np.ndarray:
        """Return each row's score along a direction."""
        return (self.z @ direction.astype(self.z.dtype)).astype(float)

    def means(self, values: np.ndarray, marked: np.ndarray) -> Means:
        """Return the mean of some values in the other rows, as group 0, and in the marked rows, as group 1.

        A value of NaN is skipped.
        """
        known = ~np.isnan(values)
        return Means(1.0 * values[known], marked[known].astype(int), 2, self.clusters[known])

    def error(self, values: np.ndarray) -> float:
        """Return the standard error of the mean of some values. The rows of one cluster may err together."""
        return float(np.linalg.norm(np.bincount(self.clusters, values - values.mean())) / len(values))
