"""The activations that `BatchedTrainer` knows, and their derivatives. Each works in place."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from shortcut.learners.trainers.onednn import is_amd

# tanh x ≈ x (slope + Σ weight / (pole + x²)): a minimax fit up to 8.6, beyond which it passes 1.
TANH_SLOPE = 0.0174493091
TANH_WEIGHTS = (11.8356168, 3.09199226, 2.03081639, 2.00001827)
TANH_POLES = torch.tensor([317.696799, 70.9234754, 22.2858502, 2.46740912], dtype=torch.float32, device="cpu").unbind()


def rational_tanh_(h: Tensor) -> Tensor:
    """Take tanh in place, to within float32's rounding."""
    total = h * TANH_SLOPE
    denominator = torch.empty_like(h)
    for weight, pole in zip(TANH_WEIGHTS, TANH_POLES, strict=True):
        total.addcdiv_(h, torch.addcmul(pole, h, h, out=denominator), value=weight)
    return torch.clamp(total, -1, 1, out=h)


def _tanh_(h: Tensor) -> Any:
    # On AMD processors the one that torch takes from MKL is slow. NumPy's is ten times as fast there with AVX-512, and
    # without it takes twice the time of the rational one.
    if not h.is_cpu:
        return h.tanh_()
    if is_amd() and torch.backends.cpu.get_cpu_capability() == "AVX2":
        return rational_tanh_(h)
    values = h.numpy()
    return np.tanh(values, out=values)


class Activation(NamedTuple):
    """Below, `h` holds a layer's units and `g` their gradient."""

    forward: Callable[..., Any]  # activates h
    backward: Callable[..., Any]  # passes g back through the activated h
    derivative: Callable[..., Tensor]  # replaces the activated h by the slope there


ACTIVATIONS = {
    nn.Identity: Activation(lambda h: h, lambda g, h: g, lambda h: h.fill_(1)),
    nn.ReLU: Activation(
        Tensor.relu_,
        lambda g, h: torch.ops.aten.threshold_backward.grad_input(g, h, 0, grad_input=g),
        Tensor.sign_,
    ),
    nn.Tanh: Activation(
        _tanh_,
        lambda g, h: torch.ops.aten.tanh_backward.grad_input(g, h, grad_input=g),
        lambda h: torch.addcmul(h.new_ones(()), h, h, value=-1, out=h),
    ),
}
