"""Reading off the most available feature of some embeddings, and testing whether the label has any other.

Xu & Zheng's soft SVM scores a row along the line between the classes' centres, which weights each feature by its
availability. That score, cut in two, is a candidate. It is then projected out, and the search goes on.
Directions are fitted on some rows, and every test and figure comes from the others.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shortcut.audits.inputs.matrices import BLOCK, Matrix
from shortcut.audits.statistics.intervals import critical, wilson
from shortcut.measures import CONFIDENCE, Interval

DIRECTIONS = 128  # of the greatest variation within a class, searched along with those between the classes
MOST_FITTED_ROWS, MOST_FITTED_VALUES = 20_000, 40_000_000
ROUNDS, REFINEMENTS = 8, 20
LEAST_DISAGREEING = 10
LEAST_PREDICTIVITY = 0.55  # for the lower end of its interval
LEAST_EVIDENCE = 0.65  # where the sides overlap; below it, unequal noise alone would do
LEAST_COHESION = 0.5
LOUD, LOUD_AGAIN = 3, 5  # standard deviations; each further round is another chance of a false alarm
LEAST_SKEW = 0.1  # for the nearer end of its interval
DROWNED = 3  # times a score's variance, at which another direction's noise is set aside before it is judged
ROUNDING = 1e-3
BENDS = 7  # of the curve by which a score is taken out of a readout
REPEAT = 0.8  # the correlation within a class at which two candidates are one


@dataclass(frozen=True)
class Candidate:
    """A score that is positive where a row looks like the class `target`. `flaw` says why it does not count.

    `upper` marks the classes whose rows are usually on that side: several may share a value of the shortcut.
    """

    target: int
    upper: np.ndarray
    weights: np.ndarray
    cut: float
    pull: float  # half the distance between the classes along it, which is its weight in the soft SVM
    availability: Interval
    predictivity: Interval
    other_evidence: Interval
    two_clusters: bool
    flaw: str | None

    def scores(self, z: np.ndarray) -> np.ndarray:
        """Each row's distance from the cut, in the embeddings' units."""
        return np.asarray(z @ self.weights.astype(z.dtype) - self.cut)


class Part(NamedTuple):
    """Some rows: their coordinates, the same less their class's centre, and their classes."""

    z: np.ndarray
    within: np.ndarray
    classes: np.ndarray
    centres: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, z: np.ndarray, classes: np.ndarray) -> "Part":
        centres = np.array([z[classes == k].mean(axis=0, dtype=float) for k in range(classes.max() + 1)])
        within = z - centres.astype(z.dtype)[classes]
        return cls(z, within, classes, centres, (within.T @ within).astype(float) / len(z))

    def along(self, direction: np.ndarray) -> np.ndarray:
        return (self.z @ direction.astype(self.z.dtype)).astype(float)


