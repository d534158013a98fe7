"""Measures of which feature a classifier uses, and intervals for their means.

The sign of a *score* is its class. Predictions of 0 and 1, or booleans, will do as scores. Probabilities are refused,
so subtract 0.5 from them. *Latents* have a row for each probe and two columns: the shortcut, then the core feature.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree
from scipy.special import stdtrit

from shortcut import checks

CONFIDENCE = 0.95
GROUP_COUNT = 4


def signs(scores: ArrayLike) -> NDArray:
    """Return the class that each score stands for: +1, −1, or 0 for a tie.

    :meta private:
    """
    flat = np.ravel(scores).astype(float)
    if np.array_equal(np.unique(flat), [0, 1]):
        return 2 * flat - 1
    if flat.size and 0 <= flat.min() < 0.5 < flat.max() <= 1:
        raise ValueError(
            "The scores all lie between 0 and 1, as probabilities do, but the class is read from the sign. "
            "Subtract 0.5 from probabilities. If the signs are right as they are, pass np.sign(scores)."
        )
    return np.sign(flat)


def _classes(name: str, values: ArrayLike) -> NDArray:
    """Return the signs of labels or of a feature. Without a negative value, they must be coded as 0 and 1."""
    flat = checks.array(name, values).ravel()
    return np.sign(flat) if (flat < 0).any() else checks.labels(name, flat, len(flat))


def _features(latents: ArrayLike) -> list[NDArray]:
    """Return the class that the shortcut supports at each probe, and the class that the core supports."""
    return [_classes("A feature with no negative value", column) for column in np.asarray(latents).T]


def _is_right(scores: ArrayLike, labels: ArrayLike) -> NDArray:
    """Return 1 where a score has its label's sign, 0 where it has not, and NaN where the score is NaN."""
    is_positive = np.heaviside(signs(scores), 0)
    return np.where(_classes("labels", labels) > 0, is_positive, 1 - is_positive)


def reliance(scores: ArrayLike, latents: ArrayLike) -> float:
    """Return E[ŷ (sign z_s − sign z_c)]: +1 for a rule that follows the shortcut alone, and −1 for the core alone.

    Args:
        scores: a score for each probe. One of exactly 0 is a tie, and counts as 0.
        latents: the shortcut and the core feature of each probe.

    Example:
        >>> import shortcut as sc
        >>> z = sc.Vectors().latents.probe_grid()
        >>> sc.measures.reliance(z[:, 0], z), sc.measures.reliance(z[:, 1], z)
        (1.0, -1.0)
    """
    shortcut, core = _features(latents)
    return float(signs(scores) @ (shortcut - core) / len(core))


def absolute_reliance(scores: ArrayLike, latents: ArrayLike) -> float:
    """Return the authors' later form, `|E[ŷ sign z_s]| − |E[ŷ sign z_c]|`. To subtract a feature is to rely on it.

    Args:
        scores: a score for each probe.
        latents: the shortcut and the core feature of each probe.

    Example:
        >>> import shortcut as sc
        >>> z = sc.Vectors().latents.probe_grid()
        >>> sc.measures.absolute_reliance(-z[:, 0], z)
        1.0
    """
    shortcut, core = np.abs(_features(latents) @ signs(scores))
    return float(shortcut - core) / np.size(scores)


def accuracy(scores: ArrayLike, labels: ArrayLike) -> float:
    """Return the share of labels that the scores' signs match, or NaN if any score is NaN.

    Args:
        scores: a score for each row. One of exactly 0 stands for the negative class.
        labels: each row's class, as ±1, 0/1 or booleans.

    Example:
        >>> import shortcut as sc
        >>> sc.measures.accuracy([0.3, -2, 1, -1], [1, 0, 0, 0])
        0.75
    """
    return float(_is_right(scores, labels).mean())


def is_binary(latents: ArrayLike) -> bool:
    """Return whether both features are ±1 throughout, as labelled attributes are.

    Args:
        latents: the shortcut and the core feature of each probe.

    Example:
        >>> import shortcut as sc
        >>> sc.measures.is_binary([[1, -1], [-1, -1]])
        True
    """
    return bool(np.isin(latents, [-1, 1]).all())


