"""An MLP's tangent kernel, averaged over its initialisations and changed by what it has learned.

There are no weights here, only a few sums over them. The forecast chapter gives the equations.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shortcut.tasks.vectors import Vectors

MEAN_SQUARED_SLOPE = {"linear": 1.0, "relu": 0.5, "tanh": 1.0}  # near zero input
SIGNS = np.array([1.0, -1.0])[:, None, None]


@dataclass(frozen=True)
class Constants:
    """What the theory leaves open. The defaults change nothing about the kernel at initialisation."""

    speed: float = 1  # factor on the whole kernel
    growth: float = 0  # how fast a hidden layer's backward gain rises with S
    alignment: float = 0  # how fast the learned function enters each layer's covariance
    bias_spread: float = 0  # variance of the learned biases, relative to the learned function's
    bias_rate: float = 1  # weight of the biases' gradients in the kernel
    input_gain: float = 1  # factor on the variance of the first layer's weights
    straight: float = 0  # weight of the linear kernel that a ReLU network's growth adds
    drag: float = 0  # how much the batches' noise slows the flow


@dataclass(frozen=True)
class MeanKernel:
    """That of an MLP from Glorot weights and zero biases, on a task with a linear embedding."""

    task: Vectors
    depth: int
    width: int
    activation: str
    constants: Constants = Constants()

    def gain(self, grown: Any) -> Any:
        """The factor by which each hidden layer passes more of the gradient than it did at first."""
        return 1 + self.constants.growth * (1 if self.activation == "relu" else np.sqrt(self.depth)) * grown

    def kernel(
        self, x: np.ndarray, weights: np.ndarray, f: np.ndarray, grown: float = 0, entry: Any = 0, time: float = 0
    ) -> np.ndarray:
        """The kernel of each row of x with the first len(weights) rows, and with their negatives.

        By this `time`, the readout's squared norm has risen by `grown` (S), and the first layer's WᵀW (M) by `entry`.
        """
        c, n, columns = self.constants, self.width, len(weights)
        slope, gain = MEAN_SQUARED_SLOPE[self.activation], self.gain(grown)
        # Grown ReLU weights outweigh their bias terms, and without those a layer's odd kernel is linear.
        readout = 2 * n / (n + 1) + (0 if self.activation == "relu" else grown)
        straight = c.straight * np.sqrt(grown * np.sqrt(self.depth)) * (slope * gain) ** (self.depth - 1)

        first = c.input_gain * x @ (2 / (self.task.dimension + n) * np.eye(2) + entry / n)
        products, offset = SIGNS * (x @ x[:columns].T), c.bias_spread * (weights @ f[:columns] ** 2)
        aligned = c.alignment * self.task.core.amplification * time * self.depth * np.sqrt(n)
        added, added_own = aligned * SIGNS * np.outer(f, f[:columns]) + offset, aligned * f**2 + offset
        cross, own, tangent = SIGNS * (first @ x[:columns].T), (first * x).sum(axis=1), products + c.bias_rate
        for above in reversed(range(self.depth)):
            # A layer's inputs u and the gradient g that reaches them have g·u = f, so u has f / |g| along g.
            share = 1 / (n * readout * slope * (slope * gain) ** above)
            cross, own, slopes = _through(self.activation, cross + share * added, own + share * added_own)
            tangent = tangent * slopes * (gain if above else readout) + n * cross + c.bias_rate
        return tangent + straight * products


def _through(activation: str, cross: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | float]:
    """For Gaussian u, v with these covariances and variances: E[φ(u) φ(v)], E[φ(u)²] and E[φ′(u) φ′(v)]."""
    if activation == "linear":
        return cross, own, 1.0
    # erf(√π u / 2) stands in for tanh: it has the same slope and limits, and closed forms.
    spread = np.sqrt(own if activation == "relu" else own + 2 / np.pi)
    scale = np.outer(spread, spread[: cross.shape[-1]])
    cosine = np.clip(cross / scale, -1, 1)
    sine = np.sqrt(1 - cosine**2)
    if activation == "relu":
        active = np.arccos(-cosine) / (2 * np.pi)
        return scale * (sine / (2 * np.pi) + active * cosine), own / 2, active
    return 2 / np.pi * np.arcsin(cosine), 2 / np.pi * np.arcsin(own / spread**2), 2 / np.pi / (scale * sine)
