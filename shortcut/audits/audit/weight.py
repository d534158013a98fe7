"""The weight that a model's score gives an attribute, as a multiple of the Bayes-optimal weight.

Say the score is s = e + w(a), where the evidence e is independent of the attribute a given the label. Weight the
rows so that a says nothing of the label. Then the label's log odds are β (s − w(a)) plus a constant, so a logistic
regression on s and a gives the model's weight in log odds, whatever the score's scale or the test set's mix.
The Bayes-optimal weight is the attribute's log odds in training. `scales` finds the scale on which s is such a sum.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from shortcut.audits.audit import scales
from shortcut.audits.audit.scales import Weights
from shortcut.audits.statistics.groups import Distribution, Groups
from shortcut.audits.statistics.intervals import LEAST_ROWS, critical
from shortcut.measures import CONFIDENCE, Interval

STEPS = 60
LEAST_OVERLAP = 10  # rows on the wrong side of the fit, in expectation
MOST_LOST = 0.9  # of a group's scores, to clipping


class Withheld(Exception):
    """Why there is no ratio."""


@dataclass(frozen=True)
class Ratio:
    """`weight` over `optimal`, and the variance of weight − r × optimal as a polynomial in r."""

    weight: float
    optimal: float
    variance: tuple[float, float, float]
    freedom: float

    def estimate(self, level: float = CONFIDENCE) -> Interval:
        """Fieller's interval, which allows for the training counts' own error. It may be unbounded."""
        square = np.array([self.optimal**2, -2 * self.weight * self.optimal, self.weight**2])
        a, b, c = square - critical(self.freedom, level) ** 2 * np.array(self.variance)
        if a <= 0:
            return Interval(self.weight / self.optimal, -np.inf, np.inf)
        half = np.sqrt(max(b**2 - 4 * a * c, 0))
        return Interval(self.weight / self.optimal, (-b - half) / (2 * a), (-b + half) / (2 * a))


def _fit(s: np.ndarray, y: np.ndarray, a: np.ndarray, w: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    """Newton's method for an intercept for each value, then one slope. Also the Hessian and the fitted chances."""
    theta, sign = np.zeros(size + 1), 2.0 * y - 1
    loss, margin = np.log(2) * w.sum(), np.zeros(len(s))
    for _ in range(STEPS):
        p = expit(margin)
        error, curve = w * (y - p), w * p * (1 - p)
        hessian = np.diag(np.append(np.bincount(a, curve, size), curve @ s**2))
        hessian[-1, :-1] = hessian[:-1, -1] = np.bincount(a, curve * s, size)
        gradient = np.append(np.bincount(a, error, size), error @ s)
        step = np.linalg.lstsq(hessian, gradient, rcond=1e-13)[0]
        if step @ gradient < 1e-13:
            break
        direction = step[a] + step[-1] * s
        for length in 0.5 ** np.arange(30):
            if (trial := -w @ log_expit(sign * (margin + length * direction))) <= loss:
                break
        theta, margin, loss = theta + length * step, margin + length * direction, trial
    return theta, hessian, p


def _usable(judged: Groups, units: np.ndarray, training: Distribution) -> np.ndarray:
    """The values that have both classes, in training and in the judged rows."""
    if training.predicts and not training.counts.all(axis=0).any():
        raise Withheld("the attribute gives the label without fail in training, so its optimal weight is infinite")
    if not training.predicts and training.units.min() < LEAST_ROWS:
        raise Withheld("there are too few rows, or clusters, in training")
    if not training.predicts:
        raise Withheld("the attribute predicts nothing in training beyond chance, so its optimal weight may be zero")
    trained = (training.counts > 0).all(axis=0)
    if trained.sum() < 2:
        raise Withheld("a group is empty in training, so the attribute's optimal weight is infinite")
    usable = trained & (units.reshape(judged.shape) >= LEAST_ROWS).all(axis=0)
    if usable.sum() < 2:
        unit = "rows" if judged.clusters is None else "clusters"
        raise Withheld(f"there are too few rows: each group needs {LEAST_ROWS} judged {unit}")
    return np.flatnonzero(usable)


