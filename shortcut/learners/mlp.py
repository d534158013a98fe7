"""The paper's multilayer perceptron. Describing one does not load torch; training it does."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from shortcut import checks
from shortcut.learners import devices
from shortcut.learners.descent import Descent
from shortcut.learners.learner import Models
from shortcut.learners.training import Training
from shortcut.registry import register
from shortcut.tasks.sample import Split

if TYPE_CHECKING:
    from torch import nn

    from shortcut.learners.steps.loop import Job, Stepper

ACTIVATIONS = {  # classes of torch.nn
    "linear": "Identity",
    "relu": "ReLU",
    "tanh": "Tanh",
    "elu": "ELU",
    "gelu": "GELU",
    "hardswish": "Hardswish",
    "hardtanh": "Hardtanh",
    "leaky_relu": "LeakyReLU",
    "mish": "Mish",
    "prelu": "PReLU",
    "selu": "SELU",
    "sigmoid": "Sigmoid",
    "silu": "SiLU",
    "softplus": "Softplus",
    "softsign": "Softsign",
}
MAX_WEIGHTS = 100_000_000
DATA_FLOATS = 640_000  # two copies of a usual training set; a stack that proves too large is halved


@register("MLP")
@dataclass(frozen=True)
class MLP(Descent):
    """A multilayer perceptron with one linear output, from Glorot-normal weights.

    Args:
        depth: hidden layers.
        width: units in each.
        activation: a name, or any `nn.Module` class, with its arguments given by `functools.partial`.
        training: the recipe.
        norm: None, "layer" or "batch": normalisation before each activation.
        residual: add each hidden layer's input to its output, from the second layer on.
        dropout: the share of units that are dropped after each activation.
        init_scale: a factor on every initial weight.
        bias: whether the layers have bias terms. Its column is `bias_terms`, since `bias` is a measure.
    """

    METHOD_VERSION: ClassVar[int] = 1

    depth: int = 8
    width: int = 128
    activation: str | Callable[[], nn.Module] = "relu"
    training: Training = field(default=Training())
    _: KW_ONLY
    norm: str | None = None
    residual: bool = False
    dropout: float = 0.0
    init_scale: float = 1.0
    bias: bool = field(default=True, metadata={"column": "bias_terms"})

    def __post_init__(self) -> None:
        checks.instance("training", self.training, Training)
        checks.set_fields(
            self,
            depth=checks.whole("depth", self.depth, 0, 256),
            width=checks.whole("width", self.width, 1, 16_384),
            activation=_check_activation(self.activation),
        )
        rules = {
            "norm": lambda name, value: value if value is None else checks.choice(name, value, ["layer", "batch"]),
            "residual": checks.flag,
            "dropout": checks.share,
            "init_scale": lambda name, value: checks.number(name, value, 0, 1e6),
            "bias": checks.flag,
        }
        checks.set_fields(self, **{name: rules[name](name, value) for name, value in checks.added(self, MLP).items()})
        if self._options.get("norm") == "batch":
            checks.whole("batch_size, for batch normalisation,", self.training.batch_size, 2, 1_000_000)
        if (self.depth - 1) * self.width**2 > MAX_WEIGHTS:
            raise ValueError(f"(depth − 1) × width² must be at most {MAX_WEIGHTS:,}")

    @property
    def _options(self) -> dict[str, Any]:
        return checks.added(self, MLP)

    def build(self, input_shape: Sequence[int], seed: int) -> nn.Sequential:
        """The untrained network. Its weights depend on the seed, the sizes and `init_scale` alone."""
        from torch import manual_seed, nn

        from shortcut.learners.initial import glorot_
        from shortcut.learners.mlp_layers import Residual, hidden_layer

        unit = getattr(nn, ACTIVATIONS[self.activation]) if isinstance(self.activation, str) else self.activation
        options = self._options
        if options.get("dropout") or not isinstance(self.activation, str):
            manual_seed(seed)  # an activation may have random weights or noise of its own
        sizes = [math.prod(input_shape), *[self.width] * self.depth]
        layers: list[nn.Module] = [nn.Flatten()] if len(input_shape) > 1 else []
        for place, (inputs, outputs) in enumerate(pairwise(sizes)):
            layer = hidden_layer(inputs, outputs, unit, **options)
            layers += [Residual(*layer)] if place and options.get("residual") else layer
        model = nn.Sequential(*layers, nn.Linear(sizes[-1], 1, options.get("bias", True)))
        glorot_(model, seed, options.get("init_scale", 1))
        return model

    def untrained(self, x: np.ndarray, seed: int) -> nn.Module:
        """As `build`, for these inputs."""
        return self.build(x.shape[1:], seed)

    @property
    def _always_stacks(self) -> bool:
        """Whether the step that is written out covers it. That is the fastest, and needs no trial."""
        layers = self.depth > 0 and self.activation in ("linear", "relu", "tanh") and type(self).build is MLP.build
        extras = {"norm", "residual", "dropout"} & set(self._options)
        return (
            layers and not extras and isinstance(self.training.optimizer, str) and isinstance(self.training.loss, str)
        )

    def stack_size(self, device: str) -> int:
        """How many runs to train at once: about 10 MB of them for a CPU's cache, or what a GPU's memory holds."""
        floats = self.width * (max(0, self.depth - 1) * self.width + (self.depth + 2) * self.training.batch_size)
        if device.startswith("cpu"):
            return max(1, min(32, int(2.5e6 / floats)))
        # The host holds every run's data too, which bounds a stack of small networks.
        return max(1, min(1024, int(devices.spare_bytes(device) / 4 / (floats + DATA_FLOATS))))

    def _models(self, splits: Sequence[Split], seeds: Sequence[int]) -> Models:
        from shortcut.learners.mlp_layers import twin

        if not self._always_stacks or type(self).untrained is not MLP.untrained:
            return super()._models(splits, seeds)
        built = {seed: self.untrained(splits[0].x, seed) for seed in dict.fromkeys(seeds)}
        return [twin(built[seed]) for seed in seeds]

    def _form(self, split: Split) -> Hashable:
        from shortcut.learners.steps.dense import laid_out

        return (split.x.shape, laid_out(split)[0].shape) if self._always_stacks else super()._form(split)

    def _stacked(self, job: Job) -> Stepper:
        from shortcut.learners.steps import dense

        return dense.stepper(job) if self._always_stacks else super()._stacked(job)

    def operations(self, task: Any) -> float:
        return 6 * max(self.depth - 1, 0.2) * self.width**2 * getattr(task, "train_size", 0) * self.training.epochs

    def described(self) -> str:
        return "MLP" if self.depth else "linear readout"


def _check_activation(activation: Any) -> Any:
    if isinstance(activation, str):
        return checks.choice("activation", activation, ACTIVATIONS, "For another, give sc.MLP its nn.Module class.")
    kind = getattr(activation, "func", activation)
    if not (isinstance(kind, type) and hasattr(kind, "forward")):
        raise ValueError(f"activation must be a name or an nn.Module class, such as nn.Hardswish, not {activation!r}")
    checks.takes(activation, 0, "activation is made with no arguments, so give them with functools.partial")
    return activation