def congruence(scores: ArrayLike, latents: ArrayLike) -> dict[str, float]:
    """Return how often the decision follows the core where the shortcut agrees with it, and where it does not.

    Args:
        scores: a score for each probe.
        latents: the shortcut and the core feature of each probe. A kind of probe that is absent gets no entry.

    Example:
        >>> import shortcut as sc
        >>> sc.measures.congruence([2, -2], [[1, 1], [-1, 1]])
        {'congruent_accuracy': 1.0, 'incongruent_accuracy': 0.0}
    """
    shortcut, core = _features(latents)
    right = _is_right(scores, core)
    kinds = {"congruent_accuracy": shortcut == core, "incongruent_accuracy": shortcut != core}
    return {name: float(right[rows].mean()) for name, rows in kinds.items() if rows.any()}


def groups(labels: ArrayLike, shortcut: ArrayLike) -> NDArray:
    """Return each row's group: 0 and 1 in the negative class, 2 and 3 in the positive, and odd if the shortcut is on.

    Args:
        labels: each row's class, as ±1, 0/1 or booleans.
        shortcut: each row's shortcut, which is on where it is above zero.

    Example:
        >>> import shortcut as sc
        >>> sc.measures.groups([-1, -1, 1, 1], [-0.4, 2, -1, 3]).tolist()
        [0, 1, 2, 3]
    """
    return 2 * (_classes("labels", labels) > 0) + (np.ravel(shortcut) > 0)


def group_accuracies(scores: ArrayLike, labels: ArrayLike, shortcut: ArrayLike) -> NDArray:
    """Return the accuracy in each of the four `groups`. It is NaN in a group that is empty.

    Args:
        scores: a score for each row.
        labels: each row's class, as ±1, 0/1 or booleans.
        shortcut: each row's shortcut, which is on where it is above zero.

    Example:
        >>> import shortcut as sc
        >>> sc.measures.group_accuracies([-2, 2, 2], labels=[0, 0, 1], shortcut=[0, 1, 1]).tolist()
        [1.0, 0.0, nan, 1.0]
    """
    group = groups(labels, shortcut)
    right = np.bincount(group, _is_right(scores, labels), GROUP_COUNT)
    with np.errstate(invalid="ignore"):
        return right / np.bincount(group, minlength=GROUP_COUNT)


def crossing(x: ArrayLike, y: ArrayLike, level: float) -> float:
    """Return the least x at which straight lines between some points rise to a level.

    It is NaN if the lines start above the level, or stay below it. Points that hold a NaN are left out.

    Args:
        x: the points' places, in any order.
        y: their heights.
        level: the height to reach.

    Example:
        >>> import shortcut as sc
        >>> sc.measures.crossing([1, 2, 3], [0, 10, 30], level=20)
        2.5
    """
    points = np.column_stack([x, y]).astype(float)
    points = points[~np.isnan(points).any(axis=1)]
    places, heights = points[np.argsort(points[:, 0])].T
    reached = np.flatnonzero(heights >= level)
    if not len(reached) or heights[0] > level:
        return np.nan
    last_two = slice(max(0, reached[0] - 1), reached[0] + 1)
    return float(np.interp(level, heights[last_two], places[last_two]))


def weight_angle(weights: ArrayLike) -> float:
    """Return the angle of a linear rule in degrees: 0 if it uses the core alone, and 90 if the shortcut alone.

    Args:
        weights: the rule's weight on the shortcut, and its weight on the core.

    Example:
        >>> import shortcut as sc
        >>> round(sc.measures.weight_angle([1, 1]))
        45
    """
    shortcut, core = np.asarray(weights, float)
    # The angle wraps round opposite 45°, as far as it can be from any rule that works.
    return float((np.degrees(np.arctan2(shortcut, core)) + 135) % 360 - 135)


