"""Masked birds pasted over backgrounds that can be manipulated (Hermann et al. Fig. 6C, B.8, B.9)."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from shortcut import checks
from shortcut.data.assets import DIGITS, PHOTOGRAPHS, Asset, check_dataset, images
from shortcut.registry import register
from shortcut.tasks import binary, manipulations
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Probe, Sample, Split, check_image_sizes

SPECIES_PER_CLASS = 8
LEAST_PER_CLASS = 8
CUTS = (0.65, 0.75)  # of each class's birds and backgrounds: training, validation, probes
CHUNK = 100
KINDS = {"birds": ("cub", "digits", "drawn birds"), "backgrounds": ("backgrounds", "photographs", "drawn scenes")}


@register("Composites")
@dataclass(frozen=True)
class Composites:
    """A bird in the centre of a background. With no data given, a digit on a photograph stands in.

    `DRAWN_BIRDS` and `DRAWN_SCENES` need no download either, and look like the experiment.

    `bird_size` is the bird's longer side over the image's. The five settings after it change the background
    alone; `cutoff` is in cycles an image, and the noises' amplitudes are out of 255. No bird or background
    of the probes appears in training. `probe_size` is that of the congruent probes and of the incongruent.
    With a `probe_bird_size`, tasks that differ in `bird_size` have the same probes.
    """

    METHOD_VERSION: ClassVar[int] = 1

    birds: Asset = field(default=DIGITS)
    backgrounds: Asset = field(default=PHOTOGRAPHS)
    shortcut_predictivity: float = 0.9
    core_predictivity: float = 0.99
    bird_size: float = 0.4
    patches_removed: int = 0
    greyscale: bool = False
    cutoff: float = 224.0
    uniform_noise: float = 0.0
    perlin_noise: float = 0.0
    image_size: int = 224
    train_size: int = 1000
    val_size: int = 100
    probe_size: int = 400
    probe_bird_size: float | None = None

    def __post_init__(self) -> None:
        for name, kinds in KINDS.items():
            asset = check_dataset(name, getattr(self, name))
            if asset.name not in kinds:
                raise ValueError(f"{name} must be a {kinds[0]} data set, not {asset}")
            if min(asset.groups, default=LEAST_PER_CLASS) < LEAST_PER_CLASS:
                raise ValueError(f"{name} needs {LEAST_PER_CLASS} images of land and of water; it has {asset.groups}")
        binary.check_predictivities(self)
        checks.set_fields(
            self,
            bird_size=checks.number("bird_size", self.bird_size, 0, 1),
            patches_removed=checks.whole("patches_removed", self.patches_removed, 0, 8),
            greyscale=checks.instance("greyscale", self.greyscale, bool),
            cutoff=checks.number("cutoff", self.cutoff, 0),
            uniform_noise=checks.non_negative("uniform_noise", self.uniform_noise),
            perlin_noise=checks.non_negative("perlin_noise", self.perlin_noise),
            probe_size=checks.whole("probe_size", self.probe_size, 2, 100_000),
        )
        if self.probe_bird_size is not None:
            checks.set_fields(self, probe_bird_size=checks.number("probe_bird_size", self.probe_bird_size, 0, 1))
        check_image_sizes(self, extra_images=2 * self.probe_size)

    def _designs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        probes = binary.probes(self.probe_size // 2)
        predictivities = (self.shortcut_predictivity, self.core_predictivity)
        return [*(binary.design(n, *predictivities) for n in (self.train_size, self.val_size)), (probes, probes[:, 1])]

    def rows(self, seed: int) -> list[np.ndarray]:
        """For training, validation and the probes: each image's background and bird, as rows of their data sets."""
        designs = [z for z, _ in self._designs()]
        columns = [
            _deal(self.backgrounds, [z[:, 0] for z in designs], stream(seed, "backgrounds")),
            _deal(self.birds, [z[:, 1] for z in designs], stream(seed, "birds")),
        ]
        return [np.column_stack(pair) for pair in zip(*columns, strict=True)]

    def check(self, seed: int) -> None:
        """Name any image of this seed that cannot be read."""
        for asset, rows in zip((self.backgrounds, self.birds), np.concatenate(self.rows(seed)).T, strict=True):
            images(asset).check(rows)

    def render(self, rows: np.ndarray, seed: int, part: str = "") -> tuple[np.ndarray, np.ndarray]:
        """Images as bytes, and where the bird is in each, for rows of (background, bird)."""
        size, birds, backgrounds = self.image_size, images(self.birds), images(self.backgrounds)
        x = np.stack([backgrounds.picture(row, size) for row in rows[:, 0]])
        rng = stream(seed, f"manipulations {part}")
        for start in range(0, len(x), CHUNK):
            x[start : start + CHUNK] = self._manipulate(x[start : start + CHUNK].astype(np.float32), rng)
        bird_size = (self.probe_bird_size if part == "probe" else None) or self.bird_size
        masks = np.zeros((len(x), size, size), bool)
        for image, mask, row in zip(x, masks, rows[:, 1], strict=True):
            colours, shape = birds.cutout(row, max(1, round(bird_size * size)))
            top, left = (size - np.array(shape.shape)) // 2
            mask[top : top + shape.shape[0], left : left + shape.shape[1]] = shape
            image[:, mask] = colours[:, shape]
        return x, masks

    def _manipulate(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        x = manipulations.low_pass(manipulations.greyscale(x) if self.greyscale else x, self.cutoff)
        if self.uniform_noise:
            x = manipulations.uniform_noise(x, self.uniform_noise, rng)
        if self.perlin_noise:
            x = manipulations.perlin_noise(x, self.perlin_noise, rng)
        if self.patches_removed:
            x = manipulations.remove_patches(x, self.patches_removed, rng)
        return np.clip(np.round(x), 0, 255)

    def sample(self, seed: int) -> Sample:
        """Images as bytes, rows × 3 × size × size. The probes carry the birds' masks."""
        (x_train, _), (x_val, _), (x_probe, masks) = (
            self.render(rows, seed, part) for rows, part in zip(self.rows(seed), ("train", "val", "probe"), strict=True)
        )
        (z_train, y_train), (z_val, y_val), (z_probe, _) = self._designs()
        return Sample(Split(x_train, y_train, z_train), Split(x_val, y_val, z_val), Probe(x_probe, z_probe, masks))


def _deal(asset: Asset, parts: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """A row of the wanted class for each entry of each part, from pools that the parts do not share."""
    table = images(asset).rows
    dealt = [np.empty(len(signs), int) for signs in parts]
    for sign in (-1, 1):
        candidates = table[table["core"] == sign]
        if "species" in table:
            species = rng.permutation(sorted(set(candidates["species"])))[:SPECIES_PER_CLASS]
            candidates = candidates[candidates["species"].isin(species)]
        pools = np.split(rng.permutation(candidates.index), [int(cut * len(candidates)) for cut in CUTS])
        for rows, signs, pool in zip(dealt, parts, pools, strict=True):
            # Drawn for every entry, so that one keeps its image when the class of another changes.
            rows[signs == sign] = rng.choice(pool, len(signs))[signs == sign]
    return dealt
