"""Averaging a network's weights over the end of its training."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from shortcut import checks
from shortcut.learners.learner import Epochs, Models, Wrapper, name_of, training_of
from shortcut.learners.training import required
from shortcut.registry import register
from shortcut.tasks.sample import Sample


@register("Averaged")
@dataclass(frozen=True)
class Averaged(Wrapper):
    """The mean of the weights at the ends of the last epochs, which are a `share` of all, rounded up.

    It removes the jitter that the last steps leave, and changes nothing about the path. Running statistics of batch
    normalisation are averaged too.
    """

    METHOD_VERSION: ClassVar[int] = 1

    share: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.set_fields(self, share=checks.number("share", self.share, 0, 1))
        required(training_of(self), "Averaged needs epochs", name_of(self.learner))

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        from torch.optim.swa_utils import AveragedModel

        training = training_of(self)
        assert training is not None
        starts = {end: end + 1 - max(1, math.ceil(round(self.share * end, 9))) for end in epochs or [training.epochs]}
        visited = sorted({epoch for end, start in starts.items() for epoch in range(start, end + 1)})
        means: dict[int, list[AveragedModel]] = {}
        for epoch, models in zip(visited, self.inner.fit_at(samples, seeds, device, visited), strict=True):
            for end in (end for end, start in starts.items() if start <= epoch <= end):
                if end not in means:
                    means[end] = [AveragedModel(model, use_buffers=True) for model in models]
                for mean, model in zip(means[end], models, strict=True):
                    mean.update_parameters(model)
            if epoch in starts:
                yield [mean.module for mean in means.pop(epoch)]
