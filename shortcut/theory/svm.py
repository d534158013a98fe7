"""The SVM with loss E[(1 − Y (w·f + b))⁺] + (λ/2) ‖w‖², in closed form where λ is large (Xu & Zheng).

While every example lies within the margin, the hinge is linear, and the loss is 1 − w·u + (λ/2) ‖w‖² with u = E[f Y].
That is the *soft regime*. There the optimum is w* = u / λ, and its loss is 1 − ‖u‖² / 2λ.
"""

from typing import NamedTuple

from numpy.typing import ArrayLike, NDArray

from shortcut import checks
from shortcut.theory.subspace import feature_table, probabilities


class SoftSVM(NamedTuple):
    """The optimum. Any offset between the two `offsets` attains it, and `threshold` is where the regime starts."""

    weights: NDArray
    loss: float
    offsets: tuple[float, float]
    threshold: float


def _extremes(features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike) -> tuple[NDArray, float, float]:
    """Return u, the greatest u·f that the positive class can have, and the least that the negative class can."""
    positive, negative = probabilities(p_pos, p_neg)
    table = feature_table(features, len(positive))
    centred = table - (positive + negative) / 2 @ table
    u = (positive - negative) / 2 @ centred
    along = table @ u
    return u, float(along[positive > 0].max()), float(along[negative > 0].min())


def soft_threshold(features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike) -> float:
    """Return the least penalty λ at which every example can lie within the SVM's margin. The soft regime starts there.

    Args:
        features: a row for each outcome, and a column for each feature.
        p_pos: each outcome's probability in the positive class.
        p_neg: each outcome's probability in the negative class.

    Example:
        >>> import shortcut as sc
        >>> round(sc.theory.soft_threshold([1, -1], [0.8, 0.2], [0.2, 0.8]), 6)
        0.6
    """
    _, highest, lowest = _extremes(features, p_pos, p_neg)
    return max(highest - lowest, 0) / 2


def soft_svm(features: ArrayLike, p_pos: ArrayLike, p_neg: ArrayLike, penalty: float) -> SoftSVM:
    """Solve the SVM in its soft regime, where w* = E[f Y] / λ.

    The result has the `weights`, the `loss`, the range of optimal `offsets`, and the regime's `threshold`.

    Args:
        features: a row for each outcome, and a column for each feature.
        p_pos: each outcome's probability in the positive class.
        p_neg: each outcome's probability in the negative class.
        penalty: λ, the factor on ½ ‖w‖² in the loss. One below `soft_threshold` raises ValueError.

    Example:
        >>> import shortcut as sc
        >>> svm = sc.theory.soft_svm([1, -1], [0.8, 0.2], [0.2, 0.8], penalty=2)
        >>> svm.weights.round(6).tolist(), round(svm.loss, 6)
        ([0.3], 0.91)
    """
    checks.number("penalty", penalty, 0)
    threshold = soft_threshold(features, p_pos, p_neg)
    if penalty < threshold * (1 - 1e-11):
        raise ValueError(
            f"penalty {float(penalty):.12g} is below the soft regime, which starts at the threshold {threshold:.12g}. "
            "The closed form does not hold there."
        )
    u, highest, lowest = _extremes(features, p_pos, p_neg)
    offsets = (-1 - lowest / penalty, 1 - highest / penalty)
    return SoftSVM(u / float(penalty), float(1 - u @ u / (2 * penalty)), offsets, threshold)
