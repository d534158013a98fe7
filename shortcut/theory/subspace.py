"""Features as vectors under the inner product E[f(X) g(X)] (Xu & Zheng).

There are two equally likely classes over finitely many outcomes. `p_pos` holds P(x | +1) for each outcome x, and
`p_neg` holds P(x | −1). Features are always centred first.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shortcut import checks
from shortcut.theory.kernels import gram


def _probabilities(name: str, values: ArrayLike) -> NDArray:
    p = checks.array(name, values)
    if p.ndim != 1 or (p < 0).any():
        raise ValueError(f"{name} must hold one probability for each outcome, and none may be negative")
    if abs(p.sum() - 1) > 1e-6:  # lets through what was kept in single precision
        raise ValueError(f"{name} must sum to 1, not {p.sum():.8g}")
    return p / p.sum()


def probabilities(p_pos: ArrayLike, p_neg: ArrayLike) -> NDArray:
    """Check the two classes, and return them as two rows. The mean of the rows is P(x)."""
    if np.size(p_pos) != np.size(p_neg):
        raise ValueError(f"p_pos has {np.size(p_pos)} outcomes and p_neg has {np.size(p_neg)}")
    return np.stack([_probabilities("p_pos", p_pos), _probabilities("p_neg", p_neg)])


def feature_table(features: ArrayLike, outcomes: int) -> NDArray:
    """Require features with a row for each outcome. A single feature may be flat."""
    table = checks.array("features", features)
    if table.ndim not in (1, 2) or len(table) != outcomes or not table.size:
        raise ValueError(f"features must have a row for each of {outcomes} outcomes; their shape is {table.shape}")
    return table.reshape(outcomes, -1)


def class_probabilities(labels: ArrayLike) -> tuple[NDArray, NDArray]:
    """Return `p_pos` and `p_neg` for a sample, in which each example is an outcome. The classes get equal weight.

    Args:
        labels: each example's class, as ±1, 0/1 or booleans.

    Example:
        >>> import shortcut as sc
        >>> [p.tolist() for p in sc.theory.class_probabilities([1, 0, 0])]
        [[1.0, 0.0, 0.0], [0.0, 0.5, 0.5]]
    """
    positive = checks.labels("labels", labels, np.size(labels)) > 0
    if positive.all() or not positive.any():
        raise ValueError("labels hold one class only")
    return positive / positive.sum(), ~positive / (~positive).sum()


class MaximalCorrelation(NamedTuple):
    """The correlation ϱ, and the function f* at each outcome."""

    correlation: float
    function: NDArray


def maximal_correlation(p_pos: ArrayLike, p_neg: ArrayLike) -> MaximalCorrelation:
    """Return the `function` f* of mean 0 and variance 1 that correlates most with the label, and its `correlation` ϱ.

    It is f*(x) = E[Y | x] / ϱ. It is 0 at an impossible outcome, and everywhere if the classes are alike.

    Args:
        p_pos: each outcome's probability in the positive class.
        p_neg: each outcome's probability in the negative class.

    Example:
        >>> import shortcut as sc
        >>> best = sc.theory.maximal_correlation([0.8, 0.2], [0.2, 0.8])
        >>> round(best.correlation, 6), best.function.round(6).tolist()
        (0.6, [1.0, -1.0])
    """
    positive, negative = probabilities(p_pos, p_neg)
    total = positive + negative
    expected = (positive - negative) / np.where(total > 0, total, 1)
    correlation = float(np.sqrt(total / 2 @ expected**2))
    return MaximalCorrelation(min(correlation, 1.0), expected / (correlation or 1))


def whiten(features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike) -> NDArray:
    """Return an orthonormal basis of the features' span, in columns. Dependent and constant features add no column.

    Args:
        features: a row for each outcome, and a column for each feature.
        p_pos: each outcome's probability in the positive class.
        p_neg: each outcome's probability in the negative class.

    Example:
        >>> import shortcut as sc
        >>> sc.theory.whiten([[0, 0], [1, 2], [3, 6]], [0.6, 0.3, 0.1], [0.1, 0.3, 0.6]).shape
        (3, 1)
    """
    p = probabilities(p_pos, p_neg).mean(axis=0)
    table = feature_table(features, len(p))
    centred = table - p @ table
    spread = np.sqrt(p @ centred**2)
    size = np.sqrt(p @ table**2)
    varies = spread > 1e-13 * size
    standard = centred[:, varies] / spread[varies]
    _, lengths, directions = np.linalg.svd(np.sqrt(p)[:, None] * standard, full_matrices=False)
    # Centring a feature that is far from zero costs digits, and what is left of them is no new direction.
    kept = lengths > np.max(1e-14 * size[varies] / spread[varies], initial=1e-10)
    return standard @ directions[kept].T / lengths[kept]


def projection(function: ArrayLike, features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike) -> NDArray:
    """Return the function in the features' span that is nearest to a given one: Σ E[f φ] φ over a basis φ.

    Args:
        function: the value of f at each outcome.
        features: a row for each outcome, and a column for each feature.
        p_pos: each outcome's probability in the positive class.
        p_neg: each outcome's probability in the negative class.

    Example:
        >>> import shortcut as sc
        >>> sc.theory.projection([3, 1], [0, 1], [0.8, 0.2], [0.2, 0.8]).round(6).tolist()
        [1.0, -1.0]
    """
    p = probabilities(p_pos, p_neg).mean(axis=0)
    f = checks.array("function", function)
    if f.shape != p.shape:
        raise ValueError(f"function must have a value for each of {len(p)} outcomes")
    basis = whiten(features, p_pos, p_neg)
    return basis @ (p * f @ basis)


def projection_kernel(features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike) -> NDArray:
    """Return the kernel Σ φ(x) φ(x') of an orthonormal basis of the features. Its integral operator is `projection`.

    Args:
        features: a row for each outcome, and a column for each feature.
        p_pos: each outcome's probability in the positive class.
        p_neg: each outcome's probability in the negative class.

    Example:
        >>> import shortcut as sc
        >>> sc.theory.projection_kernel([0, 1], [0.8, 0.2], [0.2, 0.8]).round(6).tolist()
        [[1.0, -1.0], [-1.0, 1.0]]
    """
    basis = whiten(features, p_pos, p_neg)
    return gram("linear", basis if basis.size else np.zeros((len(basis), 1)))


def subspace_quality(features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike) -> float:
    """Return ‖f̂‖, the length of the projection of f* on the features' span: 1 if it holds f*, and 0 if it is useless.

    Args:
        features: a row for each outcome, and a column for each feature.
        p_pos: each outcome's probability in the positive class.
        p_neg: each outcome's probability in the negative class.

    Example:
        >>> import shortcut as sc
        >>> round(sc.theory.subspace_quality([0, 1, 3], [0.6, 0.3, 0.1], [0.1, 0.3, 0.6]), 3)
        0.984
    """
    p = probabilities(p_pos, p_neg).mean(axis=0)
    best = maximal_correlation(p_pos, p_neg).function
    return min(float(np.linalg.norm(p * best @ whiten(features, p_pos, p_neg))), 1.0)
