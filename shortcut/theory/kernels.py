"""Kernel matrices: the closed forms, and those of the random networks that approach them as they widen."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist

from shortcut import checks
from shortcut.tasks.randomness import stream
from shortcut.theory.profiles import KERNELS, THETA, active_share, arc_cosine, best_quadratic, profile

MAX_DEPTH = 256
MAX_ENTRIES = 25_000_000
MAX_WEIGHTS = 100_000_000

Kernel = str | Callable[[NDArray, NDArray], NDArray]


@cache
def numeric(expression: sp.Expr) -> Callable:
    """Turn an expression in θ into a function of arrays."""
    return sp.lambdify(THETA, expression, "numpy")


def rows(name: str, values: ArrayLike) -> NDArray:
    """Require a matrix with a row for each example."""
    matrix = checks.array(name, values)
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"{name} must have a row for each example; its shape is {matrix.shape}")
    return matrix


def _polar(x: NDArray) -> tuple[NDArray, NDArray]:
    """Split the rows into a column of lengths and their directions. A row of zeros stays zero."""
    length = np.linalg.norm(x, axis=1, keepdims=True)
    return length, x / np.where(length > 0, length, 1)


def gram(kernel: Kernel, x: ArrayLike, other: ArrayLike | None = None, depth: int = 1) -> NDArray:
    """Return the matrix of a kernel between two sets of inputs. It may have at most 25 million entries.

    Args:
        kernel: a name that `profile` takes; "polynomial" (cubic) or "rbf", with scikit-learn's defaults; or a
            function of two matrices.
        x: the inputs, one in each row.
        other: the inputs for the result's columns. By default they are `x` again.
        depth: the number of hidden ReLU layers, for "arccos" and "ntk".

    Example:
        >>> import shortcut as sc
        >>> sc.theory.gram("ntk", [[1, 0], [0, 1]]).round(3).tolist()
        [[2.0, 0.318], [0.318, 2.0]]
    """
    x = rows("x", x)
    other = x if other is None else rows("other", other)
    if x.shape[1] != other.shape[1]:
        raise ValueError(f"x has {x.shape[1]} columns and the other inputs have {other.shape[1]}")
    checks.whole("The number of entries in a kernel matrix", len(x) * len(other), 1, MAX_ENTRIES)
    is_relu = kernel in ("arccos", "ntk")
    if checks.whole("depth", depth, 1, MAX_DEPTH) > 1 and not is_relu:
        raise ValueError('Only the "arccos" and "ntk" kernels have a depth')
    if callable(kernel):
        return kernel(x, other)
    if checks.choice("kernel", kernel, [*KERNELS, "polynomial", "rbf"]) != "quadratic" and not is_relu:
        from sklearn.metrics import pairwise_kernels  # late, since it is slow to import

        return pairwise_kernels(x, other, kernel)
    length, direction = _polar(x)
    other_length, other_direction = _polar(other)
    # The arc cosine of a dot product would lose half the digits for nearly parallel inputs.
    angle = 2 * np.arctan2(cdist(direction, other_direction), cdist(direction, -other_direction))
    h = _deep_profile(kernel, angle, depth) if is_relu else numeric(profile(kernel))(angle)
    return length * other_length.T * h


def _deep_profile(kernel: str, angle: NDArray, depth: int) -> NDArray:
    """Pass an angle through ReLU layers, each of which maps cos θ to the arc-cosine profile h(θ).

    The tangent kernel follows by the chain rule: each layer multiplies it by dh/du, and adds its own h.
    """
    tangent = np.cos(angle)
    for _ in range(depth):
        covariance = numeric(arc_cosine())(angle)
        tangent = covariance + tangent * numeric(active_share())(angle)
        # The next angle is arccos h(θ). It is found from 1 − h(θ), in a form that keeps its digits as θ → 0.
        gap = 2 * np.sin(angle / 2) ** 2 - (np.sin(angle) - angle * np.cos(angle)) / np.pi
        angle = 2 * np.arcsin(np.sqrt(gap.clip(0) / 2))
    return tangent if kernel == "ntk" else covariance


def random_weights(inputs: int, width: int, depth: int, seed: int) -> list[NDArray]:
    """Draw standard normal weights, inputs × outputs, for each hidden layer and for one output."""
    hidden = [checks.whole("width", width, 1, 1_000_000)] * depth
    checks.whole("The number of weights", width * (inputs + sum(hidden[1:])), 1, MAX_WEIGHTS)
    rng = stream(seed, "wide network")
    return [rng.standard_normal(shape) for shape in pairwise([inputs, *hidden, 1])]


def network_kernel(kernel: str, x: ArrayLike, width: int, depth: int = 1, seed: int = 0) -> NDArray:
    """Return the kernel matrix of one random network with no biases. It approaches `gram` as the width grows.

    Args:
        kernel: "ntk" takes inner products of a ReLU network's gradients in all its weights. The others take inner
            products of the last hidden layer. Its units are linear for "linear" and ReLU for "arccos". For
            "quadratic" they apply a Hermite polynomial of the second degree to the input's direction.
        x: the inputs, one in each row.
        width: the number of units in a hidden layer.
        depth: the number of hidden layers, which must be 1 for "quadratic".
        seed: chooses the weights.

    Example:
        >>> import shortcut as sc
        >>> sc.theory.network_kernel("ntk", [[1, 0], [0, 1]], width=100_000).round(1).tolist()
        [[2.0, 0.3], [0.3, 2.0]]
    """
    x = rows("x", x)
    is_quadratic = checks.choice("kernel", kernel, KERNELS) == "quadratic"
    checks.whole("depth", depth, 1, 1 if is_quadratic else MAX_DEPTH)
    *hidden, readout = random_weights(x.shape[1], width, depth, seed)
    if is_quadratic:
        length, direction = _polar(x)
        t = direction @ hidden[0]
        units = length * (1 + np.sqrt(2) * t + (t**2 - 1) / np.sqrt(2))
        return float(best_quadratic().coefficient) * units @ units.T / width

    layers = []
    for weights in hidden:
        before = x @ weights
        slope = 1 if kernel == "linear" else np.sqrt(2) * (before > 0)
        layers.append((x, weights, slope))
        x = before * slope / np.sqrt(width)
    total = x @ x.T
    if kernel == "ntk":
        # A layer's gradient is the outer product of its input and of what backpropagation brings to it.
        gradient = readout.T
        for inputs, weights, slope in reversed(layers):
            gradient = gradient * slope / np.sqrt(width)
            total += (gradient @ gradient.T) * (inputs @ inputs.T)
            gradient = gradient @ weights.T
    return total
