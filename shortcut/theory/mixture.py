"""The input distribution of the theory: two Gaussians in the plane."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shortcut import checks
from shortcut.tasks.randomness import stream


def pair(name: str, values: Any) -> np.ndarray:
    """One number for each of the two features."""
    result = checks.array(name, values)
    if result.shape != (2,):
        raise ValueError(f"{name} must be a pair of numbers, not {values!r}")
    return result


def class_mean(a: Any, mu: Any) -> np.ndarray:
    """v = Aμ, the mean input of the positive class."""
    if (pair("a", a) <= 0).any():
        raise ValueError(f"The amplitudes a must be positive, not {a!r}")
    if not pair("mu", mu).any():
        raise ValueError("mu is zero, so the two classes are the same")
    return pair("a", a) * pair("mu", mu)


class Points(NamedTuple):
    """A distribution on finitely many inputs, each with a label of ±1."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Mixture:
    """x = A z, with z | y ~ N(y μ, scale × [[1, σ], [σ, 1]]). The theorems have scale 0, the experiments 1."""

    a: Any
    mu: Any
    correlation: float = 0.6
    scale: float = 1.0

    def __post_init__(self) -> None:
        class_mean(self.a, self.mu)
        checks.set_fields(
            self,
            a=tuple(pair("a", self.a).tolist()),
            mu=tuple(pair("mu", self.mu).tolist()),
            correlation=checks.number("correlation", self.correlation, -1, 1),
            scale=checks.non_negative("The covariance's scale", self.scale),
        )

    @property
    def covariance(self) -> np.ndarray:
        """Of z within a class."""
        return self.scale * np.array([[1, self.correlation], [self.correlation, 1]])

    def draw(self, size: int, seed: int) -> Points:
        """A random sample, half from each class."""
        half = checks.whole("size", size, 2, 10_000_000) // 2
        noise = stream(seed, "mixture").standard_normal((2, half, 2))
        return self._place(noise, np.full(half, 1 / half))

    def quadrature(self, nodes: int = 16) -> Points:
        """The population itself, on Gauss–Hermite nodes. At scale 0 that is the two points ±Aμ."""
        steps, weights = np.polynomial.hermite_e.hermegauss(checks.whole("nodes", nodes, 1, 100) if self.scale else 1)
        noise = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        return self._place(np.stack([noise, noise]), np.outer(weights, weights).ravel() / weights.sum() ** 2)

    def _place(self, noise: np.ndarray, weights: np.ndarray) -> Points:
        root = np.sqrt(self.scale) * np.array([[1, self.correlation], [0, np.sqrt(1 - self.correlation**2)]])
        y = np.repeat([1.0, -1.0], len(weights))
        return Points((np.outer(y, self.mu) + noise.reshape(-1, 2) @ root) * self.a, y, np.tile(weights, 2) / 2)
