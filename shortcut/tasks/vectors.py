"""The vector task: two latents embedded in many dimensions (Hermann et al. §3, C.3)."""

from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

import numpy as np

from shortcut import checks
from shortcut.registry import register
from shortcut.tasks.latents import Feature, LatentTask
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Probe, Sample, Split

MAX_VALUES = 50_000_000


@register("Vectors")
@dataclass(frozen=True)
class Vectors(LatentTask):
    """Inputs x = e_s + e_c, where e = α z w for a random unit vector w.

    Each level of a feature's nesting rotates its e at random and applies tanh. With a `gain` λ, every
    tanh is tanh(λ ·), and both features pass through one first, even without nesting (Fig. B.7).

    `noise` is the standard deviation of Gaussian noise on every input, the probes' too. The optimal classifier
    still sees the latents themselves, so some bias is then rational.
    """

    METHOD_VERSION: ClassVar[int] = 1

    shortcut: Feature = field(default=Feature(predictivity=0.85, amplification=1.6))
    core: Feature = field(default=Feature())
    correlation: float = 0.6
    gain: float | None = None
    dimension: int = 100
    train_size: int = 3200
    val_size: int = 1000
    _: KW_ONLY
    noise: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.set_fields(
            self,
            gain=None if self.gain is None else checks.number("gain", self.gain, 0),
            dimension=checks.whole("dimension", self.dimension, 2, 4096),
            train_size=checks.whole("train_size", self.train_size, 4, 1_000_000),
            val_size=checks.whole("val_size", self.val_size, 2, 1_000_000),
        )
        if "noise" in checks.added(self, Vectors):
            checks.set_fields(self, noise=checks.non_negative("noise", self.noise))
        if (self.train_size + self.val_size) * self.dimension > MAX_VALUES:
            raise ValueError(f"(train_size + val_size) × dimension must be at most {MAX_VALUES:,}")

    def embed(self, z: np.ndarray, seed: int) -> np.ndarray:
        """The inputs for latents `z`, in double precision."""
        features, streams = (self.shortcut, self.core), [stream(seed, f"{n} embedding") for n in ("shortcut", "core")]
        drawn = [rng.standard_normal(self.dimension) for rng in streams]
        directions = np.array([direction / np.linalg.norm(direction) for direction in drawn])
        amplified = z * [feature.amplification for feature in features]
        if self.gain is None and not any(feature.nesting for feature in features):
            return np.asarray(amplified @ directions)
        shortcut, core = map(self._hide, map(np.outer, amplified.T, directions), features, streams)
        return np.asarray(shortcut + core)

    def _hide(self, e: np.ndarray, feature: Feature, rng: np.random.Generator) -> np.ndarray:
        if self.gain is not None:
            e = np.tanh(self.gain * e)
        for _ in range(feature.nesting):
            e = np.tanh((self.gain or 1) * e @ random_rotation(self.dimension, rng))
        return e

    def sample(self, seed: int) -> Sample:
        """Balanced training and validation sets, and the probe grid, through one embedding."""
        z_train, y_train = self.latents.draw(self.train_size, stream(seed, "train"))
        z_val, y_val = self.latents.draw(self.val_size, stream(seed, "val"))
        z_probe = self.latents.probe_grid()
        x = self.embed(np.concatenate([z_train, z_val, z_probe]), seed)
        x_train, x_val, x_probe = np.split(x, np.cumsum([self.train_size, self.val_size]))
        if noise := checks.added(self, Vectors).get("noise"):
            for name, part in (("train", x_train), ("val", x_val), ("probe", x_probe)):
                part += noise * stream(seed, f"{name} noise").standard_normal(part.shape)
        return Sample(Split(x_train, y_train, z_train), Split(x_val, y_val, z_val), Probe(x_probe, z_probe))


def random_rotation(dimension: int, rng: np.random.Generator) -> np.ndarray:
    """A uniform draw from SO(d).

    The paper calls scipy.stats.special_ortho_group. That has the same distribution, but SciPy does not
    promise the same matrix for a seed from one release to the next, and stored runs need it.
    """
    q, r = np.linalg.qr(rng.standard_normal((dimension, dimension)))
    q *= np.sign(np.diag(r))
    q[:, 0] *= np.linalg.slogdet(q)[0]
    return q
