"""The scale on which a score is the sum of an attribute's weight and the other evidence.

On that scale, an attribute only shifts a class's scores, so their spread is the same at each of its values. A score
that has been bent, by a tanh or a cube, say, fails that test.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from shortcut.audits.statistics.groups import Groups

TOLERATED, GROSS = 0.05, 0.7  # logs of a ratio of spreads, beyond chance
COARSE = 10  # distinct scores
BINS, STEPS = 60, 100


class Weights(NamedTuple):
    """A model's weight on each value, in log odds, and what gives the variance of a contrast of them."""

    values: np.ndarray
    variance: Callable[[np.ndarray], float]


class Misfit(NamedTuple):
    """The log of the largest ratio of two spreads within a class, and how much of it chance cannot explain."""

    seen: float
    beyond_chance: float

    def mends(self, other: "Misfit") -> bool:
        """Whether this scale removes most of another's misfit."""
        return self.seen < other.seen / 2 and self.beyond_chance <= TOLERATED


def unclipped(scores: np.ndarray) -> np.ndarray:
    """Scores that pile up at either end become infinite, since all that they say is "at least this"."""
    values, counts = np.unique(scores[np.isfinite(scores)], return_counts=True)
    for end, beside, limit in ((0, 1, -np.inf), (-1, -2, np.inf)):
        if len(values) > COARSE and counts[end] > 3 * counts[beside] + 5 and limit not in scores:
            scores = np.where(scores == values[end], limit, scores)
    return scores


def misfit(scores: np.ndarray, rows: Groups) -> Misfit:
    """Compare the spreads, between quantiles that are finite in all of a class's groups."""
    order, seen, beyond = np.argsort(rows.codes, kind="stable"), 0.0, 0.0
    parts = np.split(scores[order], np.cumsum(rows.counts, dtype=int)[:-1])
    units = rows.means(rows.label).units.reshape(rows.shape)
    for label, size in enumerate(units):
        own = parts[label * len(size) : (label + 1) * len(size)]
        low, high = max(np.mean(part == -np.inf) for part in own), min(np.mean(part < np.inf) for part in own)
        if high - low < 0.1:
            continue
        levels = low + (high - low) * np.linspace(0.05, 0.95, 19)
        spreads = np.array([np.quantile(part, levels, method="inverted_cdf").std() for part in own])
        logs, errors = np.log(np.maximum(spreads, 1e-100)), 1.5 / np.sqrt(size * (high - low))
        seen, beyond = max(seen, np.ptp(logs)), max(beyond, np.max(logs - errors) - np.min(logs + errors))
    return Misfit(seen, beyond)


def known_forms(scores: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """The usual functions of a logit that have these scores' range, each undone."""
    finite = np.isfinite(scores)
    seen, forms = scores[finite], list[tuple[str, Callable[..., np.ndarray]]]()
    if np.abs(seen).max() <= 1:
        forms.append(("the tanh of a logit", np.arctanh))
    if seen.min() >= 0:
        forms.append(("odds", np.log))
    for name, undo in forms:
        with np.errstate(divide="ignore"):
            undone = undo(scores, where=finite, out=scores.copy())
        yield name, undone


def by_ranks(scores: np.ndarray, rows: Groups) -> tuple[Weights, np.ndarray] | None:
    """The weights from the scores' order alone, and the scores on the scale found; None if that is not settled.

    An ordered probit: on some scale, a row's score is normal about d × class + w(value). Then d × w is in log odds.
    """
    edges = np.unique(np.quantile(scores, np.arange(1, BINS) / BINS, method="inverted_cdf"))
    edges = edges[edges < scores.max()]
    bins, size, cuts = np.searchsorted(edges, scores), rows.shape[1], len(edges)
    counts = np.bincount(rows.codes * (cuts + 1) + bins, minlength=2 * size * (cuts + 1)).reshape(2 * size, -1)
    design = np.column_stack([np.repeat([0, 1], size), np.tile(np.eye(size)[:, 1:], (2, 1))])
    # How each cut's distance from each group's mean moves with the parameters: the cuts, d, and w from the second.
    moves = np.concatenate([np.tile(np.eye(cuts), (2 * size, 1, 1)), np.repeat(-design[:, None], cuts, 1)], axis=2)

    def chances(theta: np.ndarray) -> np.ndarray:
        return np.maximum(np.diff(ndtr(moves @ theta), prepend=0, append=1), 1e-15)

    levels = np.cumsum(counts.sum(axis=0))[:-1] / len(scores)
    theta = np.append(ndtri(levels), np.zeros(size))
    for _ in range(STEPS):
        p, density = chances(theta), np.exp(-((moves @ theta) ** 2) / 2) / np.sqrt(2 * np.pi)
        slopes = np.diff(density[..., None] * moves, axis=1, prepend=0, append=0) / p[..., None]
        weighted = (slopes * np.sqrt(rows.counts.reshape(-1, 1) * p)[..., None]).reshape(-1, len(theta))
        inverse = np.linalg.inv(weighted.T @ weighted + 1e-9 * np.eye(len(theta)))
        gradient = np.tensordot(counts, slopes, 2)
        step = inverse @ gradient
        if step @ gradient < 1e-8:
            break
        trials = (theta + length * step for length in 0.5 ** np.arange(30))
        theta = next((trial for trial in trials if np.sum(counts * np.log(chances(trial) / p)) > 0), theta)
    else:
        return None
    d, w = theta[cuts], np.append(0, theta[cuts + 1 :])
    if np.diag(inverse)[cuts:].max() > 0.25 or abs(d) < 3 * np.sqrt(inverse[cuts, cuts]):
        return None

    def variance(contrast: np.ndarray) -> float:
        change = np.concatenate([np.zeros(cuts), [contrast @ w], d * contrast[1:]])
        influence = (slopes @ inverse @ change)[rows.codes, bins]
        return max(rows.means(influence).variance(rows.counts.ravel()), float(change @ inverse @ change))

    ranks = np.searchsorted(np.sort(scores), scores, "right") / len(scores)
    grid = np.linspace(theta[0] - 4, theta[cuts - 1] + 4, 2000)
    mixture = rows.counts.ravel() @ ndtr(grid - (design @ theta[cuts:])[:, None]) / len(scores)
    return Weights(d * w, variance), np.interp(ranks, mixture, grid)
