"""The latents as an image: a circle for the shortcut and a square for the core (Hermann et al. §5, C.4)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from shortcut.registry import register
from shortcut.tasks.latents import Feature, LatentTask
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Sample, assembled, check_image_sizes

BASE_SHARE = 400 / 224**2  # of the image, at an amplification of 1


@register("Shapes")
@dataclass(frozen=True)
class Shapes(LatentTask):
    """Images of a circle, whose colour is the shortcut, and a square, whose colour is the core.

    Args:
        shortcut: the circle's feature. Its area is amplification × 400 pixels at 224 px, and the same share of an
            image of any other size.
        core: the square's feature, likewise.
        correlation: that of the two features within a class.
        image_size: the side of an image, in pixels.
        train_size: the number of training images.
        val_size: the number of validation images.

    Example:
        >>> import shortcut as sc
        >>> sc.Shapes(sc.Feature(predictivity=0.9, amplification=5)).areas
        (2000, 400)
    """

    METHOD_VERSION = 1

    shortcut: Feature = Feature(amplification=4)  # noqa: RUF009
    core: Feature = Feature(amplification=1)  # noqa: RUF009
    correlation: float = 0.6
    image_size: int = 224
    train_size: int = 3200
    val_size: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_image_sizes(self, probes=900)
        if self.shortcut.nesting or self.core.nesting:
            raise ValueError("Shapes have no nesting")
        drawable = min(self.areas) >= 1 and max(self.areas) <= self.image_size**2
        if not drawable or sum(pixels.max() + 1 for pixels in self._outlines()) > 0.9 * self.image_size:
            raise ValueError(f"Areas of {self.areas} pixels are empty, or do not fit in {self.image_size} px")

    @property
    def areas(self) -> tuple[int, ...]:
        """The pixels of the circle and of the square."""
        return tuple(round(f.amplification * BASE_SHARE * self.image_size**2) for f in (self.shortcut, self.core))

    def _outlines(self) -> list[np.ndarray]:
        """Give each object's pixels, as rows of (row, column) from the corner of its box."""
        circle_area, square_area = self.areas
        reach = int(np.sqrt(circle_area / np.pi)) + 2
        around = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        # A centre between pixels, so that a small circle is not a square.
        circle = around[np.argsort(((2 * around - 1) ** 2).sum(axis=1), kind="stable")[:circle_area]]
        square = np.column_stack(np.divmod(np.arange(square_area), int(np.ceil(np.sqrt(square_area)))))
        return [circle - circle.min(axis=0), square]

    def render(self, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw images of bytes, rows × 3 × size × size, with the objects at random on black and never touching."""
        outlines = self._outlines()
        sides = np.array([pixels.max(axis=0) + 1 for pixels in outlines])
        corners = np.zeros((len(z), 2, 2), int)  # image × object × (row, column)
        pending = np.arange(len(z))
        while len(pending):
            corners[pending] = rng.integers(self.image_size - sides + 1, size=(len(pending), 2, 2))
            starts = corners[pending]
            touching = starts.max(axis=1) <= (starts + sides).min(axis=1)
            pending = pending[touching.all(axis=1)]
        images = np.zeros((len(z), 3, self.image_size, self.image_size), np.uint8)
        for feature, pixels in enumerate(outlines):
            places = corners[:, feature, None] + pixels
            images[np.arange(len(z))[:, None], :, places[..., 0], places[..., 1]] = colour(z[:, feature])[:, None]
        return images

    def sample(self, seed: int) -> Sample:
        """Draw the latents of the vector task at this seed, as images."""
        designs = self._designs(seed)
        rng = stream(seed, "places")
        return assembled([self.render(z, rng) for z, _ in designs], designs)


def colour(z: np.ndarray) -> np.ndarray:
    """Give blue for negative z, through grey, to orange. A logistic curve is monotone and never clips."""
    red = np.round(255 * expit(z / 2))
    return np.column_stack([red, np.full(len(z), 128), 255 - red]).astype(np.uint8)