def _without_strays(scores: np.ndarray, notes: list[str]) -> np.ndarray:
    """NaN for any score so far from the rest that it alone would set their scale, as −9999 would."""
    finite = np.sort(scores[np.isfinite(scores)])
    low, high = finite[[len(finite) // 100, -1 - len(finite) // 100]] if len(finite) else (0, 0)
    far = np.isfinite(scores) & (np.abs(scores - (low + high) / 2) > 10 * (high - low)) & (high > low)
    if far.any():
        notes.append(
            f"The weight ratio leaves out scores far from all others, such as {scores[far][0]:g}: {far.sum():,}."
        )
    return np.where(far, np.nan, scores)


def _by_regression(logits: np.ndarray, rows: Groups, mass: np.ndarray) -> Weights:
    # A score that is clipped or certain has lost its logit. Choosing rows by their score biases no regression on it.
    size, finite = rows.shape[1], np.isfinite(logits)
    w = (mass / rows.counts).ravel()[rows.codes] * finite
    s = np.where(finite, logits, 0)
    if not (np.bincount(rows.codes, finite, 2 * size) > 0).all() or np.ptp(s[finite]) == 0:
        raise Withheld("the score is constant, or exactly 0 or 1 throughout a group, so it shows no weights")
    s = s / np.abs(s).max()
    s = (s - s[finite].mean()) / s[finite].std()
    theta, hessian, p = _fit(s, rows.label, rows.value, w, size)
    if np.sum(np.abs(rows.label - p)[finite]) < LEAST_OVERLAP:
        raise Withheld("the score all but separates the classes, so too few rows show its scale")
    inverse = np.linalg.pinv(hessian, rcond=1e-12)

    def variance(contrast: np.ndarray) -> float:
        v = inverse @ contrast
        influence = (rows.label - p) * (v[rows.value] + v[-1] * s) * finite
        return rows.means(influence).variance(np.tile(mass, 2))

    if not abs(theta[-1]) > 3 * np.sqrt(variance(np.eye(size + 1)[-1])) + 1e-9:
        raise Withheld("beyond the attribute, the score says nothing clear of the label, so its weights have no scale")
    return Weights(-theta[:-1], lambda contrast: variance(np.append(contrast, 0)))


def _weights(scores: np.ndarray, rows: Groups, mass: np.ndarray, notes: list[str]) -> Weights:
    """The model's weight on each value, on the score's own scale unless the rows show another to be the right one."""
    if 2 < (steps := len(np.unique(scores[np.isfinite(scores)]))) <= scales.COARSE:
        raise Withheld(f"the score is rounded or saturated to {steps} values, which are too few to show its weights")
    marked = scales.unclipped(scores)
    lost = np.bincount(rows.codes, np.isinf(marked), rows.counts.size) / rows.counts.ravel()
    if lost.max() > MOST_LOST or lost.mean() > 0.5:
        raise Withheld(
            f"the score is clipped or saturated (exactly 0 or 1, or at a limit) in {np.isinf(marked).mean():.0%} of "
            f"the rows and {lost.max():.0%} of one group, which hides its weights; give the logits as they were"
        )
    if clipped := int(np.sum(np.isinf(marked) & np.isfinite(scores))):
        notes.append(f"The weight ratio leaves out scores that are clipped: {clipped:,}.")
    bent = scales.misfit(marked, rows)
    if bent.beyond_chance > scales.TOLERATED:
        for name, undone in scales.known_forms(marked):
            if scales.misfit(undone, rows).mends(bent):
                notes.append(f"The weight ratio takes the score as {name}, since only then do its parts add.")
                return _by_regression(_without_strays(undone, notes), rows, mass)
        fit = scales.by_ranks(scores, rows)
        if fit and scales.misfit(np.where(np.isinf(marked), marked, fit[1]), rows).mends(bent):
            notes.append(
                "The score's parts do not add on its own scale. So the weight ratio uses only the scores' order, and "
                "assumes that the other evidence is Gaussian."
            )
            return fit[0]
        if bent.beyond_chance > scales.GROSS:
            raise Withheld("the score is saturated or bent, and its parts add on no scale that these rows show")
    return _by_regression(_without_strays(marked, notes), rows, mass)


def weight_ratio(
    logits: np.ndarray, judged: Groups, training: Distribution, notes: list[str]
) -> tuple[Ratio, np.ndarray]:
    """The ratio for two classes, and the attribute's values that it rests on. Raises `Withheld`.

    With more than two values it is the slope of the model's weights against the optimal ones.
    """
    sizes = judged.means(judged.label)
    values = _usable(judged, sizes.units, training)
    size, kept = len(values), np.isin(judged.value, values)
    clusters = None if judged.clusters is None else judged.clusters[kept]
    rows = Groups(judged.label[kept], np.searchsorted(values, judged.value[kept]), (2, size), clusters)
    mass = 1 / np.sum(1 / rows.counts, axis=0)  # a value counts for as much as its smaller class can tell
    mass /= mass.sum()
    found, variance = _weights(logits[kept], rows, mass, notes)
    shares, frequency = training.shares[:, values], training.counts[:, values].sum(axis=0)
    frequency = frequency / frequency.sum()
    weights, optimal = (x - frequency @ x for x in (found, np.log(shares[1] / shares[0])))
    axis = frequency * optimal
    if axis @ optimal < 1e-12:
        raise Withheld("the values with enough rows predict nothing in training, so their optimal weight is zero")

    def in_training(contrast: np.ndarray) -> float:
        table = np.zeros(training.counts.shape)
        table[:, values] = [[-1], [1]] * contrast / shares
        return training.variance(table)

    off_line = frequency * (weights - optimal * (axis @ weights) / (axis @ optimal))  # zero with two values
    own, other, joint = (in_training(contrast) for contrast in (axis, off_line, axis + off_line))
    polynomial = (own, own + other - joint, other + variance(axis))
    freedom = min(sizes.freedom(np.outer([1, 1], np.bincount(values, mass, judged.shape[1])).ravel()), training.freedom)
    ratio = Ratio(float(axis @ weights), float(axis @ optimal), polynomial, freedom)
    if np.isinf(ratio.estimate().high):
        raise Withheld("the attribute predicts too little in training for its optimal weight to be told from zero")
    return ratio, values
