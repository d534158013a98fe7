"""Image files as the features of a frozen network."""

from contextlib import closing
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from shortcut.data.assets import Asset
from shortcut.data.pictures import Pictures, unreadable
from shortcut.learners import devices
from shortcut.learners.images.backbone import Frozen
from shortcut.progress import Progress


class Embedding(NamedTuple):
    """A row of `vectors` for each file. An unreadable file's row is NaN, and a line of `problems` names it."""

    vectors: np.ndarray
    problems: list[str]


def embed_files(pictures: Pictures, weights: Asset, device: str = "auto", crop: bool = False) -> Embedding:
    """Compute a backbone's features of image files, going on past any that cannot be read.

    Args:
        pictures: the files.
        weights: from `sc.backbone`.
        device: where the network runs.
        crop: whether to take the centre crop of the network's makers. Otherwise the whole picture is resized.
    """
    frozen = Frozen(weights)
    device = devices.resolve(device)
    names = pictures.names
    blank = frozen.processor(Image.new("RGB", (64, 64)), return_tensors="pt").pixel_values
    height, width = blank.shape[2:]

    def pixels(name: str) -> Tensor:
        try:
            image = pictures.open(name)
        except ValueError:
            return blank * torch.nan  # which the network passes on to this row alone
        if crop:
            return frozen.processor(image, return_tensors="pt").pixel_values
        whole = image.resize((width, height), Image.Resampling.BICUBIC)
        return frozen.processor(whole, do_resize=False, do_center_crop=False, return_tensors="pt").pixel_values

    def compute(rows: np.ndarray) -> Tensor:
        return frozen._pooled(torch.cat([pixels(names[row]) for row in rows]).to(device))

    with closing(Progress(len(names), f"Embedding {len(names):,} images")) as progress:
        checksums = [pictures.checksum(name) for name in names]
        vectors = frozen._cached("files" if crop else "whole", checksums, compute, device, progress.advance)
    failed = [name for name, vector in zip(names, vectors, strict=True) if np.isnan(vector[0])]
    return Embedding(vectors, unreadable(pictures.open, dict.fromkeys(failed)))
