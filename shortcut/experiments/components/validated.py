"""The loss on the validation set, to choose a learning rate by. It serves the chapter on components."""

from dataclasses import dataclass
from typing import Any

from shortcut.learners.learner import Wrapper, innermost, required_training
from shortcut.registry import register
from shortcut.tasks.sample import Sample


@register("Validated")
@dataclass(frozen=True)
class Validated(Wrapper):
    """Trains as the learner does. Its runs gain `val_loss`: the loss of its own recipe, on the validation set."""

    METHOD_VERSION = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        required_training(self.learner, "Validated needs a loss")

    def measure(self, model: Any, sample: Sample, device: str) -> dict[str, float]:
        import torch

        from shortcut.learners import objective, scoring

        scores = torch.tensor(scoring.scores(model, sample.val.x, device)).float()
        labels = torch.tensor(sample.val.y)
        loss = objective.Objective(innermost(self).training.loss)(scores[None], labels[None])
        return super().measure(model, sample, device) | {"val_loss": float(loss)}
