"""Four maps of where a model looks. Each takes one image from 0 to 1, and gives a magnitude for each pixel.

Signs are dropped, since on an incongruent probe the bird and the background push opposite ways.
"""

from math import ceil

import numpy as np
import torch
from scipy.stats import qmc
from torch import Tensor, nn

from shortcut.learners.scoring import as_float, forward
from shortcut.tasks.randomness import stream

GREY = 0.5  # what a masked pixel becomes
NOISE = 0.15  # SmoothGrad's standard deviation
GRID = 8  # cells along a side of a mask
BATCH = 64


def _gradients(model: nn.Module, images: Tensor) -> Tensor:
    images = images.clone().requires_grad_()
    return torch.autograd.grad(forward(model, images).sum(), images)[0]


@torch.no_grad()
def _masked_scores(model: nn.Module, image: Tensor, masks: Tensor) -> Tensor:
    return forward(model, GREY + (image - GREY) * masks)


def saliency(model: nn.Module, image: Tensor, seed: int = 0) -> Tensor:
    """Give the size of the score's gradient, summed over channels."""
    return _gradients(model, image[None])[0].abs().sum(0)


def smoothgrad(model: nn.Module, image: Tensor, seed: int = 0, samples: int = 32) -> Tensor:
    """Give the size of the mean gradient at noisy copies of the image."""
    noise = torch.randn(samples, *image.shape, generator=torch.Generator().manual_seed(seed))
    return _gradients(model, image + NOISE * noise.to(image)).mean(0).abs().sum(0)


def rise(model: nn.Module, image: Tensor, seed: int = 0, samples: int = 2048) -> Tensor:
    """Give the covariance of the score with smooth random masks.

    RISE weights each mask by the score. Centring both leaves the map the same up to a constant, with less noise.
    """
    rng = stream(seed, "rise")
    _, height, width = image.shape
    cell = ceil(max(height, width) / GRID)
    means = []
    for _ in range(ceil(samples / BATCH)):
        grids = torch.tensor(rng.random((BATCH, 1, GRID + 1, GRID + 1)) < 0.5).to(image)
        large = nn.functional.interpolate(grids, scale_factor=cell, mode="bilinear")
        shifts = rng.integers(cell, size=(BATCH, 2))
        masks = torch.stack([m[:, i : i + height, j : j + width] for m, (i, j) in zip(large, shifts, strict=True)])
        scores = _masked_scores(model, image, masks).reshape(-1, 1, 1, 1)
        means.append([(scores * masks).mean(0), scores.mean(), masks.mean(0)])
    product, score, mask = (torch.stack(batches).mean(0) for batches in zip(*means, strict=True))
    return abs(product - score * mask)[0]


def sobol(model: nn.Module, image: Tensor, seed: int = 0, samples: int = 32) -> Tensor:
    """Give each cell's total Sobol index, by Jansen's estimator, as the cells of a grid fade to grey."""
    cells = GRID**2
    design = qmc.Sobol(2 * cells, seed=stream(seed, "sobol")).random(samples)
    first, second = torch.tensor(design).to(image).chunk(2, dim=1)
    swapped = torch.where(torch.eye(cells, device=image.device).bool()[:, None], second, first)

    def enlarged(grids: Tensor) -> Tensor:
        return nn.functional.interpolate(grids.reshape(-1, 1, GRID, GRID), image.shape[1:])

    base = _masked_scores(model, image, enlarged(first))
    changed = torch.stack([_masked_scores(model, image, enlarged(grids)) for grids in swapped])
    return enlarged(((base - changed) ** 2).mean(1) / (2 * base.var().clamp_min(1e-30)))[0, 0]


METHODS = {"saliency": saliency, "smoothgrad": smoothgrad, "rise": rise, "sobol": sobol}


def maps(model: nn.Module, image: np.ndarray, seed: int = 0, device: str = "cpu") -> dict[str, np.ndarray]:
    """Give all four maps of an image of bytes."""
    pixels = as_float(torch.tensor(image, device=device))
    model.to(device).eval()
    return {name: method(model, pixels, seed).numpy(force=True) for name, method in METHODS.items()}


def share(attribution: np.ndarray, mask: np.ndarray) -> float:
    """Give how much of a map lies inside a mask, or NaN if the map is empty."""
    return float(attribution[mask].sum() / attribution.sum()) if attribution.any() else np.nan
