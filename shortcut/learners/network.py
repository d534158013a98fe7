"""A user's own network as a learner."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Any

import numpy as np
from torch import nn

from shortcut import checks
from shortcut.learners import devices, initial, scoring
from shortcut.learners.descent import Descent
from shortcut.learners.training import Training
from shortcut.registry import register


@register("Network")
@dataclass(frozen=True)
class Network(Descent):
    """Any module that gives one score a row, or two logits.

    Args:
        build: a function or class that makes a module from the shape of one input. If the module or a part of it
            exists already, each run trains a copy.
        name: for the `learner` column.
        training: the recipe.
        init: "glorot" gives the paper's weights to the dense and convolutional layers that `build` makes and leaves
            at torch's defaults. It keeps weights that were set, loaded or made earlier. "default" keeps all.
        version: stands in for source that cannot be read. Change it with every edit of that source.

    Example:
        >>> import shortcut as sc
        >>> from torch import nn
        >>> def build(shape):
        ...     return nn.Sequential(nn.Linear(shape[0], 8), nn.GELU(), nn.Linear(8, 1))
        >>> learner = sc.Network(build, name="mine", training=sc.Training(epochs=1))
        >>> sc.fit(sc.Vectors(dimension=10), learner)[0]
        Linear(in_features=10, out_features=8, bias=True)
    """

    METHOD_VERSION = 1

    build: Callable[[tuple[int, ...]], nn.Module]
    name: str = "network"
    training: Training = field(default=Training())
    init: str = "glorot"
    version: int | str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.build, nn.Module):
            raise ValueError("build must be a function or class that makes an nn.Module, such as lambda shape: model")
        checks.takes(self.build, 1, "build must be a function or class that takes one argument, the shape of an input")
        checks.instance("name", self.name, str)
        checks.instance("training", self.training, Training)
        checks.choice("init", self.init, ["glorot", "default"])

    def untrained(self, x: np.ndarray, seed: int) -> nn.Module:
        # Whatever two builds have in common is the user's own.
        spare = checks.instance("What build returns", self.build(x.shape[1:]), nn.Module)
        devices.seed_all(seed)  # for the module's own initial weights and its dropout
        with initial.default_draws() as draws:
            model = self.build(x.shape[1:])
        originals = _parts(model) & _parts(spare)
        if originals:
            with checks.blaming("build uses a module that exists already, and each run needs a copy of it"):
                model = copy.deepcopy(model)
                spare = copy.deepcopy(spare)
        with devices.saved_random_state():
            _refuse_outside_layers(spare, originals, x)
        keep = set(initial.set_on_purpose(model.cpu(), draws))
        if any(map(nn.parameter.is_lazy, [*model.parameters(), *model.buffers()])):
            scoring.evaluate(model.eval(), x[:2], "cpu")
        if self.init == "glorot":
            initial.glorot_(model, seed, keep=keep)
        return model


def _parts(model: nn.Module) -> set[Any]:
    """Return a model's modules, and the addresses of its tensors."""
    tensors = filterfalse(nn.parameter.is_lazy, [*model.parameters(), *model.buffers()])
    return {*model.modules(), *(tensor.data.untyped_storage().data_ptr() for tensor in tensors)}


def _refuse_outside_layers(model: nn.Module, originals: set[Any], x: np.ndarray) -> None:
    """Refuse a model that calls a layer which is not its own, if it would change that layer or should train it."""
    own = set(model.modules())

    def check(layer: nn.Module, inputs: Any) -> None:
        keeps_statistics = layer.training and list(layer.buffers(recurse=False))
        if layer not in own and (keeps_statistics or layer in originals):
            raise ValueError(
                f"The network calls a {type(layer).__name__} that all runs would share. "
                "Assign it to an attribute of self in __init__, and call it through self in forward."
            )

    # A network that runs only on a GPU cannot be tried here.
    with nn.modules.module.register_module_forward_pre_hook(check), suppress(RuntimeError):
        scoring.evaluate(model.eval(), x[:2], "cpu")
