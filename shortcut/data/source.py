"""What every set of images, real or drawn, offers to a task."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

KEPT = 8192  # pictures in memory, so that the runs of a sweep decode each one once


class Source:
    """A subclass has `rows`, with a column `core` of ±1, and defines `open`."""

    rows: pd.DataFrame
    whole_pictures = False

    def open(self, row: int) -> Image.Image:
        """Give a row's image. A bird comes cropped to its mask, which is the alpha channel."""
        raise NotImplementedError

    def check(self, rows: Iterable[int]) -> None:
        """Refuse these rows if any of their images is missing or broken."""

    @lru_cache(KEPT)  # noqa: B019
    def picture(self, row: int, size: int) -> np.ndarray:
        """Give an image as 3 × size × size bytes: all of it for `whole_pictures`, and else its central square."""
        resize = Image.Image.resize if self.whole_pictures else ImageOps.fit
        return np.asarray(resize(self.open(row), (size, size), Image.Resampling.BILINEAR)).transpose(2, 0, 1)

    @lru_cache(KEPT)  # noqa: B019
    def cutout(self, row: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Give a bird's colours and its mask, with a longer side of `size`."""
        image = self.open(row)
        shape = [max(1, round(side * size / max(image.size))) for side in image.size]
        # Pillow weights colours by alpha, so none leak in from outside the mask.
        pixels = np.asarray(image.resize(shape, Image.Resampling.BILINEAR)).transpose(2, 0, 1)
        return pixels[:3], pixels[3] >= min(128, pixels[3].max())