@lru_cache(16)  # most runs of a sweep share their probes
def _neighbours(latents: bytes) -> NDArray:
    """Return the pairs of probes that lie next to each other, as two rows of indices."""
    z = np.frombuffer(latents).reshape(-1, 2)
    if len(z) < 5 or min(len(set(column)) for column in z.T) < 3:
        return np.empty((2, 0), int)
    tree = KDTree(z / z.std(axis=0))
    distances, _ = tree.query(tree.data, k=5)
    # A radius, not a count of neighbours, so that ties on a grid do not depend on rounding.
    return tree.query_pairs(1.2 * np.median(distances[:, -1]), output_type="ndarray").T


def boundary_angle(scores: ArrayLike, latents: ArrayLike) -> float:
    """Return the `weight_angle` of the straight line that lies nearest to the decision boundary.

    The line is fitted to the points where the score crosses zero between neighbouring probes, so it is exact for a
    linear rule. The angle is NaN if the score never crosses zero, or if a feature takes only two values.

    Args:
        scores: a score for each probe.
        latents: the shortcut and the core feature of each probe.

    Example:
        >>> import shortcut as sc
        >>> z = sc.Vectors().latents.probe_grid()
        >>> round(sc.measures.boundary_angle(z @ [2, 1], z), 1)
        63.4
    """
    f = np.ravel(scores).astype(float)
    z = np.asarray(latents, float)
    is_positive = f > 0
    a, b = pairs = _neighbours(z.tobytes())
    a, b = pairs[:, is_positive[a] != is_positive[b]]
    if len(a) < 2:
        return np.nan
    share_of_way = f[a] / (f[a] - f[b])
    crossings = z[a] + share_of_way[:, None] * (z[b] - z[a])
    normal = np.linalg.eigh(np.cov(crossings.T)).eigenvectors[:, 0]
    uphill = z[is_positive].mean(axis=0) - z[~is_positive].mean(axis=0)
    return weight_angle(normal if normal @ uphill > 0 else -normal)


class Interval(NamedTuple):
    """An estimate with its confidence limits. Whatever is not known is NaN.

    Args:
        mean: the estimate.
        low: its lower limit.
        high: its upper limit.
        n: the number of values on which it rests.

    Example:
        >>> import shortcut as sc
        >>> print(sc.measures.Interval(0.5, 0.25, 0.75, n=10))
        0.500 [0.250, 0.750]
    """

    mean: float = np.nan
    low: float = np.nan
    high: float = np.nan
    n: int = 0

    @property
    def known(self) -> bool:
        """Whether there is an estimate."""
        return not np.isnan(self.mean)

    @property
    def half(self) -> float:
        """Half the distance between the limits."""
        return (self.high - self.low) / 2

    def __str__(self) -> str:
        if not self.known:
            return "n/a"
        limits = "" if np.isnan(self.low) else f" [{self.low:z.3f}, {self.high:z.3f}]"
        return f"{self.mean:z.3f}{limits}".replace("-", "−")


def interval(values: ArrayLike) -> Interval:
    """Return a mean with Student's 95% interval. The mean of one value has no limits.

    Args:
        values: independent values, such as one for each seed. NaNs are left out, and `n` counts the others.

    Example:
        >>> import shortcut as sc
        >>> print(sc.measures.interval([0.4, 0.5, 0.6]))
        0.500 [0.252, 0.748]
    """
    kept = np.asarray(values, float)
    kept = kept[~np.isnan(kept)]
    n = len(kept)
    mean = float(kept.mean()) if n else np.nan
    half = float(stdtrit(n - 1, (1 + CONFIDENCE) / 2) * kept.std(ddof=1) / np.sqrt(n)) if n > 1 else np.nan
    return Interval(mean, mean - half, mean + half, n)


def prediction_interval(values: ArrayLike) -> Interval:
    """Return the range that holds one more such value 95% of the time. It is wider than the `interval` of the mean.

    Args:
        values: independent values, such as one for each seed. NaNs are left out.

    Example:
        >>> import shortcut as sc
        >>> print(sc.measures.prediction_interval([0.4, 0.5, 0.6]))
        0.500 [0.003, 0.997]
    """
    found = interval(values)
    half = found.half * np.sqrt(found.n + 1)
    return found._replace(low=found.mean - half, high=found.mean + half)
