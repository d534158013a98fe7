"""Reading off the most available features of some embeddings, one after another.

Xu & Zheng's soft SVM scores a row along the line between the classes' centres, which weights each feature by its
availability. That score, cut in two, is a candidate. It is then projected out, and the search goes on.
"""

from collections.abc import Iterator

import numpy as np

from shortcut.audits.discovery.criteria import Direction
from shortcut.audits.discovery.half import Half, centred

ROUNDS = 8
REFINEMENTS = 20
LOUD = 3  # standard deviations
LOUD_AGAIN = 5  # after the first round, since each further one is another chance of a false alarm
LEAST_COHESION = 0.5
DROWNED = 3  # times a score's variance, at which another direction's noise is set aside before it is judged
REPEAT = 0.8  # the correlation within a class at which two candidates are one


def search(fit: Half, held: Half) -> list[Direction]:
    """Return every direction that was tried, for each class against the rest. Those that count come first."""
    count = len(fit.centres)
    targets = [1] if count == 2 else range(count)
    tried = [direction for target in targets for direction in _peel(fit, held, target)]
    tried.sort(key=lambda direction: (bool(direction.flaw), -direction.gap(direction.scores)))
    kept = []
    seen: list[np.ndarray] = []
    for direction in tried:
        within = _unit(centred(direction.scores, held.classes))
        if all(abs(within @ other) < REPEAT for other in seen):
            kept.append(direction)
            seen.append(within)
    return kept


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / (np.linalg.norm(vector) or 1)


def _peel(fit: Half, held: Half, target: int) -> Iterator[Direction]:
    """Yield the directions for one class, each sought in what the earlier ones leave."""
    between = fit.centres[target] - np.delete(fit.centres, target, axis=0).mean(axis=0)
    width = len(between)
    left = np.eye(width)  # projects onto what is left
    for removed in range(min(ROUNDS, width)):
        toward = left @ between
        if np.linalg.norm(toward) <= 1e-5 * np.linalg.norm(between):
            return
        covariance = left @ fit.covariance @ left
        ridge = np.trace(covariance) / width * max(width / len(fit.z), 1e-3) + 1e-12
        readout = left @ np.linalg.solve(covariance + ridge * np.eye(width), toward)
        soft = _unit(toward)
        gone = _refined(fit, target, soft, left)
        spread = left @ held.covariance @ left
        variance = soft @ spread @ soft
        loud = variance > _chance_variance(spread, width - removed, LOUD_AGAIN if removed else LOUD)
        echoes_noise = variance**2 < LEAST_COHESION * np.sum((spread @ soft) ** 2)
        drowned = not loud and gone @ spread @ gone > DROWNED * variance
        refined = _cut_in_two(fit, held, target, gone)
        if refined.has_valley():
            yield refined.judge(readout, two_clusters=True)
        elif not (echoes_noise or drowned):  # or else refinement has turned to the loudest noise, which goes first
            plain = _cut_in_two(fit, held, target, soft)
            yield plain.judge(readout, two_clusters=False, loud=loud and plain.stands_out(readout, spread))
            if plain.flaw:
                return
            gone = _unit(covariance @ soft)  # what moves with the score within a class
        left = left - np.outer(gone, gone)


def _chance_variance(covariance: np.ndarray, rank: int, deviations: float) -> float:
    """Return the mean variance along a random direction, plus this many of its standard deviations."""
    mean = np.trace(covariance) / rank
    variance = 2 * max(np.sum(covariance**2) / rank - mean**2, 0) / (rank + 2)
    return float(mean + deviations * np.sqrt(variance))


def _cut(scores: np.ndarray, member: np.ndarray) -> float:
    """Cut midway between the classes, and then between the sides that this makes, with the classes weighted equally."""
    weights = np.where(member, 1 / member.sum(), 1 / (~member).sum())
    side = member
    for _ in range(5):
        totals = np.bincount(side, weights, 2)
        if totals.all():
            cut = float(np.mean(np.bincount(side, weights * scores, 2) / totals))
            side = scores > cut
    return cut


def _cut_in_two(fit: Half, held: Half, target: int, weights: np.ndarray) -> Direction:
    """Place the cut along a direction, and the classes on its two sides, by the fitted rows."""
    cut = _cut(fit.along(weights), fit.classes == target)
    own = np.arange(len(fit.centres)) == target
    upper = own | (fit.centres @ weights > cut)
    return Direction(held, target, own if upper.all() else upper, weights, cut)


def _refined(fit: Half, target: int, weights: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Turn a direction towards the difference between its two sides within a class, which sheds other features."""
    before = None
    for _ in range(REFINEMENTS):
        scores = fit.along(weights)
        side = scores > _cut(scores, fit.classes == target)
        if np.all(side == before) or not centred(1.0 * side, fit.classes).any():
            break
        weights = _unit(left @ (side.astype(fit.z.dtype) @ fit.within))
        before = side
    return weights
