"""The SVM solved numerically at any penalty, by two routes that share nothing with the closed form."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.svm import SVC

from shortcut import checks
from shortcut.theory.tables import feature_table, probabilities

MAX_DIRECT_OUTCOMES = 100


class Solution(NamedTuple):
    """Weights and an offset, with the loss that they attain."""

    weights: np.ndarray
    offset: float
    loss: float


def _examples(features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike) -> tuple[np.ndarray, ...]:
    """Each possible pair of outcome and label, and its probability."""
    positive, negative = probabilities(p_pos, p_neg)
    table, mass = feature_table(features, len(positive)), np.concatenate([positive, negative]) / 2
    return np.vstack([table, table])[mass > 0], np.repeat([1, -1], len(table))[mass > 0], mass[mass > 0]


def svm_loss(
    weights: np.ndarray, offset: float, features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike, penalty: float
) -> float:
    """E[(1 − Y (w·f + b))⁺] + (λ/2) ‖w‖²."""
    x, y, mass = _examples(features, p_pos, p_neg)
    return float(mass @ np.maximum(1 - y * (x @ weights + offset), 0) + penalty / 2 * weights @ weights)


def by_svc(features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike, penalty: float) -> Solution:
    """With scikit-learn's SVC, which solves the dual problem."""
    x, y, mass = _examples(features, p_pos, p_neg)
    model = SVC(kernel="linear", C=1 / checks.number("penalty", penalty, 0), tol=1e-9).fit(x, y, sample_weight=mass)
    weights, offset = model.coef_[0], float(model.intercept_[0])
    return Solution(weights, offset, svm_loss(weights, offset, features, p_pos, p_neg, penalty))


def by_minimisation(features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike, penalty: float) -> Solution:
    """By minimising the loss itself, with a slack variable for each hinge."""
    x, y, mass = _examples(features, p_pos, p_neg)
    checks.whole("The number of outcomes", np.size(p_pos), 1, MAX_DIRECT_OUTCOMES)
    d = x.shape[1]
    margins = np.hstack([y[:, None] * x, y[:, None], np.eye(len(x))])  # of (w, b, slacks)
    curvature = np.concatenate([np.full(d, checks.number("penalty", penalty, 0)), np.zeros(len(x) + 1)])
    slope = np.concatenate([np.zeros(d + 1), mass])
    found = minimize(
        lambda v: (curvature @ v**2 / 2 + slope @ v, curvature * v + slope),
        np.concatenate([np.zeros(d + 1), np.ones(len(x))]),
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * (d + 1) + [(0, None)] * len(x),
        constraints={"type": "ineq", "fun": lambda v: margins @ v - 1, "jac": lambda v: margins},
        options={"ftol": 1e-15, "maxiter": 1000},
    ).x
    return Solution(found[:d], float(found[d]), svm_loss(found[:d], found[d], features, p_pos, p_neg, penalty))
