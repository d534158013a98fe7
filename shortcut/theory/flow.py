"""Gradient flow under a tangent kernel that grows as its function is learned.

There are no weights here. The state is the expected output f on a grid of latents, and one number S, by which
the squared norm of each layer has grown. The forecast chapter gives the equations.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import erf

from shortcut.tasks.latents import PROBES_PER_SIDE, Latents
from shortcut.tasks.vectors import Vectors

MEAN_SQUARED_SLOPE = {"linear": 1.0, "relu": 0.5, "tanh": 1.0}  # near zero input
EDGE = 0.9  # the sharpness at which SGD's noise levels off; at 1 it would be infinite
MOST_STEPS = 300
SIGNS = np.array([1.0, -1.0])[:, None, None]


@dataclass(frozen=True)
class Constants:
    """What the theory leaves open. The defaults change nothing about the kernel at initialisation."""

    speed: float = 1  # factor on the whole kernel
    growth: float = 0  # a hidden layer's backward gain is 1 + growth × √depth × S²
    alignment: float = 0  # weight of the learned function in each layer's covariance
    bias_spread: float = 0  # variance of the learned biases, on the same scale
    bias_rate: float = 1  # weight of the biases' gradients in the kernel
    input_gain: float = 1  # factor on the variance of the first layer's weights


def population(latents: Latents) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An even grid over the half plane z_s > 0: its latents, their probabilities, and E[y | z].

    The task is odd in z and so is the expected output, so the other half adds nothing.
    """
    spacing = 0.62 * min(1, np.sqrt((1 - abs(latents.correlation)) / 0.4))
    steps = np.arange(spacing / 2, max(latents.means) + 4, spacing)
    z = np.stack(np.meshgrid(steps, np.r_[-steps, steps]), axis=-1).reshape(-1, 2)
    offsets = z - SIGNS * latents.means
    density = np.exp(-0.5 * (offsets @ np.linalg.inv(latents.covariance) * offsets).sum(axis=-1)).sum(axis=0)
    kept = density > 4e-3 * density.max()
    return z[kept], density[kept] / density[kept].sum(), np.tanh(z[kept] @ latents.bayes_weights())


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


