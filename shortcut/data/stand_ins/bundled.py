"""Stand-ins made from what scikit-learn ships: its digits for birds, and its two photographs for backgrounds."""

import numpy as np
import pandas as pd
from PIL import Image

from shortcut.data.source import Source

CROPS = 300  # of each photograph
CROP_SIDE = 160


class Digits(Source):
    """Handwritten digits in pale colours: 0–4 against 5–9, with each digit a species."""

    def __init__(self) -> None:
        from sklearn.datasets import load_digits

        digits = load_digits()
        self.strokes = (digits.images * 255 / 16).astype(np.uint8)
        self.rows = pd.DataFrame({"core": np.where(digits.target > 4, 1, -1), "species": digits.target})

    def open(self, row: int) -> Image.Image:
        colour = np.random.default_rng(row).integers(170, 256, 3)
        image = Image.new("RGB", (64, 64), tuple(colour))
        image.putalpha(Image.fromarray(self.strokes[row]).resize(image.size, Image.Resampling.BICUBIC))
        return image


class Photographs(Source):
    """Crops of a temple against crops of a flower. Crops of one photograph overlap."""

    def __init__(self) -> None:
        from sklearn.datasets import load_sample_images

        self.photographs = load_sample_images().images
        self.rows = pd.DataFrame({"core": np.repeat([-1, 1], CROPS)})

    def open(self, row: int) -> Image.Image:
        photograph = self.photographs[row // CROPS]
        top, left = np.random.default_rng(row).integers(np.subtract(photograph.shape[:2], CROP_SIDE))
        return Image.fromarray(photograph[top : top + CROP_SIDE, left : left + CROP_SIDE])
