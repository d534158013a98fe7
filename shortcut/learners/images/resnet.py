"""ResNet-18 from scratch, with the two recipes of Hermann et al. (C.4 and C.5)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from shortcut import checks
from shortcut.learners.descent import Descent
from shortcut.learners.training import Training
from shortcut.registry import register
from shortcut.tasks.sample import Sample

if TYPE_CHECKING:
    from torch import nn

    from shortcut.learners.steps.loop import Job, Stepper

FORWARD_OPERATIONS = 3.6e9  # at 224 px and a base width of 64
RECIPES = {
    "best_epoch": Training("adam", learning_rate=0.01, batch_size=64, epochs=100),
    "augmented": Training("adam", learning_rate=0.001, weight_decay=1e-5, batch_size=32, epochs=30),
}


@register("ResNet")
@dataclass(frozen=True)
class ResNet(Descent):
    """ResNet-18. `training` defaults to the published one for the recipe.

    The recipe "best_epoch" keeps the epoch of best validation accuracy (Fig. 4, 6A, 6B). "augmented" crops and
    flips, warms up and then decays the learning rate, and keeps the last epoch (Fig. 6C, B.9). `normalisation`
    maps pixels to [0, 1] ("unit"), to [−1, 1] ("symmetric") or by ImageNet's statistics ("imagenet").
    """

    METHOD_VERSION: ClassVar[int] = 1

    base_width: int = 64
    recipe: str = "best_epoch"
    normalisation: str = "symmetric"
    training: Training = field(default=None)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        recipe = checks.choice("recipe", self.recipe, RECIPES)
        checks.choice("normalisation", self.normalisation, ["unit", "symmetric", "imagenet"])
        checks.set_fields(
            self,
            base_width=checks.whole("base_width", self.base_width, 1, 256),
            training=checks.instance("training", self.training or RECIPES[recipe], Training),
        )
        checks.whole("batch_size, for batch normalisation,", self.training.batch_size, 2, 1_000_000)

    def stack_size(self, device: str) -> int:
        """One run at a time."""
        return 1

    def untrained(self, x: np.ndarray, seed: int) -> nn.Module:
        """The network that a run starts from. It takes images from 0 to 1."""
        import torch

        from shortcut.learners.images.resnet_layers import resnet18

        torch.manual_seed(seed)
        return resnet18(self.base_width, self.normalisation)

    def _tried(self, samples: Sequence[Sample], *_: Any) -> str:
        return "its convolutions bound its speed"

    def _alone(self, job: Job, sample: Sample) -> Stepper:
        from shortcut.learners.images.resnet_layers import crop_and_flip
        from shortcut.learners.steps.loop import Plain, warmed_up

        if self.recipe == "augmented":
            return Plain(replace(job, training=warmed_up(job.training)), augment=crop_and_flip)
        return Plain(job, best_on=sample.val)

    def operations(self, task: Any) -> float:
        shrink = getattr(task, "image_size", 0) / 224 * self.base_width / 64
        return 3 * FORWARD_OPERATIONS * shrink**2 * getattr(task, "train_size", 0) * self.training.epochs

    def described(self) -> str:
        return f"ResNet-18 of base width {self.base_width}"
