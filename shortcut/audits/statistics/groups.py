"""What counts by group can tell. A group is one class of the label with one value of the attribute."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, ndtri

from shortcut.audits.statistics.intervals import LEAST_ROWS, STRICT, Means, critical, wilson
from shortcut.measures import CONFIDENCE, Interval


@dataclass(frozen=True, eq=False)
class Groups:
    """Some rows' classes, values and clusters. `shape` counts the classes and the values."""

    label: np.ndarray
    value: np.ndarray
    shape: tuple[int, int]
    clusters: np.ndarray | None = None

    @cached_property
    def codes(self) -> np.ndarray:
        """Each row's group."""
        return self.label * self.shape[1] + self.value

    def means(self, values: np.ndarray) -> Means:
        """The mean of some values in each group."""
        return Means(values, self.codes, self.shape[0] * self.shape[1], self.clusters)

    @cached_property
    def counts(self) -> np.ndarray:
        """Rows, with classes down and values across."""
        return np.bincount(self.codes, minlength=self.shape[0] * self.shape[1]).reshape(self.shape).astype(float)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Counts by group, and the rows behind them if those are clustered."""

    counts: np.ndarray
    rows: Groups | None = None

    @classmethod
    def of(cls, rows: Groups) -> "Distribution":
        """That of some rows."""
        return cls(rows.counts, None if rows.clusters is None else rows)

    @property
    def sizes(self) -> np.ndarray:
        """The rows of each class, as a column."""
        return np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    @property
    def shares(self) -> np.ndarray:
        """P(value | class)."""
        return self.counts / self.sizes

    @property
    def pairing(self) -> np.ndarray:
        """The congruent groups: each value with the class that it is most common in."""
        return (self.shares == self.shares.max(axis=0)) & (self.counts > 0)

    def _by_class(self, table: np.ndarray) -> Means:
        assert self.rows is not None
        return Means(table.ravel()[self.rows.codes], self.rows.label, len(table), self.rows.clusters)

    def _independent(self, table: np.ndarray) -> float:
        centred = table - np.sum(table * self.shares, axis=1, keepdims=True)
        return float(np.sum(centred**2 * self.shares / self.sizes))

    def variance(self, table: np.ndarray) -> float:
        """That of the sum of `table` × `shares`."""
        return self._independent(table) if self.rows is None else self._by_class(table).variance(np.ones(len(table)))

    def variance_of_mean(self, table: np.ndarray) -> float:
        """That of the rows' mean of a number for each group, with the classes' sizes left to chance too."""
        if self.rows is not None:
            everyone = np.zeros(len(self.rows.codes), int)
            return Means(table.ravel()[self.rows.codes], everyone, 1, self.rows.clusters).variance(np.ones(1))
        shares = self.counts / self.counts.sum()
        return float(np.sum(shares * (table - np.sum(shares * table)) ** 2) / self.counts.sum())

    @cached_property
    def _classes(self) -> Means:
        return self._by_class(self.counts)

    @property
    def units(self) -> np.ndarray:
        """The independent rows or clusters of each class."""
        return self.counts.sum(axis=1) if self.rows is None else self._classes.units

    @property
    def freedom(self) -> float:
        """The degrees of freedom of a `variance`."""
        return np.inf if self.rows is None else self._classes.freedom(1.0 * (self.units > 0))

    @cached_property
    def predicts(self) -> bool:
        """Whether label and attribute are related beyond chance: Pearson's test, with Rao and Scott's correction."""
        expected = np.outer(self.counts.sum(axis=1), self.counts.sum(axis=0)) / max(self.counts.sum(), 1)
        seen = expected > 0
        freedom = (seen.any(axis=0).sum() - 1) * (seen.any(axis=1).sum() - 1)
        statistic = np.sum((self.counts - expected)[seen] ** 2 / expected[seen])
        if self.rows is not None:
            alone = self._independent(1.0 * self.pairing)
            statistic /= self.variance(1.0 * self.pairing) / alone if alone else self.sizes.sum() / self.units.sum()
            statistic *= (critical(np.inf, STRICT) / critical(self.freedom, STRICT)) ** 2
        return bool(seen.any() and freedom > 0 and chdtrc(freedom, statistic) < 1 - STRICT)

    def predictivity(self) -> Interval:
        """The best balanced accuracy from the attribute alone, among the classes that have rows."""
        present, shares = self.units > 0, self.shares
        classes = int(present.sum())
        if classes < 2:
            return Interval()
        rule = np.arange(len(shares))[:, None] == shares.argmax(axis=0)
        value = float(shares.max(axis=0).sum() / classes)
        variance = self.variance(rule / classes)
        size = value * (1 - value) / variance if variance > 1e-20 else classes**2 / np.sum(1 / self.units[present])
        _, low, high, _ = wilson(min(value, 1), size, critical(self.freedom))
        # The best of several near ties is partly luck. The lower limit gives back their expected maximum.
        errors = np.sqrt(shares * (1 - shares) / np.maximum(self.units, 1)[:, None])
        leader = np.sum(errors * rule, axis=0)
        ties = np.sum((shares.max(axis=0) - shares <= 3 * np.hypot(errors, leader)) & present[:, None], axis=0)
        luck = leader @ ndtri((ties - 0.375) / (ties + 0.25)) / classes
        return Interval(value, min(value, max(low - luck, 1 / classes)), high)


def rivals(correct: Means) -> list[int]:
    """The groups that may be the worst, from the one that looks so."""
    present = np.flatnonzero(correct.rows)
    ordered = present[np.argsort(correct.mean[present], kind="stable")]
    return list(ordered[correct.mean[ordered] <= correct.group(ordered[0]).high].tolist())


def worst_group(correct: Means) -> tuple[int, Interval]:
    """The group of least accuracy, and limits for the least true accuracy, which another group may have."""
    near = rivals(correct)
    low = min(correct.group(group).low for group in np.flatnonzero(correct.rows).tolist())
    high = min(correct.group(group, 1 - (1 - CONFIDENCE) / len(near)).high for group in near)
    return near[0], Interval(float(correct.mean[near[0]]), low, high)


def gap_weights(means: Means, pairing: np.ndarray, least: float = 1) -> np.ndarray:
    """Congruent minus incongruent rows within each class, so that a class that is merely harder makes no gap.

    A class counts if it has `least` independent rows on both sides.
    """
    rows, units = means.rows.reshape(pairing.shape), means.units.reshape(pairing.shape)
    sides = (pairing, ~pairing)
    counted = np.all([np.sum(units * side, axis=1) >= least for side in sides], axis=0)[:, None]
    plus, minus = (rows * side / np.maximum(np.sum(rows * side, axis=1, keepdims=True), 1) for side in sides)
    return np.ravel((plus - minus) * counted / max(counted.sum(), 1))


def is_uneven(means: Means, shape: tuple[int, int], margin: float, least: float = LEAST_ROWS) -> bool:
    """Whether two groups of one class differ by more than a margin, allowing for the number of groups."""
    large = np.flatnonzero(means.units >= least).tolist()
    low, high = np.full((2, len(means.rows)), [[-np.inf], [np.inf]])
    for group in large:
        _, low[group], high[group], _ = means.group(group, 1 - (1 - CONFIDENCE) / len(large))
    return bool((low.reshape(shape).max(axis=1) - high.reshape(shape).min(axis=1) > margin).any())


def _below(ordered: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The share of some sorted scores that lie below each score; a tie counts half."""
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / (2 * len(ordered))


def placements(scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """For sorted scores, the share of the other class that each row is rightly ordered against."""
    places, high, low = np.empty(len(scores)), scores[positive], scores[~positive]
    places[positive], places[~positive] = _below(low, high), 1 - _below(high, low)
    return places


def auroc(scores: np.ndarray, positive: np.ndarray, clusters: np.ndarray | None) -> Interval:
    """The area under the ROC curve of sorted scores, with DeLong's variance, or Obuchowski's for clusters."""
    if positive.all() or not positive.any():
        return Interval()
    places = placements(scores, positive)
    means, both = Means(places, positive.astype(int), 2, clusters), np.ones(2)
    value, variance = float(means.mean[1]), means.variance(both)
    size = value * (1 - value) / variance if variance > 1e-20 else means.units.min()
    return wilson(value, size, critical(means.freedom(both)))


def standing(scores: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """For sorted scores, the share of each row's own class that is scored less correctly than it is."""
    places = np.empty(len(scores))
    for rows in (positive, ~positive):
        places[rows] = _below(scores[rows], scores[rows]) if rows.any() else 0
    return np.where(positive, places, 1 - places)
