"""The layers of an MLP."""

import copy
import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn


class Residual(nn.Sequential):
    """Layers whose input is added to their output."""

    def forward(self, input: Tensor) -> Tensor:
        return input + super().forward(input)


def sequential(mlp: Any, input_shape: Sequence[int], activation: Any) -> nn.Sequential:
    """Make the module that an `sc.MLP` describes. `activation` is a class, or the name of one in `torch.nn`."""
    # A partial's arguments may be modules of the user's, which a run must not train.
    activation = getattr(nn, activation) if isinstance(activation, str) else copy.deepcopy(activation)
    layers: list[nn.Module] = [nn.Flatten()] if len(input_shape) > 1 else []
    inputs = math.prod(input_shape)
    for depth in range(mlp.depth):
        block: list[nn.Module] = [nn.Linear(inputs, mlp.width, mlp.bias)]
        if mlp.norm == "layer":
            block.append(nn.LayerNorm(mlp.width, bias=mlp.bias))
        elif mlp.norm == "batch":
            block.append(nn.BatchNorm1d(mlp.width, affine=mlp.bias))
        block.append(activation())
        if mlp.dropout:
            block.append(nn.Dropout(mlp.dropout))
        layers += [Residual(*block)] if depth and mlp.residual else block
        inputs = mlp.width
    return nn.Sequential(*layers, nn.Linear(inputs, 1, mlp.bias))
