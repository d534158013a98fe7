"""A network's weights before training."""

import math
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from shortcut.tasks.randomness import stream

GLOROT_LAYERS = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)


@torch.enable_grad()  # or a weight that is computed, as a normalised one is, would look frozen
def _trainable_layers(model: nn.Module) -> list[Any]:
    return [layer for layer in model.modules() if isinstance(layer, GLOROT_LAYERS) and layer.weight.requires_grad]


@lru_cache(1)  # the runs of a stack come a seed at a time
def _glorot(seed: int, *shapes: torch.Size) -> list[Tensor]:
    rng = stream(seed, "weights")
    weights = []
    for shape in shapes:
        outputs, inputs, *kernel = shape
        spread = math.sqrt(2 / ((inputs + outputs) * math.prod(kernel)))
        weights.append(torch.from_numpy(spread * rng.standard_normal(shape)).float())
    return weights


@torch.no_grad()
def glorot_(model: nn.Module, seed: int, scale: float = 1.0, keep: Container[nn.Module] = ()) -> None:
    """Give Glorot-normal weights, times `scale`, and zero biases to the trainable dense and convolutional layers.

    The layers in `keep` are left as they are. NumPy draws the weights, so a seed means the same on every device.
    """
    layers = _trainable_layers(model)
    weights = _glorot(seed, *(layer.weight.shape for layer in layers))
    for layer, weight in zip(layers, weights, strict=True):
        if layer not in keep:
            if nn.utils.parametrize.is_parametrized(layer, "weight"):  # it is computed anew at each reading
                layer.weight = weight * scale
            else:
                layer.weight.copy_(weight).mul_(scale)
            if layer.bias is not None:
                layer.bias.zero_()


@contextmanager
def default_draws() -> Iterator[list[Tensor]]:
    """Collect the weights and biases that torch gives by default to the layers that are made in here."""
    draws: list[Tensor] = []

    def replay(layer: nn.Module, name: str, weight: Tensor) -> None:
        # A layer registers its weight just before it draws that and then its bias, both within ±1/√inputs.
        if isinstance(layer, GLOROT_LAYERS) and name == "weight" and weight.data.numel():  # a lazy one is empty
            generator = torch.default_generator.clone_state()
            bound = weight[0].numel() ** -0.5
            for shape in (weight.shape, weight.shape[:1]):
                draws.append(torch.empty(shape, device="cpu").uniform_(-bound, bound, generator=generator))

    with nn.modules.module.register_module_parameter_registration_hook(replay):
        yield draws


def set_on_purpose(model: nn.Module, draws: list[Tensor]) -> Iterator[nn.Module]:
    """Yield the layers that do not hold `default_draws`. Their weights were set, loaded or trained."""

    def is_default(values: Tensor) -> bool:
        return any(values.shape == draw.shape and torch.allclose(values.float(), draw, atol=1e-7) for draw in draws)

    for layer in _trainable_layers(model):
        if nn.parameter.is_lazy(layer.weight):
            continue
        has_bias = layer.bias is not None and layer.bias.any()
        if not is_default(layer.weight) or (has_bias and not is_default(layer.bias)):
            yield layer
