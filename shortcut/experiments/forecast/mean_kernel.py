"""An MLP's tangent kernel, averaged over its initialisations and changed by what it has learned.

There are no weights here, only two sums over them: S, by which the readout's squared norm has risen, and M, by which
the first layer's WᵀW has. The forecast chapter gives the equations.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shortcut.learners.mlp import MLP
from shortcut.tasks.vectors import Vectors

SIGNS = np.reshape([1, -1], (2, 1, 1))  # a leading axis, for the inputs and their negatives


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
    """The mean kernel of an MLP that starts from Glorot weights and zero biases, on a task with a linear embedding."""

    task: Vectors
    model: MLP
    constants: Constants = Constants()

    def gain(self, s: Any) -> Any:
        """Return the factor by which each hidden layer passes more of the gradient than it did at first."""
        by_depth = 1 if self.model.activation == "relu" else np.sqrt(self.model.depth)
        return 1 + self.constants.growth * by_depth * s

    def kernel(self, x: NDArray, weights: NDArray, f: NDArray, s: float = 0, m: Any = 0, time: float = 0) -> NDArray:
        """Return two matrices: the kernel of each input with the population's inputs, and with their negatives.

        Args:
            x: the inputs. The first rows are the population.
            weights: the probabilities of those first rows.
            f: the network's output at each input.
            s: the sum S.
            m: the 2 × 2 sum M.
            time: how long the flow has run.
        """
        c = self.constants
        n = self.model.width
        depth = self.model.depth
        is_relu = self.model.activation == "relu"
        size = len(weights)
        slope = 0.5 if is_relu else 1  # the activation's mean squared slope near zero
        gain = self.gain(s)
        # Grown ReLU weights outweigh their bias terms, and without those a layer's odd kernel is linear.
        readout = 2 * n / (n + 1) + (0 if is_relu else s)
        straight = c.straight * np.sqrt(s * np.sqrt(depth)) * (slope * gain) ** (depth - 1)

        # What has been learned adds this much to the covariance and the variance of a layer's inputs.
        offset = c.bias_spread * weights @ f[:size] ** 2
        aligned = c.alignment * self.task.core.amplification * time * depth * np.sqrt(n)
        added_covariance = aligned * SIGNS * np.outer(f, f[:size]) + offset
        added_variance = aligned * f**2 + offset

        first = c.input_gain * x @ (2 / (self.task.dimension + n) * np.eye(2) + m / n)
        covariance = SIGNS * (first @ x[:size].T)
        variance = np.vecdot(first, x)
        linear = SIGNS * (x @ x[:size].T)
        tangent = linear + c.bias_rate
        for above in reversed(range(depth)):
            # A layer's inputs u and the gradient g that reaches them have g·u = f, so u has f / |g| along g.
            share = 1 / (n * readout * slope * (slope * gain) ** above)
            covariance, variance, slopes = self._activate(
                covariance + share * added_covariance,
                variance + share * added_variance,
            )
            tangent = tangent * slopes * (gain if above else readout) + n * covariance + c.bias_rate
        return tangent + straight * linear

    def _activate(self, covariance: NDArray, variance: NDArray) -> tuple:
        """Return E[φ(u) φ(v)], E[φ(u)²] and E[φ′(u) φ′(v)] for the activation φ and Gaussian u and v."""
        if self.model.activation == "linear":
            return covariance, variance, 1
        is_relu = self.model.activation == "relu"
        # erf(√π u / 2) stands in for tanh: it has the same slope and limits, and closed forms.
        spread = np.sqrt(variance if is_relu else variance + 2 / np.pi)
        scale = np.outer(spread, spread[: covariance.shape[-1]])
        cosine = np.clip(covariance / scale, -1, 1)
        sine = np.sqrt(1 - cosine**2)
        if is_relu:
            active = np.arccos(-cosine) / (2 * np.pi)
            return scale * (sine / (2 * np.pi) + active * cosine), variance / 2, active
        return 2 / np.pi * np.arcsin(cosine), 2 / np.pi * np.arcsin(variance / spread**2), 2 / np.pi / (scale * sine)
