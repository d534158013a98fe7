"""The loss on the validation set, to choose a learning rate by. It serves the chapter on components."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from shortcut.learners.learner import Wrapper, name_of, training_of
from shortcut.learners.training import required
from shortcut.registry import register
from shortcut.tasks.sample import Sample

if TYPE_CHECKING:
    from torch import nn


@register("Validated")
@dataclass(frozen=True)
class Validated(Wrapper):
    """Trains as the learner does. Its runs gain `val_loss`: the loss of its own recipe, on the validation set."""

    METHOD_VERSION: ClassVar[int] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        required(training_of(self), "Validated needs a loss", name_of(self.learner))

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        import torch

        from shortcut.learners.objective import Objective
        from shortcut.learners.scoring import scores

        training = training_of(self)
        assert training is not None
        found, labels = torch.tensor(scores(model, sample.val.x, device)).float(), torch.tensor(sample.val.y)
        loss = Objective(training.loss)(found[None], labels[None])
        return super().measure(model, sample, device) | {"val_loss": float(loss)}
