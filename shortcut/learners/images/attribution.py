"""Four maps of where a model looks. Each takes one image from 0 to 1, and gives a magnitude for each pixel.

Signs are dropped, since on an incongruent probe the bird and the background push opposite ways.
"""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from scipy.stats import qmc
from torch import Tensor, nn

from shortcut.learners import devices
from shortcut.learners.scoring import as_float, forward
from shortcut.tasks.randomness import stream

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")  # captum's progress bars, which we do not use
    from captum.attr import NoiseTunnel, Saliency

GREY = 0.5  # what a masked pixel becomes
GRID = 8
BATCH = 64

Method = Callable[[nn.Module, Tensor, int], Tensor]


def saliency(model: nn.Module, image: Tensor, seed: int = 0) -> Tensor:
    """The size of the score's gradient, summed over channels."""
    return Saliency(lambda x: forward(model, x)).attribute(image[None].clone().requires_grad_())[0].sum(0)


def smoothgrad(model: nn.Module, image: Tensor, seed: int = 0, samples: int = 32, noise: float = 0.15) -> Tensor:
    """The size of the mean gradient at noisy copies of the image."""
    tunnel = NoiseTunnel(Saliency(lambda x: forward(model, x)))
    with devices.isolated(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Input Tensor 0 did not already require gradients")
        torch.manual_seed(seed)
        return tunnel.attribute(image[None], nt_samples=samples, stdevs=noise, abs=False)[0].abs().sum(0)


def _masked_scores(model: nn.Module, image: Tensor, grids: Tensor, enlarge: Callable[[Tensor], Tensor]) -> Tensor:
    with torch.no_grad():
        return torch.cat([forward(model, GREY + (image - GREY) * enlarge(part)) for part in grids.split(BATCH)])


def rise(model: nn.Module, image: Tensor, seed: int = 0, samples: int = 2048) -> Tensor:
    """The covariance of the score with smooth random masks.

    RISE weights each mask by the score. Centring both leaves the map the same up to a constant, with less noise.
    """
    rng, (height, width) = stream(seed, "rise"), image.shape[1:]
    cell = -(-max(height, width) // GRID)
    weighted, plain, total = image.new_zeros(height, width), image.new_zeros(height, width), image.new_zeros(())
    batches = -(-samples // BATCH)
    for _ in range(batches):
        grids = torch.tensor(rng.random((BATCH, 1, GRID + 1, GRID + 1)) < 0.5).to(image)
        large = nn.functional.interpolate(grids, scale_factor=cell, mode="bilinear")
        shifts = rng.integers(cell, size=(BATCH, 2))
        masks = torch.stack([m[:, i : i + height, j : j + width] for m, (i, j) in zip(large, shifts, strict=True)])
        scores = _masked_scores(model, image, masks, lambda part: part)
        weighted += (scores[:, None, None] * masks[:, 0]).mean(0)
        plain += masks[:, 0].mean(0)
        total += scores.mean()
    return (weighted / batches - total * plain / batches**2).abs()


def sobol(model: nn.Module, image: Tensor, seed: int = 0, samples: int = 32) -> Tensor:
    """Each cell's total Sobol index, by Jansen's estimator, as the cells of an 8 × 8 grid fade to grey."""
    cells = GRID**2
    design = torch.tensor(qmc.Sobol(2 * cells, seed=stream(seed, "sobol")).random(samples)).float().to(image.device)
    first, second = design[:, :cells], design[:, cells:]
    swapped = torch.where(torch.eye(cells, dtype=torch.bool, device=image.device)[:, None], second, first)

    def enlarge(grids: Tensor) -> Tensor:
        return nn.functional.interpolate(grids.reshape(-1, 1, GRID, GRID), image.shape[1:], mode="nearest")

    base = _masked_scores(model, image, first, enlarge)
    changed = _masked_scores(model, image, swapped.reshape(-1, cells), enlarge).reshape(cells, samples)
    return enlarge(((base - changed) ** 2).mean(1) / (2 * base.var().clamp_min(1e-30)))[0, 0]


METHODS: dict[str, Method] = {"saliency": saliency, "smoothgrad": smoothgrad, "rise": rise, "sobol": sobol}


def maps(model: nn.Module, image: np.ndarray, seed: int = 0, device: str = "cpu") -> dict[str, np.ndarray]:
    """All four, for an image of bytes."""
    pixels = as_float(torch.tensor(image, device=device))
    model.to(device).eval()
    return {name: method(model, pixels, seed).detach().cpu().numpy() for name, method in METHODS.items()}


def share(attribution: np.ndarray, mask: np.ndarray) -> float:
    """How much of a map lies inside a mask; NaN if the map is empty."""
    return float(attribution[mask].sum() / attribution.sum()) if attribution.any() else np.nan