def centred(values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Some values, less the mean of their class."""
    return values - (np.bincount(classes, values) / np.maximum(np.bincount(classes), 1))[classes]


def halves(classes: np.ndarray, width: int, seed: int) -> np.ndarray:
    """The rows to fit on: a random half of each class, or fewer of a large one. A class of −1 is never chosen."""
    rng, count = np.random.default_rng(seed), classes.max() + 1
    most = min(MOST_FITTED_ROWS, MOST_FITTED_VALUES // width) // count
    chosen = np.zeros(len(classes), bool)
    for members in (np.flatnonzero(classes == k) for k in range(count)):
        chosen[rng.permutation(members)[: min(most, len(members) // 2)]] = True
    return chosen


def blocks(matrix: Matrix) -> Iterator[tuple[slice, np.ndarray]]:
    """A matrix a few rows at a time, so that it is never all in memory."""
    step = max(1, BLOCK // matrix.width)
    for start in range(0, matrix.shape[0], step):
        yield slice(start, start + step), matrix.take(slice(start, start + step))


def gathered(matrix: Matrix, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The marked rows, centred and scaled to a mean squared length of 1; then that centre and scale."""
    x, filled = np.empty((rows.sum(), matrix.width), np.float32), 0
    first = matrix.take(np.flatnonzero(rows)[:100])
    origin = first.mean(axis=0)  # roughly, so that single precision loses nothing to an offset or a unit
    unit = float(np.abs(first - origin).max()) or 1.0
    for place, block in blocks(matrix):
        part = block[rows[place]]
        x[filled : filled + len(part)] = (part - origin) / unit
        filled += len(part)
    centre = x.mean(axis=0, dtype=float)
    x -= centre.astype(np.float32)
    scale = float(np.sqrt(np.einsum("ij,ij->i", x, x).mean(dtype=float)))
    if not scale:
        raise ValueError("The embeddings are the same in every row")
    x /= scale
    return x, origin + unit * centre, unit * scale


def coordinates(matrix: Matrix, classes: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, float]:
    """Every row along the directions that matter in the fitted ones, and the length of a unit there."""
    x, centre, scale = gathered(matrix, fitted)
    own = classes[fitted]
    if matrix.width <= DIRECTIONS + own.max():
        basis = np.eye(matrix.width, dtype=np.float32)
    else:
        from sklearn.utils.extmath import randomized_svd

        centres = np.array([x[own == k].mean(axis=0) for k in range(own.max() + 1)])
        x -= centres[own]
        varied = randomized_svd(x, min(DIRECTIONS, len(x) - len(centres)), n_iter=3, random_state=0)[2]
        basis = np.linalg.qr(np.vstack([centres[1:] - centres[0], varied]).T)[0]
    z = np.empty((matrix.shape[0], basis.shape[1]), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # in rows that the caller has left out
        for place, block in blocks(matrix):
            z[place] = ((block - centre) / scale).astype(np.float32) @ basis
    return z, scale


def search(z: np.ndarray, classes: np.ndarray, fitted: np.ndarray) -> list[Candidate]:
    """Every direction that was tried, for each class against the rest. Those that count come first, best first."""
    fit, held = (Part.of(z[rows], classes[rows]) for rows in (fitted, ~fitted & (classes >= 0)))
    targets = [1] if len(fit.centres) == 2 else range(len(fit.centres))
    tried = [candidate for target in targets for candidate in _peel(fit, held, target)]
    kept: list[Candidate] = []
    for candidate in sorted(tried, key=lambda one: (one.flaw is not None, -one.pull)):
        if all(abs(_cosine(candidate.weights, other.weights, held.covariance)) < REPEAT for other in kept):
            kept.append(candidate)
    return kept


def _cosine(first: np.ndarray, second: np.ndarray, metric: np.ndarray) -> float:
    return float(first @ metric @ second / (np.sqrt((first @ metric @ first) * (second @ metric @ second)) or 1))


def _unit(direction: np.ndarray) -> np.ndarray:
    return direction / (np.linalg.norm(direction) or 1)


def _peel(fit: Part, held: Part, target: int) -> Iterator[Candidate]:
    """Candidates for one class, each sought in what the earlier ones leave."""
    between = fit.centres[target] - np.delete(fit.centres, target, axis=0).mean(axis=0)
    left = np.eye(len(between))  # projects onto what is left
    for removed in range(min(ROUNDS, len(between))):
        toward, covariance, spread = left @ between, left @ fit.covariance @ left, left @ held.covariance @ left
        if np.linalg.norm(toward) <= 1e-5 * np.linalg.norm(between):
            return
        ridge = np.trace(covariance) / len(left) * max(len(left) / len(fit.z), 1e-3) + 1e-12
        readout = left @ np.linalg.solve(covariance + ridge * np.eye(len(left)), toward)
        soft = _unit(toward)
        cluster, cut = _refined(fit, target, soft, left)
        variance = soft @ spread @ soft
        loud = _is_loud(soft, spread, len(left) - removed, LOUD_AGAIN if removed else LOUD)
        echoes_noise = variance**2 < LEAST_COHESION * np.sum((spread @ soft) ** 2)
        drowned = not loud and cluster @ spread @ cluster > DROWNED * variance
        if _has_valley(held, upper := _upper(fit, target, cluster, cut), cluster, cut):
            yield _judge(held, target, upper, cluster, cut, readout, two_clusters=True)
            gone = cluster
        elif echoes_noise or drowned:
            gone = cluster  # with no clusters to hold it, refinement has turned to the loudest noise
        else:
            cut = _cut(fit.along(soft), fit.classes == target)
            upper = _upper(fit, target, soft, cut)
            stands_out = loud and (_is_loudest(soft, spread) or _is_lopsided(held, upper, soft))
            yield (candidate := _judge(held, target, upper, soft, cut, readout, two_clusters=False, loud=stands_out))
            if candidate.flaw:
                return
            gone = _unit(covariance @ soft)  # what moves with the score within a class
        left = left - np.outer(gone, gone)


def _cut(scores: np.ndarray, member: np.ndarray) -> float:
    """Midway between the classes, and then between the sides that this makes, with the classes weighted equally."""
    weights, side, cut = np.where(member, 1 / member.sum(), 1 / (~member).sum()), member, 0.0
    for _ in range(5):
        totals = np.bincount(side, weights, 2)
        if totals.all():
            cut = float(np.mean(np.bincount(side, weights * scores, 2) / totals))
            side = scores > cut
    return cut


def _refined(fit: Part, target: int, direction: np.ndarray, left: np.ndarray) -> tuple[np.ndarray, float]:
    """Turn a direction towards the difference between its two sides within a class, which sheds other features."""
    member, before = fit.classes == target, np.zeros_like(fit.classes, bool)
    for step in range(REFINEMENTS + 1):
        scores = fit.along(direction)
        side = scores > (cut := _cut(scores, member))
        turned = left @ (side.astype(fit.z.dtype) @ fit.within)
        if step == REFINEMENTS or np.array_equal(side, before) or not centred(1.0 * side, fit.classes).any():
            break
        direction, before = _unit(turned), side
    return direction, cut


def _upper(fit: Part, target: int, direction: np.ndarray, cut: float) -> np.ndarray:
    """Which classes belong on the target's side of a cut."""
    own = np.arange(len(fit.centres)) == target
    upper = own | (fit.centres @ direction > cut)
    return np.asarray(own if upper.all() else upper)


def _gap(scores: np.ndarray, side: np.ndarray, classes: np.ndarray) -> tuple[float, float]:
    """The distance between the two sides within a class, and its standard error."""
    varying, within = centred(1.0 * side, classes), centred(scores, classes)
    if not (size := varying @ varying):
        return np.nan, np.nan
    gap = varying @ within / size
    return gap, np.std(within - gap * varying) / np.sqrt(size)


def _has_valley(held: Part, upper: np.ndarray, direction: np.ndarray, cut: float) -> bool:
    """Whether the disagreeing rows gather at the other side's centre. One cluster's tail thins out from the cut."""
    scores = held.along(direction) - cut
    beyond = np.where(upper[held.classes], -scores, scores) / _gap(scores, scores > 0, held.classes)[0]
    near, far = np.sum((beyond > 0) & (beyond <= 1 / 4)), np.sum((beyond > 3 / 8) & (beyond <= 5 / 8))
    return bool(far - near > 2.5 * np.sqrt(far + near))


def _is_loud(direction: np.ndarray, covariance: np.ndarray, rank: int, deviations: float) -> bool:
    """Whether a class varies along a direction by this many standard deviations more than along a random one."""
    mean = np.trace(covariance) / rank
    variance = 2 * max(np.sum(covariance**2) / rank - mean**2, 0) / (rank + 2)
    return bool(direction @ covariance @ direction > mean + deviations * np.sqrt(variance))


def _is_loudest(direction: np.ndarray, covariance: np.ndarray) -> bool:
    """Whether no direction across this one varies as much. A layer that stretches one feature stretches noise too."""
    across = np.eye(len(direction)) - np.outer(direction, direction)
    return bool(direction @ covariance @ direction > np.linalg.eigvalsh(across @ covariance @ across)[-1])


def _is_lopsided(held: Part, upper: np.ndarray, direction: np.ndarray) -> bool:
    """Whether a class has a longer tail towards the other side than away from it, as a hidden second cluster gives."""
    within = centred(held.along(direction), held.classes)
    astray = np.where(upper[held.classes], -within, within) / (within.std() or 1)
    error = np.std(astray**3 - 3 * astray) / np.sqrt(len(astray))
    return bool(np.mean(astray**3) - critical(np.inf) * error > LEAST_SKEW)


def _judge(
    held: Part,
    target: int,
    upper: np.ndarray,
    direction: np.ndarray,
    cut: float,
    readout: np.ndarray,
    two_clusters: bool,
    loud: bool = True,
) -> Candidate:
    scores, member, z = held.along(direction) - cut, upper[held.classes], critical(np.inf)
    side, rest = scores > 0, _beyond(held.along(readout), scores, held.classes)
    disagree = side != member
    gap, error = _gap(scores, side, held.classes)
    size = 4 / (1 / member.sum() + 1 / (~member).sum())
    predictivity = wilson((side[member].mean() + (~side[~member]).mean()) / 2, size, z)
    evidence = _evidence(rest, member, disagree)
    searches = len(upper) if len(upper) > 2 else 1  # each is another chance of a false alarm
    remains = _evidence(rest, member, disagree, 1 - (1 - CONFIDENCE) / searches).low > 0.5
    flaw = None
    if not predictivity.low > LEAST_PREDICTIVITY:
        flaw = "it predicts the label too little"
    elif disagree.sum() < LEAST_DISAGREEING:
        flaw = "it disagrees with the label on too few rows to tell the two apart"
    elif not (remains and (two_clusters or evidence.mean > LEAST_EVIDENCE)):
        flaw = "too little other evidence for the label remains where it disagrees"
    elif not loud:
        flaw = "it varies within a class no more than noise does"
    availability = Interval(gap / 2, (gap - z * error) / 2, (gap + z * error) / 2)
    pull = float(scores[member].mean() - scores[~member].mean()) / 2
    return Candidate(target, upper, direction, cut, pull, availability, predictivity, evidence, two_clusters, flaw)


def _beyond(full: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """What a full readout knows beyond a score. A curve is taken out, since a layer may bend a single feature."""
    knots = np.quantile(scores, np.arange(BENDS + 1) / (BENDS + 1))
    hinges = np.maximum(scores[:, None] - knots, 0)
    within = np.column_stack([centred(hinge, classes) for hinge in hinges.T])
    rest = full - hinges @ np.linalg.lstsq(within, full, ROUNDING)[0]
    return np.asarray(rest * (rest.std() >= ROUNDING * full.std()))


def _evidence(scores: np.ndarray, member: np.ndarray, disagree: np.ndarray, level: float = CONFIDENCE) -> Interval:
    """The chance that a disagreeing row outscores a row of the other label, towards its own: an AUROC."""
    own, rows = np.where(member, scores, -scores), int(disagree.sum())
    if not rows:
        return Interval()
    wins = np.empty(len(scores))
    for label in (member, ~member):
        mine, others = own[label], np.sort(-own[~label])
        wins[label] = (np.searchsorted(others, mine) + np.searchsorted(others, mine, "right")) / 2 / len(others)
    value = float(wins[disagree].mean())
    variance = (wins[disagree].var() + 0.25 / rows) / rows + wins.var() * (1 / member.sum() + 1 / (~member).sum()) / 2
    size = value * (1 - value) / variance if 0 < value < 1 else rows
    return wilson(value, size, critical(np.inf, level))
