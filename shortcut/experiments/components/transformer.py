"""A small transformer for vectors. It serves the chapter on components."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn

from shortcut.registry import register


@register("Transformer")
class Transformer(nn.Module):
    """Cuts a vector into patches, passes them through one pre-norm block with one head, and reads their mean.

    Attention is written out, since torch's fused kernels cannot be stacked by `vmap`.
    """

    METHOD_VERSION: ClassVar[int] = 1

    def __init__(self, shape: tuple[int, ...], patches: int = 4, width: int = 16) -> None:
        super().__init__()
        self.patches, length = patches, math.ceil(shape[0] / patches)
        self.padding = patches * length - shape[0]
        self.embed, self.places = nn.Linear(length, width), nn.Parameter(0.02 * torch.randn(patches, width))
        self.project, self.mix = (
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width)),
            nn.Linear(width, width),
        )
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.readout = nn.Linear(width, 1)

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.embed(nn.functional.pad(x, (0, self.padding)).unflatten(1, (self.patches, -1))) + self.places
        query, key, value = self.project(tokens).chunk(3, dim=-1)
        tokens = tokens + self.mix((query @ key.mT / math.sqrt(key.shape[-1])).softmax(-1) @ value)
        return self.readout((tokens + self.mlp(tokens)).mean(1))
