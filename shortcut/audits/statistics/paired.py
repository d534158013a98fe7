"""Two models on the same rows. Rows on which they agree add no noise to their difference."""

from typing import NamedTuple

import numpy as np

from shortcut.audits.statistics.groups import rivals, worst_group
from shortcut.audits.statistics.intervals import Means, bonferroni, critical
from shortcut.audits.statistics.ranks import auroc, placements
from shortcut.measures import CONFIDENCE, Interval


class Change(NamedTuple):
    """A figure of each model, and the second's minus the first's."""

    before: Interval
    after: Interval
    change: Interval

    def __str__(self) -> str:
        difference = "{:+z.3f} [{:+z.3f}, {:+z.3f}]".format(*self.change)
        return f"from {self.before.mean:.3f} to {self.after.mean:.3f}, a change of {difference}"


def compare(
    before: np.ndarray,
    after: np.ndarray,
    groups: np.ndarray,
    clusters: np.ndarray | None = None,
) -> dict[str, Change]:
    """Compare `accuracy`, `group_mean_accuracy` and `worst_group_accuracy`. Each model has its own worst group.

    Args:
        before: Whether the first model is right on each row.
        after: The same for the second.
        groups: Each row's group, as a whole number.
        clusters: Each row's cluster, as a whole number from 0, if the rows of one may be dependent.
    """
    columns = (before, after, 1.0 * after - before)
    present, codes = np.unique(groups, return_inverse=True)
    pooled = [Means(values, 0 * codes, 1, clusters) for values in columns]
    first, second, gains = (Means(values, codes, len(present), clusters) for values in columns)
    low = _worst_change_limit(first, second, gains, upper=False)
    high = _worst_change_limit(first, second, gains, upper=True)
    worst_change = Interval(second.mean.min() - first.mean.min(), low, high)
    return {
        "accuracy": _mean_change(*pooled),
        "group_mean_accuracy": _mean_change(first, second, gains),
        "worst_group_accuracy": Change(worst_group(first)[1], worst_group(second)[1], worst_change),
    }


def compare_areas(before: np.ndarray, after: np.ndarray, positive: np.ndarray, clusters: np.ndarray | None) -> Change:
    """Compare the AUROC of two models' scores, with DeLong's paired interval."""
    gains = Means(placements(after, positive) - placements(before, positive), positive.astype(int), 2, clusters)
    both = np.ones(2)
    half = critical(gains.freedom(both)) * np.sqrt(gains.variance(both))
    return Change(auroc(before, positive, clusters), auroc(after, positive, clusters), _around(gains.mean[1], half))


def gain(gains: Means, weights: np.ndarray, level: float = CONFIDENCE) -> Interval:
    """Return a weighted mean of differences of −1, 0 or 1. Each group is given one more disagreement than it showed."""
    variance = gains.variance(weights) + np.sum((weights / (gains.units + 1)) ** 2)
    return _around(weights @ gains.mean, critical(gains.freedom(weights), level) * np.sqrt(variance))


def _around(change: float, half: float) -> Interval:
    return Interval(change, max(change - half, -1), min(change + half, 1))


def _mean_change(first: Means, second: Means, gains: Means) -> Change:
    equal = np.ones_like(gains.mean) / len(gains.mean)
    return Change(first.share(equal), second.share(equal), gain(gains, equal))


def _worst_change_limit(first: Means, second: Means, gains: Means, upper: bool) -> float:
    """The change is the least, over the second's groups, of the greatest difference from one of the first's.

    So its limit comes from the same limit of each difference: Newcombe's, or the paired one within a group.
    """
    old = rivals(first)
    new = rivals(second)
    level = bonferroni(len(new if upper else old))
    margins = np.hypot.outer(second.limits(level)[upper] - second.mean, first.limits(level)[not upper] - first.mean)
    limits = second.mean[:, None] - first.mean + (margins if upper else -margins)
    for group in np.intersect1d(old, new):
        within = gain(gains, gains.only(group), level)
        limits[group, group] = within.high if upper else within.low
    return np.clip(limits[new][:, old].max(axis=1).min(), -1, 1)
