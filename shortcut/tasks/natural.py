"""Whole photographs with two labelled attributes: Waterbirds, CelebA or your own (Hermann et al. Fig. 6A and B)."""

from copy import copy
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shortcut import checks
from shortcut.data.assets import Asset, check_dataset, images
from shortcut.registry import register
from shortcut.tasks import binary
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Probe, Sample, Split, check_image_sizes

LEAST_PROBES_PER_GROUP = 10


@register("Natural")
@dataclass(frozen=True)
class Natural:
    """Images drawn from a data set, none used twice. If it was read with `split`, each part comes from its own.

    `probe_size` is that of the congruent probes and of the incongruent; they shrink if too few images are left.
    """

    METHOD_VERSION: ClassVar[int] = 1

    data: Asset
    shortcut_predictivity: float = 0.9
    core_predictivity: float = 0.99
    image_size: int = 224
    train_size: int = 1200
    val_size: int = 180
    probe_size: int = 1000

    def __post_init__(self) -> None:
        if len(check_dataset("data", self.data).groups) != len(binary.GROUPS):
            raise ValueError(f"data must be Waterbirds or CelebA, or a table of your own, not {self.data}")
        binary.check_predictivities(self)
        checks.set_fields(self, probe_size=checks.whole("probe_size", self.probe_size, 2, 100_000))
        check_image_sizes(self, extra_images=2 * self.probe_size)
        if not self._can_supply(self.shortcut_predictivity):
            possible = [rho / 100 for rho in range(50, 101) if self._can_supply(rho / 100)]
            reach = f"from {min(possible):g} to {max(possible):g}" if possible else "at all"
            raise ValueError(
                f"{self.data} cannot supply {self.train_size:,} training images, with validation and probes, at a "
                f"predictivity of {self.shortcut_predictivity:g}. It can{'' if possible else 'not supply that many'} "
                f"{reach}; a smaller train_size widens the range.{self._largest_in_words()}"
            )

    def _largest_in_words(self) -> str:
        smaller = copy(self)
        for size in range(min(self.train_size, sum(self.data.groups)) // 20 * 20, 0, -20):
            checks.set_fields(smaller, train_size=size)
            if smaller._can_supply(self.shortcut_predictivity):
                return f" A train_size of {size:,} fits."
        return ""

    def _designs(self, predictivity: float) -> list[tuple[np.ndarray, np.ndarray]]:
        return [binary.design(size, predictivity, self.core_predictivity) for size in (self.train_size, self.val_size)]

    def _spare(self, predictivity: float) -> int:
        """The images of each group that are left for the probes; negative if training or validation lacks any."""
        left = np.reshape(self.data.splits or self.data.groups, (-1, len(binary.GROUPS))).copy()
        *pools, probes = self._pools()
        for pool, (z, _) in zip(pools, self._designs(predictivity), strict=True):
            left[pool] -= np.bincount(binary.group_of(z), minlength=4)
        return int(left.min() if left.min() < 0 else left[probes].min())

    def _pools(self) -> tuple[int, int, int]:
        """The split that supplies training, validation and the probes. Training's serves if there is no validation."""
        if not self.data.splits:
            return 0, 0, 0
        return 0, 1 if any(self.data.splits[4:8]) else 0, 2

    def _can_supply(self, predictivity: float) -> bool:
        return self._spare(predictivity) >= min(LEAST_PROBES_PER_GROUP, self.probe_size // 2)

    @property
    def probes_per_group(self) -> int:
        """How many probes each combination of the two features really gets."""
        return min(self.probe_size // 2, self._spare(self.shortcut_predictivity))

    def rows(self, seed: int) -> list[np.ndarray]:
        """The data set's rows for training, validation and the probes."""
        rows = images(self.data).rows
        groups = binary.group_of(rows[["shortcut", "core"]].to_numpy()) + 4 * np.asarray(rows.get("split", 0))
        (train, _), (val, _) = self._designs(self.shortcut_predictivity)
        # Probes come first, so that they are the same at every predictivity, as far as they can be.
        parts = [binary.probes(self.probes_per_group), train, val]
        pools = np.repeat(np.roll(self._pools(), 1), [len(part) for part in parts])
        wanted, rng = binary.group_of(np.concatenate(parts)) + 4 * pools, stream(seed, "images")
        chosen = np.empty(len(wanted), int)
        for group in range(4 * (pools.max() + 1)):
            chosen[wanted == group] = rng.permutation(np.flatnonzero(groups == group))[: np.sum(wanted == group)]
        probe, *rest = np.split(chosen, np.cumsum([len(part) for part in parts[:2]]))
        return [*rest, probe]

    def check(self, seed: int) -> None:
        """Name any image of this seed that cannot be read."""
        images(self.data).check(np.concatenate(self.rows(seed)))

    def sample(self, seed: int) -> Sample:
        """Images as bytes, rows × 3 × size × size."""
        source = images(self.data)
        parts = [np.stack([source.picture(row, self.image_size) for row in part]) for part in self.rows(seed)]
        return self.sample_of(parts)

    def sample_of(self, inputs: list[np.ndarray]) -> Sample:
        """The sample with these inputs for its `rows`."""
        *splits, probe = inputs
        train, val = (
            Split(x, y, z) for x, (z, y) in zip(splits, self._designs(self.shortcut_predictivity), strict=True)
        )
        return Sample(train, val, Probe(probe, binary.probes(self.probes_per_group)))
