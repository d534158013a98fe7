"""A small transformer for vectors. It serves the chapter on components."""

import math

import torch
from torch import Tensor, nn

from shortcut.registry import register


@register("Transformer")
class Transformer(nn.Module):
    """Cuts a vector into patches, passes them through one pre-norm block with one head, and reads their mean.

    It computes attention itself, since `vmap` cannot stack torch's fused kernels.
    """

    METHOD_VERSION = 1

    def __init__(self, shape: tuple[int, ...], patches: int = 4, width: int = 16) -> None:
        super().__init__()
        length = math.ceil(shape[0] / patches)
        self.patches = patches
        self.padding = patches * length - shape[0]
        self.embed = nn.Linear(length, width)
        self.places = nn.Parameter(0.02 * torch.randn(patches, width))
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, width),
        )
        self.readout = nn.Linear(width, 1)

    def forward(self, x: Tensor) -> Tensor:
        patches = nn.functional.pad(x, (0, self.padding)).unflatten(1, (self.patches, -1))
        tokens = self.embed(patches) + self.places
        query, key, value = self.project(tokens).chunk(3, dim=-1)
        attention = (query @ key.mT / math.sqrt(key.shape[-1])).softmax(-1)
        tokens = tokens + self.mix(attention @ value)
        tokens = tokens + self.mlp(tokens)
        return self.readout(tokens.mean(1))
