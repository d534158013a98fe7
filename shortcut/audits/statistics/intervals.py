"""Means by group, and intervals for any weighted sum of them, whether rows are independent or clustered."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from shortcut.measures import CONFIDENCE, Interval

STRICT = 0.998  # the level of a finding, so that chance seldom makes one
LEAST_ROWS = 10  # or clusters; a finding rests on no smaller group
ENOUGH_ROWS = 100  # or clusters; a group of this many has an accuracy within 10 points, whatever that is
UNLIMITED = 1e9  # degrees of freedom


def critical(freedom: Any, level: Any = CONFIDENCE) -> Any:
    """Return Student's two-sided critical value. It is huge for a single cluster, which bounds nothing."""
    return stdtrit(np.clip(freedom, 0.2, UNLIMITED), (1 + level) / 2)


def bonferroni(intervals: int, level: float = CONFIDENCE) -> float:
    """Return the level at which each of several intervals is made, so that they all hold together."""
    return 1 - (1 - level) / max(intervals, 1)


def proportion(p: Any, variance: Any, units: Any, z: Any) -> Any:
    """Return Wilson's `Interval` at the sample size that gives this variance, or at `units` if nothing varies."""
    p = np.clip(p, 0, 1)
    spread = p * (1 - p)
    varies = (spread > 1e-12) & (variance > 1e-20)
    pull = z**2 * np.where(varies, variance / np.maximum(spread, 1e-12), 1 / units)
    centre = (p + pull / 2) / (1 + pull)
    half = np.sqrt(pull * spread + pull**2 / 4) / (1 + pull)
    return Interval(p, np.clip(centre - half, 0, p), np.clip(centre + half, p, 1))


class Means:
    """The mean of some values in each group. Group sizes count as fixed, as they are in a designed test set.

    `rows` counts each group's rows, and `units` its independent rows or clusters. An empty group's `mean` is 0, so
    that it adds nothing to a weighted sum, and its `observed` mean is NaN.

    Args:
        values: One for each row.
        groups: Each row's group, from 0 to `size`.
        size: The number of groups.
        clusters: Each row's cluster, from 0, if the rows of one may be dependent.
        repeats: How many independent rows each row stands for, as in a table of counts.
    """

    def __init__(
        self,
        values: np.ndarray,
        groups: np.ndarray,
        size: int,
        clusters: np.ndarray | None = None,
        repeats: np.ndarray | None = None,
    ) -> None:
        if repeats is None:
            repeats = np.ones(len(groups))
        self.rows = np.bincount(groups, repeats, size)
        sizes = np.maximum(self.rows, 1)
        self.mean = np.bincount(groups, repeats * values, size) / sizes
        self.observed = np.where(self.rows, self.mean, np.nan)
        residuals = (values - self.mean[groups]) / sizes[groups]
        self.unclustered_variance = np.bincount(groups, repeats * residuals**2, size)
        self.units: np.ndarray = self.rows
        self._freedom = np.full(size, UNLIMITED)
        self._by_cluster: Any = np.zeros((0, size))
        if clusters is not None and len(groups):
            # Building the matrix is the slow part, so one carries both each cluster's residuals and its count.
            sums = sparse.csr_array((residuals + 1j, (clusters, groups)), (clusters.max() + 1, size)).tocsc()
            owner = np.repeat(range(size), np.diff(sums.indptr))  # the group of each entry
            # Kish's effective number of clusters, which is smaller where one of them dominates.
            self.units = self.rows**2 / np.maximum(np.bincount(owner, sums.data.imag**2, size), 1)
            self._freedom = np.maximum(self.units - 1, 0.01)
            few_clusters = np.sqrt(self.units / np.maximum(self.units - 1, 0.5))
            sums.data = sums.data.real * few_clusters[owner]
            self._by_cluster = sums

    def with_least_spread(self, spread: Any) -> Self:
        """Take no group's rows to have a variance below this, since a few scores may lie close together by luck."""
        self.unclustered_variance = np.maximum(self.unclustered_variance, spread / np.maximum(self.rows, 1))
        return self

    def variance(self, weights: np.ndarray) -> float:
        """Return the variance of a weighted sum of the means. Clusters never make it smaller."""
        used = np.flatnonzero(weights)
        sums = self._by_cluster[:, used] @ weights[used]
        return max(weights**2 @ self.unclustered_variance, sums @ sums)

    def freedom(self, weights: np.ndarray) -> float:
        """Return Satterthwaite's degrees of freedom for that variance."""
        parts = weights**2 / np.maximum(self.units, 1)
        return parts.sum() ** 2 / np.sum(parts**2 / self._freedom)

    def share(self, weights: np.ndarray, level: float = CONFIDENCE, extra: float = 0) -> Interval:
        """Return a weighted mean of values from 0 to 1, which is unknown if an empty group has a weight.

        `extra` is the variance that the weights' own error adds.
        """
        if not weights.any() or weights[self.rows == 0].any():
            return Interval()
        weights = weights / weights.sum()
        # A group with no error so far has no spread, yet may err: give it that of half an error.
        unseen = weights**2 @ (0.5 * (self.unclustered_variance == 0) / (self.units + 1) ** 2)
        units = 1 / np.sum(weights**2 / np.maximum(self.units, 1))
        z = critical(self.freedom(weights), level)
        return proportion(weights @ self.mean, self.variance(weights) + unseen + extra, units, z)

    def only(self, group: int) -> np.ndarray:
        """Return the weights that pick one group."""
        return np.eye(1, len(self.rows), group)[0]

    def group(self, group: int, level: float = CONFIDENCE) -> Interval:
        """Return the `share` of one group."""
        return self.share(self.only(group), level)

    def limits(self, level: float = CONFIDENCE) -> Any:
        """Return the lower limits of all the groups' shares, and their upper limits, as two arrays."""
        variance = np.maximum(self.unclustered_variance, (self._by_cluster**2).sum(axis=0))
        return proportion(self.observed, variance, np.maximum(self.units, 1), critical(self._freedom, level))[1:3]

    def difference(self, weights: np.ndarray, level: float = CONFIDENCE) -> Interval:
        """Return the share with the positive weights minus that with the negative, in Newcombe's interval."""
        plus = np.maximum(weights, 0)
        minus = plus - weights
        first = self.share(plus, level)
        second = self.share(minus, level)
        apart = self.variance(plus) + self.variance(minus)
        shared = np.sqrt(self.variance(weights) / apart) if apart else 1  # a cluster may have rows on both sides
        value = first.mean - second.mean
        down = shared * np.hypot(first.mean - first.low, second.high - second.mean)
        up = shared * np.hypot(first.high - first.mean, second.mean - second.low)
        return Interval(*np.clip([value, value - down, value + up], -1, 1))
