"""Gradient flow under a tangent kernel that grows as its function is learned.

The state is the expected output f on a grid of latents, and two sums over the weights, S and M.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import erf

from shortcut.experiments.forecast.mean_kernel import SIGNS, Constants, MeanKernel
from shortcut.tasks.latents import PROBES_PER_SIDE, Latents

__all__ = ["Constants", "Flow", "derivatives", "population"]

EDGE = 0.9  # the sharpness at which SGD's noise levels off; at 1 it would be infinite
# The sharpness past which the flow slows. It is 1 for an exact kernel; those of ReLU and tanh are approximate.
SLOWS_AT = {"linear": 1.0, "relu": 2.0, "tanh": 0.5}
MOST_STEPS = 300
# How much the kernel's logarithm may change in a step. The kernel then lags a little, which the constants absorb.
STRIDE = 0.35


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


def derivatives(z: np.ndarray) -> np.ndarray:
    """For each latent, the matrix from a smooth odd function's values at the points z to its slopes there."""
    offsets, reach = z[:, None] - SIGNS[..., None] * z, 1.1
    bumps = SIGNS * np.exp(-0.5 * (offsets**2).sum(axis=-1) / reach**2)
    slopes = z - (offsets * bumps[..., None]).sum(axis=0) / reach**2
    return np.moveaxis(slopes, -1, 0) @ np.linalg.inv(bumps.sum(axis=0) + z @ z.T + 1e-3 * np.eye(len(z)))


@dataclass(frozen=True)
class Flow(MeanKernel):
    """What SGD does under that kernel."""

    def reliance(self, learning_rate: float, steps: int, batch_size: int, grows: bool = True) -> float:
        """The mean over seeds after so many steps of SGD. Without `grows`, the kernel stays as it began."""
        task, c, side = self.task, self.constants, PROBES_PER_SIDE // 2
        z, weights, target = population(task.latents)
        # Reliance counts only probes whose features disagree. Every other one is followed; the rest are interpolated.
        probes = task.latents.probe_grid().reshape(PROBES_PER_SIDE, -1, 2)[side::2, :side:2].reshape(-1, 2)
        amplifications = np.array([task.shortcut.amplification, task.core.amplification])
        x, slopes = np.concatenate([z, probes]) * amplifications, derivatives(z) / amplifications[:, None, None]
        size, root = len(z), np.sqrt(weights)
        f, grown, entry, time = np.zeros(len(x)), 0.0, np.zeros((2, 2)), 0.0
        total, noise = 2 * learning_rate * steps, max(0, 1 / batch_size - 1 / task.train_size)  # the loss has no ½
        for _ in range(MOST_STEPS):
            same, opposite = self.kernel(x, weights, f, grown, entry, time)
            odd = (same - opposite) / 2
            rates, modes = np.linalg.eigh(root[:, None] * odd[:size] * root)
            kept = rates > 1e-11 * rates[-1]
            rates, modes = rates[kept], root[:, None] * modes[:, kept]
            functions = odd @ modes / rates
            rates = c.speed * rates
            now, lacking = f[:size] @ modes, (target - f[:size]) @ modes
            clock, span = 1.0, total
            if grows:
                clock = self._clock(learning_rate * rates[-1], noise)
                most = clock * min(total - time, max(time, total / 16))
                span = self._span(most, rates, now, lacking, grown)
            moved, growth = _advance(span, rates, now, lacking)
            step = functions @ moved
            # dM/dt = E[(y − f) x ∇fᵀ] plus its transpose, with ∇f taken halfway through the step.
            pull = (slopes @ (f + step / 2)[:size] * (modes @ (moved / rates))) @ x[:size]
            entry = _without_negative_part(entry + pull + pull.T)
            f, grown, time = f + step, max(0, grown + growth), time + span / clock
            if time > (1 - 1e-9) * total:
                break
        else:
            raise ValueError(f"The forecast's flow did not finish in {MOST_STEPS} steps. Try fewer epochs or layers.")

        # Each mode jitters with the batches and with the training set. The last is the constant function.
        rates = np.append(clock * rates, weights @ (same + opposite)[:size] @ weights / 2)
        sharp = learning_rate * rates / (1 + (learning_rate * rates / EDGE) ** 4) ** 0.25
        batches = noise * sharp / (1 - sharp) * -np.expm1(-2 * rates * total)
        jitter = batches + np.expm1(-rates * total) ** 2 / task.train_size
        error = 1 - weights @ target**2 + weights @ (target - f[:size]) ** 2
        spread = np.sqrt(2 * error * (functions[size:] ** 2 @ jitter[:-1] + jitter[-1]))
        return float(erf(_refined(f[size:]) / _refined(spread)).mean())

    def _clock(self, sharpness: float, noise: float) -> float:
        """How fast SGD goes, as a share of the flow's speed: it keeps to the edge of stability, and noise drags."""
        held = min(sharpness, SLOWS_AT[self.activation])
        return float(held / sharpness / (1 + self.constants.drag * np.sqrt(self.depth) * held * noise))

    def _span(self, most: float, rates: np.ndarray, now: np.ndarray, lacking: np.ndarray, grown: float) -> float:
        """The longest time over which neither f nor the kernel changes much."""
        spans = most * np.geomspace(1e-10, 1, 41)
        moved, growth = _advance(spans[:, None], rates, now, lacking)
        after = np.maximum(0, grown + growth)
        change = (self.depth - 1) * np.log(self.gain(after) / self.gain(grown)) + np.log((2 + after) / (2 + grown))
        change = np.maximum.accumulate(np.abs(change) + 1.4 * np.linalg.norm(moved, axis=1)) / STRIDE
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


def _without_negative_part(matrix: np.ndarray) -> np.ndarray:
    """Keeps the first layer's variance positive, whatever the error of a step."""
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 0) @ vectors.T


def _refined(values: np.ndarray) -> np.ndarray:
    """A square grid with a new row and column between each two, by linear interpolation."""
    side = round(np.sqrt(len(values)))
    between = np.array([np.interp(np.arange(2 * side - 1) / 2, range(side), unit) for unit in np.eye(side)])
    return between.T @ values.reshape(side, side) @ between
