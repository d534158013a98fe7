"""Means by group, and intervals for any weighted sum of them, whether rows are independent or clustered."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from shortcut.measures import CONFIDENCE, Interval

STRICT = 0.998  # the level of a finding, so that chance seldom makes one
LEAST_ROWS = 10  # or clusters; a finding rests on no smaller group
ENOUGH_ROWS = 100  # or clusters; a group of this many has an accuracy within 10 points, whatever that is


def critical(freedom: float, level: float = CONFIDENCE) -> float:
    """Student's two-sided critical value. A single cluster has no degree of freedom, and bounds nothing."""
    return float(stdtrit(min(freedom, 1e9), (1 + level) / 2)) if freedom > 0.5 else 1e6


class Means:
    """The mean of some values in each group. Group sizes count as fixed, as they are in a designed test set.

    Args:
        values: one a row.
        groups: each row's group, from 0 to `size`.
        clusters: each row's cluster, if the rows of one may be dependent.
    """

    def __init__(self, values: np.ndarray, groups: np.ndarray, size: int, clusters: np.ndarray | None = None) -> None:
        self.rows = np.bincount(groups, minlength=size).astype(float)
        sizes = np.maximum(self.rows, 1)
        self.mean = np.bincount(groups, values, size) / sizes
        residuals = (values - self.mean[groups]) / sizes[groups]
        self._alone = np.bincount(groups, residuals**2, size)
        self.units, self._together = self.rows, None
        if clusters is not None and len(groups):
            # Building the matrix is the slow part, so one carries both each cluster's residuals and its count.
            sums = sparse.csr_array((residuals + 1j, (clusters, groups)), (clusters.max() + 1, size)).tocsc()
            # Kish's effective number of clusters, which is smaller where one of them dominates.
            self.units = self.rows**2 / np.maximum(sums.imag.power(2).sum(axis=0), 1)
            self._together = sums.real

    def variance(self, weights: np.ndarray) -> float:
        """That of a weighted sum of the means. Clusters never make it smaller."""
        alone = float(weights**2 @ self._alone)
        if self._together is None:
            return alone
        used = np.flatnonzero(weights)
        few_clusters = np.sqrt(self.units / np.maximum(self.units - 1, 0.5))
        return max(alone, float(np.sum((self._together[:, used] @ (weights * few_clusters)[used]) ** 2)))

    def freedom(self, weights: np.ndarray) -> float:
        """Satterthwaite's degrees of freedom for that variance; unlimited without clusters."""
        if self._together is None:
            return np.inf
        used = weights != 0
        parts, units = weights[used] ** 2 / self.units[used], self.units[used]
        return float(parts.sum() ** 2 / np.sum(parts**2 / np.maximum(units - 1, 0.01)))

    def _unseen(self, weights: np.ndarray) -> float:
        """A group with no error so far has no spread, yet may err: give it that of half an error."""
        return float(np.sum((weights**2 * 0.5 / (self.units + 1) ** 2)[self._alone == 0]))

    def _empty(self, weights: np.ndarray) -> bool:
        return not weights.any() or bool(weights[self.rows == 0].any())

    def share(self, weights: np.ndarray, level: float = CONFIDENCE, extra: float = 0) -> Interval:
        """A weighted mean of values from 0 to 1: Wilson's interval, at the sample size that gives its variance.

        `extra` is the variance that the weights' own error adds.
        """
        if self._empty(weights):
            return Interval()
        weights = weights / weights.sum()
        p = float(np.clip(weights @ self.mean, 0, 1))
        if 1e-12 < p < 1 - 1e-12:
            size = p * (1 - p) / (self.variance(weights) + self._unseen(weights) + extra)
        else:
            size = 1 / float(np.sum(weights**2 / np.maximum(self.units, 1)))
        return wilson(p, size, critical(self.freedom(weights), level))

    def group(self, group: int, level: float = CONFIDENCE) -> Interval:
        """The `share` of one group."""
        return self.share((np.arange(len(self.rows)) == group).astype(float), level)

    def limits(self, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Wilson's limits for every group at once."""
        variance, freedom = self._alone, np.full(len(self.rows), 1e9)
        if self._together is not None:
            freedom = np.maximum(self.units - 1, 0.5)
            variance = np.maximum(variance, self._together.power(2).sum(axis=0) * self.units / freedom)
        p = np.clip(self.mean, 0, 1)
        size = np.where(variance > 1e-20, p * (1 - p) / np.maximum(variance, 1e-20), np.maximum(self.units, 1))
        centre, half = _wilson(p, size, stdtrit(freedom, (1 + level) / 2))
        return np.clip(centre - half, 0, p), np.clip(centre + half, p, 1)

    def difference(self, weights: np.ndarray, level: float = CONFIDENCE) -> Interval:
        """The mean with the positive weights minus that with the negative: Newcombe's interval, for clusters too."""
        plus, minus = np.maximum(weights, 0), np.maximum(-weights, 0)
        first, second = self.share(plus, level), self.share(minus, level)
        apart = self.variance(plus) + self.variance(minus)
        shared = np.sqrt(self.variance(weights) / apart) if apart else 1.0  # a cluster may have rows on both sides
        value = first.mean - second.mean
        down = shared * np.hypot(first.mean - first.low, second.high - second.mean)
        up = shared * np.hypot(first.high - first.mean, second.mean - second.low)
        return Interval(value, *np.clip([value - down, value + up], -1, 1))


def _wilson(p: Any, size: Any, z: Any) -> tuple[Any, Any]:
    pull = z**2 / size
    return (p + pull / 2) / (1 + pull), np.sqrt(pull * p * (1 - p) + pull**2 / 4) / (1 + pull)


def wilson(p: float, size: float, z: float) -> Interval:
    """Wilson's score interval for a share."""
    centre, half = _wilson(p, size, z)
    return Interval(p, float(np.clip(centre - half, 0, p)), float(np.clip(centre + half, p, 1)))
