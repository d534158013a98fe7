"""A user's own network as a learner."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from shortcut import checks
from shortcut.learners import initial, scoring
from shortcut.learners.descent import Descent
from shortcut.learners.training import Training
from shortcut.registry import register


@register("Network")
@dataclass(frozen=True)
class Network(Descent):
    """Any module that gives one score a row, or two logits.

    Args:
        build: a function or class that makes a new module from the shape of one input.
        name: for the `learner` column.
        training: the recipe.
        init: "glorot" draws dense and convolutional weights anew, as in the paper. "default" keeps those of `build`.
        version: stands in for source that cannot be read. Change it with every edit of that source.
    """

    METHOD_VERSION: ClassVar[int] = 1

    build: Callable[[tuple[int, ...]], nn.Module]
    name: str = "network"
    training: Training = field(default=Training())
    init: str = "glorot"
    version: int | str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.build, nn.Module) or not callable(self.build):
            raise ValueError("build must be a function or class that makes a new nn.Module from input_shape")
        checks.takes(self.build, 1, "build is called with one argument, the shape of an input")
        checks.instance("name", self.name, str)
        checks.instance("training", self.training, Training)
        checks.choice("init", self.init, ["glorot", "default"])

    def untrained(self, x: np.ndarray, seed: int) -> nn.Module:
        """The module that a run on these inputs starts from."""
        torch.manual_seed(seed)  # for the module's own initial weights and its dropout
        with initial.watching() as states:
            model = checks.instance("What build returns", self.build(x.shape[1:]), nn.Module)
        chosen = initial.set_on_purpose(model, states) if self.init == "glorot" else []
        if any(nn.parameter.is_lazy(parameter) for parameter in model.parameters()):
            scoring.scores(model, x[:2])
        if self.init == "glorot":
            if chosen:
                warnings.warn(
                    f"The build of {self.name!r} sets initial weights of its own (layer: {chosen[0]}), and they are "
                    'being drawn anew from Glorot\'s distribution. Pass init="default" to sc.Network to keep them.',
                    stacklevel=1,
                )
            initial.glorot_(model, seed)
        return model