@dataclass(frozen=True)
class Flow:
    """The flow for an MLP from Glorot weights and zero biases, on a task with a linear embedding."""

    task: Vectors
    depth: int
    width: int
    activation: str
    constants: Constants = Constants()

    def _gain(self, grown: Any) -> Any:
        return 1 + self.constants.growth * np.sqrt(self.depth) * grown**2

    def kernel(self, x: np.ndarray, weights: np.ndarray, f: np.ndarray, grown: float = 0) -> np.ndarray:
        """The tangent kernel of each row of x with the first len(weights) rows, and with their negatives."""
        c, n, columns = self.constants, self.width, len(weights)
        # Grown ReLU weights outweigh their bias terms, and without those a layer's odd kernel is linear.
        straight = grown if self.activation == "relu" else 0
        gain, readout = self._gain(grown), 2 * n / (n + 1) + grown - straight
        slope, first = MEAN_SQUARED_SLOPE[self.activation], c.input_gain * 2 / (self.task.dimension + n)
        products, offset = SIGNS * (x @ x[:columns].T), c.bias_spread * (weights @ f[:columns] ** 2)
        learned = c.alignment * SIGNS * np.outer(f, f[:columns]) + offset
        cross, own, tangent = first * products, first * (x**2).sum(axis=1), products + c.bias_rate
        for above in reversed(range(self.depth)):
            # A layer's inputs u and the gradient g that reaches them have g·u = f, so u has f / |g| along g.
            share = 1 / (n * readout * slope * (slope * gain) ** above)
            cross, own = cross + share * learned, own + share * (c.alignment * f**2 + offset)
            cross, own, slopes = _through(self.activation, cross, own)
            tangent = tangent * slopes * (gain if above else readout) + n * cross + c.bias_rate
        return tangent + straight * (slope * gain) ** (self.depth - 1) * products

    def reliance(self, learning_rate: float, steps: int, batch_size: int, grows: bool = True) -> float:
        """The mean over seeds after so many steps of SGD. Without `grows`, the kernel stays as it began."""
        task, c, side = self.task, self.constants, PROBES_PER_SIDE // 2
        z, weights, target = population(task.latents)
        # Reliance counts only probes whose features disagree. Every other one is followed; the rest are interpolated.
        probes = task.latents.probe_grid().reshape(PROBES_PER_SIDE, -1, 2)[side::2, :side:2].reshape(-1, 2)
        x = np.concatenate([z, probes]) * (task.shortcut.amplification, task.core.amplification)
        size, root, f = len(z), np.sqrt(weights), np.zeros(len(x))
        grown, left = 0.0, 2 * learning_rate * steps  # the loss has no ½
        total = left
        for _ in range(MOST_STEPS):
            same, opposite = self.kernel(x, weights, f * grows, grown)
            odd = (same - opposite) / 2
            rates, modes = np.linalg.eigh(root[:, None] * odd[:size] * root)
            kept = rates > 1e-11 * rates[-1]
            rates, modes = rates[kept], root[:, None] * modes[:, kept]
            functions = odd @ modes / rates
            rates = c.speed * rates
            # A kernel that can change stays within the edge of stability, as if its clock ran slow.
            clock = min(1, 1 / (learning_rate * rates[-1])) if grows else 1
            now, lacking = f[:size] @ modes, (target - f[:size]) @ modes
            span = self._span(clock * min(left, total / 6), rates, now, lacking, grown) if grows else left
            moved, growth = _advance(span, rates, now, lacking)
            grown = max(0, grown + growth)
            f, left = f + functions @ moved, left - span / clock
            if left < 1e-9 * total:
                break
        else:
            raise ValueError(f"The forecast's flow did not finish in {MOST_STEPS} steps. Try fewer epochs or layers.")

        # Each mode jitters with the batches and with the training set. The last is the constant function.
        rates = np.append(clock * rates, weights @ (same + opposite)[:size] @ weights / 2)
        sharp = learning_rate * rates / (1 + (learning_rate * rates / EDGE) ** 4) ** 0.25
        batches = max(0, 1 / batch_size - 1 / task.train_size) * sharp / (1 - sharp) * -np.expm1(-2 * rates * total)
        jitter = batches + np.expm1(-rates * total) ** 2 / task.train_size
        error = 1 - weights @ target**2 + weights @ (target - f[:size]) ** 2
        spread = np.sqrt(2 * error * (functions[size:] ** 2 @ jitter[:-1] + jitter[-1]))
        return float(erf(_refined(f[size:]) / _refined(spread)).mean())

    def _span(self, most: float, rates: np.ndarray, now: np.ndarray, lacking: np.ndarray, grown: float) -> float:
        """The longest time over which neither f nor the kernel changes much."""
        spans = most * np.geomspace(1e-10, 1, 41)
        moved, growth = _advance(spans[:, None], rates, now, lacking)
        after = np.maximum(0, grown + growth)
        change = (self.depth - 1) * np.log(self._gain(after) / self._gain(grown)) + np.log((2 + after) / (2 + grown))
        change = np.maximum.accumulate(np.abs(change) / 0.35 + np.linalg.norm(moved, axis=1) / 0.25)
        return float(np.exp(np.interp(0, np.log(change + 1e-300), np.log(spans))))

    def sharpness(self, learning_rate: float) -> float:
        """The learning rate times the top eigenvalue of the initial kernel. Above 1, SGD's first steps overshoot."""
        z, weights, _ = population(self.task.latents)
        x = z * (self.task.shortcut.amplification, self.task.core.amplification)
        same, opposite = Flow(self.task, self.depth, self.width, self.activation).kernel(x, weights, np.zeros(len(z)))
        halves = np.sqrt(np.outer(weights, weights)) * (same + SIGNS * opposite) / 2
        return float(learning_rate * np.linalg.eigvalsh(halves).max())


def _advance(span: float | np.ndarray, rates: np.ndarray, now: np.ndarray, lacking: np.ndarray) -> tuple[Any, Any]:
    """How far each mode moves and how much S grows, in a span of time or in each of a column of them."""
    moved = -np.expm1(-span * rates) * lacking
    # dS/dt = 2 E[(y − f) f], which is exact under a fixed kernel in this form.
    return moved, (moved * (2 * now + moved) / rates).sum(axis=-1)


def _refined(values: np.ndarray) -> np.ndarray:
    """A square grid with a new row and column between each two, by linear interpolation."""
    side = round(np.sqrt(len(values)))
    between = np.array([np.interp(np.arange(2 * side - 1) / 2, range(side), unit) for unit in np.eye(side)])
    return between.T @ values.reshape(side, side) @ between
