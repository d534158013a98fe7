"""The two latent features of Hermann et al. (§3), before any embedding."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from shortcut import checks, measures
from shortcut.registry import register

PROBES_PER_SIDE = 30
PROBE_REACH = 3  # in class means


@register("Feature")
@dataclass(frozen=True)
class Feature:
    """How often a feature's sign gives the label (ρ), its scale (α), and the layers that hide it (η)."""

    predictivity: float = 0.9
    amplification: float = 0.1
    nesting: int = 0

    def __post_init__(self) -> None:
        checks.set_fields(
            self,
            predictivity=checks.number("predictivity", self.predictivity, 0.5, 1),
            amplification=checks.number("amplification", self.amplification, 0, 1e9),
            nesting=checks.whole("nesting", self.nesting, 0, 64),
        )

    @property
    def mean(self) -> float:
        """The feature's mean μ in the positive class, in standard deviations."""
        return float(ndtri(self.predictivity))


@dataclass(frozen=True)
class Latents:
    """z | y ~ N(y μ, [[1, σ], [σ, 1]]), with the shortcut first and the core second."""

    means: tuple[float, float]
    correlation: float

    @property
    def covariance(self) -> np.ndarray:
        """The covariance within each class."""
        return np.array([[1, self.correlation], [self.correlation, 1]])

    def draw(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Latents and their labels, which alternate so that any even prefix is balanced."""
        labels = np.ones(size)
        labels[1::2] = -1
        noise = rng.standard_normal((size, 2)) @ np.linalg.cholesky(self.covariance).T
        return labels[:, None] * np.array(self.means) + noise, labels

    def probe_grid(self) -> np.ndarray:
        """The 30 × 30 probes over ±3μ; the core changes fastest."""
        # Odd integers keep the grid exactly symmetric, which linspace does not.
        steps = np.arange(1 - PROBES_PER_SIDE, PROBES_PER_SIDE, 2) * PROBE_REACH / (PROBES_PER_SIDE - 1)
        return np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1).reshape(-1, 2) * self.means

    def bayes_weights(self) -> np.ndarray:
        """Σ⁻¹μ: the weights of the optimal classifier."""
        return np.linalg.solve(self.covariance, self.means)

    def probe_scores(self, weights: np.ndarray) -> np.ndarray:
        """A linear rule's scores on the grid. A probe on the boundary scores 0, whatever the rounding."""
        scores = self.probe_grid() @ weights
        return np.where(np.abs(scores) < 1e-12 * np.abs(scores).max(), 0, scores)


class LatentTask:
    """What tasks built on the two latents share."""

    shortcut: Feature
    core: Feature
    correlation: float

    def __post_init__(self) -> None:
        checks.instance("shortcut", self.shortcut, Feature)
        checks.instance("core", self.core, Feature)
        checks.set_fields(self, correlation=checks.number("correlation", self.correlation, -1, 1))

    @property
    def ratio(self) -> float:
        """α_s / α_c."""
        # Fewer digits than the amplifications keep, so that a ratio of 1/3 reads the same at any scale.
        return float(f"{self.shortcut.amplification / self.core.amplification:.10g}")

    @property
    def latents(self) -> Latents:
        """The distribution of z."""
        return Latents((self.shortcut.mean, self.core.mean), self.correlation)

    def bayes_reliance(self) -> float:
        """The reliance of the population's optimal classifier on the probe grid."""
        latents = self.latents
        return measures.reliance(latents.probe_scores(latents.bayes_weights()), latents.probe_grid())

    def bayes_angle(self) -> float:
        """The boundary angle of the population's optimal classifier, in degrees."""
        return measures.weight_angle(self.latents.bayes_weights())
