"""Two models on the same rows. Rows on which they agree add no noise to their difference."""

from typing import NamedTuple

import numpy as np

from shortcut.audits.statistics.groups import auroc, placements, rivals, worst_group
from shortcut.audits.statistics.intervals import Means, critical
from shortcut.measures import CONFIDENCE, Interval


class Change(NamedTuple):
    """A figure of each model, and the second's minus the first's."""

    before: Interval
    after: Interval
    change: Interval


def compare(
    before: np.ndarray, after: np.ndarray, groups: np.ndarray, clusters: np.ndarray | None = None
) -> dict[str, Change]:
    """`accuracy`, `group_mean_accuracy` and `worst_group_accuracy`. Each model has its own worst group.

    Args:
        before: whether the first model is right on each row.
        after: the same for the second.
        groups: each row's group, as a whole number.
        clusters: each row's cluster, as a whole number from 0, if the rows of one may be dependent.
    """
    values = (before, after, after.astype(float) - before)
    present, codes = np.unique(groups, return_inverse=True)
    pooled = [Means(part, np.zeros_like(codes), 1, clusters) for part in values]
    first, second, gains = (Means(part, codes, len(present), clusters) for part in values)
    equal = np.full(len(present), 1 / len(present))
    return {
        "accuracy": Change(pooled[0].group(0), pooled[1].group(0), gain(pooled[2], np.ones(1))),
        "group_mean_accuracy": Change(first.share(equal), second.share(equal), gain(gains, equal)),
        "worst_group_accuracy": Change(worst_group(first)[1], worst_group(second)[1], _of_worst(first, second, gains)),
    }


def compare_areas(before: np.ndarray, after: np.ndarray, positive: np.ndarray, clusters: np.ndarray | None) -> Change:
    """The AUROC of two models' scores, with DeLong's paired interval."""
    areas, places = [], np.empty((2, len(positive)))
    for scores, own in zip((before, after), places, strict=True):
        order = np.argsort(scores)
        own[order] = placements(scores[order], positive[order])
        areas.append(auroc(scores[order], positive[order], None if clusters is None else clusters[order]))
    gains, both = Means(places[1] - places[0], positive.astype(int), 2, clusters), np.ones(2)
    value, half = float(gains.mean[1]), critical(gains.freedom(both)) * np.sqrt(gains.variance(both))
    return Change(areas[0], areas[1], Interval(value, max(value - half, -1), min(value + half, 1)))


def gain(gains: Means, weights: np.ndarray, level: float = CONFIDENCE) -> Interval:
    """A weighted mean of differences of −1, 0 or 1. Each group is given one more disagreement than it showed."""
    value = float(weights @ gains.mean)
    variance = gains.variance(weights) + np.sum((weights / (gains.units + 1)) ** 2)
    half = critical(gains.freedom(weights), level) * np.sqrt(variance)
    return Interval(value, max(value - half, -1), min(value + half, 1))


def _of_worst(first: Means, second: Means, gains: Means) -> Interval:
    """The change is the least, over the second's groups, of the greatest difference from one of the first's."""
    across, down = rivals(first), rivals(second)
    differences, limits = second.mean[down, None] - first.mean[across], []
    for sign, choices in ((-1, across), (1, down)):
        level = 1 - (1 - CONFIDENCE) / len(choices)
        old = [first.group(group, level) for group in across]
        new = [second.group(group, level) for group in down]
        margins = np.hypot.outer(
            [part.high - part.mean if sign > 0 else part.mean - part.low for part in new],
            [part.mean - part.low if sign > 0 else part.high - part.mean for part in old],
        )
        bounds = differences + sign * margins
        for group, row, column in zip(*np.intersect1d(down, across, return_indices=True), strict=True):
            own = gain(gains, 1.0 * (np.arange(len(gains.rows)) == group), level)
            bounds[row, column] = own.high if sign > 0 else own.low
        limits.append(float(np.clip(bounds.max(axis=1).min(), -1, 1)))
    return Interval(float(second.mean.min() - first.mean.min()), limits[0], limits[1])
