"""What rows in groups can tell. A group is one class of the label with one value of an attribute."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri

from shortcut.audits.statistics.intervals import LEAST_ROWS, STRICT, UNLIMITED, Means, bonferroni, critical, proportion
from shortcut.measures import Interval


def among(values: np.ndarray | None, rows: np.ndarray) -> Any:
    """Take some rows of a column that may be absent."""
    return None if values is None else values[rows]


class Groups:
    """Some rows' classes and values. Every method takes and gives one value for each of the `chosen` rows.

    Args:
        label: Each row's class. A row with a negative one is left out.
        value: Likewise, its value.
        shape: The number of classes, and of values.
        rows: Marks the rows to use.
        clusters: As for `Means`.
        repeats: As for `Means`.

    Attributes:
        counts: The rows of each group, in a table with the classes down and the values across. `units`, `shares` and
            `congruent` are such tables too.
    """

    def __init__(
        self,
        label: np.ndarray,
        value: np.ndarray,
        shape: tuple[int, int],
        rows: Any = True,
        clusters: np.ndarray | None = None,
        repeats: np.ndarray | None = None,
    ) -> None:
        self.shape = shape
        self.chosen = chosen = rows & (label >= 0) & (value >= 0)
        self.label = label[chosen]
        self.value = value[chosen]
        self.clusters = among(clusters, chosen)
        self.repeats = among(repeats, chosen)
        self.codes = self.label * shape[1] + self.value
        self.sizes = self.means(self.label)
        self.counts = self.sizes.rows.reshape(self.shape)
        self.units = self.sizes.units.reshape(self.shape)
        self.shares = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)  # P(value | class)
        self.congruent = (self.shares == self.shares.max(axis=0)) & (self.counts > 0)

    def means(self, values: np.ndarray) -> Means:
        """Return the mean of some values, one for each row, in each group."""
        return Means(values, self.codes, self.shape[0] * self.shape[1], self.clusters, self.repeats)

    def compared(self, values: np.ndarray) -> Means:
        """Return the `means` by which a class's groups are compared. None is taken to vary less than its class."""
        means = self.means(values)
        if values.dtype == bool:  # their mean gives their variance
            return means
        classes = self.by_class(values)
        return means.with_least_spread(np.repeat(classes.unclustered_variance * classes.rows, self.shape[1]))

    def by_class(self, values: np.ndarray) -> Means:
        """Return their mean in each class."""
        return Means(values, self.label, self.shape[0], self.clusters, self.repeats)

    def pooled(self, values: np.ndarray) -> Means:
        """Return their mean over all rows, which leaves the mix of groups to chance too."""
        return Means(values, 0 * self.label, 1, self.clusters, self.repeats)

    def of_rows(self, table: np.ndarray) -> np.ndarray:
        """Give each row the entry that a table has for its group."""
        return table.ravel()[self.codes]

    def is_confounded(self) -> bool:
        """Return whether the value gives the class, or the class the value, in rows enough to rule out chance."""
        filled = self.counts > 0
        determined = filled.sum(axis=0).max() == 1 or filled.sum(axis=1).max() == 1
        return determined and self.units.max() >= LEAST_ROWS

    def is_uneven(self, means: Means, margin: float) -> bool:
        """Return whether two groups of one class differ by more than a margin, allowing for the number of pairs."""
        large = means.units.reshape(self.shape) >= LEAST_ROWS
        pairs = large[..., None] & large[:, None] & ~np.eye(self.shape[1], dtype=bool)
        level = bonferroni(pairs.sum() // 2, STRICT)
        mean, low, high = np.reshape([means.mean, *means.limits(level)], (3, *self.shape, 1))
        least = mean - mean.mT - np.hypot(mean - low, (high - mean).mT)  # Newcombe's limit for each difference
        return any(least[pairs] > margin)


class Predictivity:
    """How well an attribute tells the label in some rows, among the classes that have rows.

    `estimate` is the best balanced accuracy from the attribute alone, `chance` is that of a guess, and `is_clear`
    says whether label and attribute are related beyond chance, at the level of a finding.
    """

    def __init__(self, rows: Groups) -> None:
        rule = np.arange(rows.shape[0])[:, None] == rows.shares.argmax(axis=0)
        recall = rows.by_class(rows.of_rows(rule))
        present = recall.rows > 0
        self.chance = 1 / present.sum()
        weights = present * self.chance
        units = np.maximum(recall.units, 1)
        size = 1 / np.sum(weights**2 / units)
        freedom = recall.freedom(weights)
        variance = recall.variance(weights)
        value, low, high, _ = proportion(weights @ recall.mean, variance, size, critical(freedom))
        # The best of several near ties is partly luck. The lower limit gives back their expected maximum.
        errors = np.sqrt(rows.shares * (1 - rows.shares) / units[:, None])
        leader = np.sum(errors * rule, axis=0)
        near = rows.shares.max(axis=0) - rows.shares <= 3 * np.hypot(errors, leader)
        ties = near[present].sum(axis=0)
        luck = leader @ ndtri((ties - 0.375) / (ties + 0.25)) * self.chance
        self.estimate = Interval(value, np.clip(low - luck, self.chance, value), high)

        # Pearson's test, with Rao and Scott's correction for clusters. With many values, the interval has less power.
        counts = rows.counts[present][:, rows.counts.any(axis=0)]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        unclustered = weights**2 @ recall.unclustered_variance
        design_effect = variance / unclustered if unclustered else counts.sum() / recall.units.sum()
        few_clusters = (critical(freedom, STRICT) / critical(UNLIMITED, STRICT)) ** 2
        statistic = np.sum((counts - expected) ** 2 / expected) / design_effect / few_clusters
        free_cells = counts[1:, 1:].size
        self.is_clear = free_cells > 0 and chdtrc(free_cells, statistic) < 1 - STRICT


def rivals(correct: Means) -> np.ndarray:
    """Return the groups that may be the worst."""
    _, high = correct.limits()
    return np.flatnonzero(correct.observed <= high[np.nanargmin(correct.observed)])


def worst_group(correct: Means) -> tuple[int, Interval]:
    """Return the group of least accuracy, and limits for the least true accuracy, which another group may have."""
    worst = int(np.nanargmin(correct.observed))
    near = rivals(correct)
    low, _ = correct.limits()
    _, high = correct.limits(bonferroni(len(near)))
    return worst, Interval(correct.mean[worst], np.nanmin(low), high[near].min())


def gap_weights(means: Means, congruent: np.ndarray, least: float = 1) -> np.ndarray:
    """Weigh congruent against incongruent rows within each class, so that a class that is merely harder makes no gap.

    A class counts if it has `least` independent rows on both sides.
    """
    sides = np.array([congruent, ~congruent])
    rows = sides * means.rows.reshape(congruent.shape)
    units = sides * means.units.reshape(congruent.shape)
    counted = units.sum(axis=2, keepdims=True).min(axis=0) >= least
    plus, minus = rows / np.maximum(rows.sum(axis=2, keepdims=True), 1)
    return np.ravel((plus - minus) * counted / max(counted.sum(), 1))
