"""Remedies for shortcut learning, each a learner around another. Describing one does not load torch.

A group is a label and a sign of the shortcut, so a remedy that needs groups needs `z` in the sample.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from shortcut import checks, measures
from shortcut.learners.descent import Descent
from shortcut.learners.learner import Epochs, Models, Wrapper, declared, training_of, with_epochs
from shortcut.registry import register
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Sample, Split

if TYPE_CHECKING:
    from torch import nn

# A reweighted training set is about this many times longer, and is passed over that much less often.
STRETCH = 4


@dataclass(frozen=True)
class Remedy(Wrapper):
    """Its runs gain `val_worst_group_accuracy`, to choose settings by, if the validation set has groups."""

    def unwrapped(self, model: Any, sample: Sample, device: str) -> tuple[nn.Module, Sample]:
        """A run's model and sample as the wrapped learner knows them, for that learner's measures."""
        return model, sample

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        from shortcut.learners.scoring import scores

        found, val = super().measure(*self.unwrapped(model, sample, device), device), sample.val
        if val.z is None:
            return found
        accuracies = measures.group_accuracies(scores(model, val.x, device), val.y, val.z[:, 0])
        return found | {"val_worst_group_accuracy": float(accuracies.min())}


@register("Whitened")
@dataclass(frozen=True)
class Whitened(Remedy):
    """Centres the inputs, and gives every direction in which the training set varies a variance of 1.

    `shrinkage`, a share of the largest variance, is added to each first, so that faint directions stay faint.
    """

    METHOD_VERSION: ClassVar[int] = 1

    shrinkage: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.set_fields(self, shrinkage=checks.non_negative("shrinkage", self.shrinkage))

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        from torch import nn

        from shortcut.learners.remedies.steps import Whitening

        maps = [Whitening(sample.train.x, self.shrinkage) for sample in samples]
        whitened = [sample.mapped(step.of_array) for sample, step in zip(samples, maps, strict=True)]
        for models in self.inner.fit_at(whitened, seeds, device, epochs):
            yield [nn.Sequential(*pair) for pair in zip(maps, models, strict=True)]

    def unwrapped(self, model: Any, sample: Sample, device: str) -> tuple[nn.Module, Sample]:
        return model[1], sample.mapped(model[0].of_array)


@register("Balanced")
@dataclass(frozen=True)
class Balanced(Remedy):
    """Shows the four groups equally often, in as many steps as the learner would take alone."""

    METHOD_VERSION: ClassVar[int] = 1

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        weights = [_balancing(self, sample) for sample in samples]
        for learner, balanced, passes in _reweighted(self.learner, samples, weights, seeds, epochs):
            yield from learner.fit_at(balanced, seeds, device, passes)


@register("JTT")
@dataclass(frozen=True)
class JTT(Remedy):
    """Just Train Twice (Liu et al. 2021): stop a first model after `first_epochs`, then train a new one that
    sees the first one's mistakes `upweight` times as often, in as many steps as the learner would take alone.

    A learner with no `training` cannot be stopped early, so its first model trains in full.
    """

    METHOD_VERSION: ClassVar[int] = 1

    first_epochs: int = 10
    upweight: float = 5.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.set_fields(
            self,
            first_epochs=checks.whole("first_epochs", self.first_epochs, 1, 100_000),
            upweight=checks.number("upweight", self.upweight, 0, 1e6),
        )

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        from shortcut.learners.scoring import scores

        brief = with_epochs(self.inner, self.first_epochs) if training_of(self) else self.inner
        first = brief.fit(samples, seeds, device)
        weights = [
            np.where(scores(model, sample.train.x, device) * sample.train.y > 0, 1, self.upweight)
            for model, sample in zip(first, samples, strict=True)
        ]
        for learner, upsampled, passes in _reweighted(self.learner, samples, weights, seeds, epochs):
            yield from learner.fit_at(upsampled, seeds, device, passes)


@register("GroupDRO")
@dataclass(frozen=True)
class GroupDRO(Remedy):
    """Minimises the worst group's loss (Sagawa et al. 2020), for an `MLP`, a `Network` or a `ResNet`.

    Batches are those of `Balanced`. At each, a group's weight is multiplied by exp(`step_size` × its loss).
    """

    METHOD_VERSION: ClassVar[int] = 1

    step_size: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.learner, Descent):
            raise ValueError(
                "GroupDRO changes the loss of each step, so it wraps an sc.MLP, an sc.Network or an sc.ResNet, not a "
                f"{type(self.learner).__name__}. Put any other wrapper outside it."
            )
        checks.set_fields(self, step_size=checks.non_negative("step_size", self.step_size))

    def obstacle(self, task: Any, seed: int, device: str) -> str | None:
        return self.learner.obstacle(task, seed, device, self.step_size)

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        weights = [_balancing(self, sample) for sample in samples]
        for learner, balanced, passes in _reweighted(self.learner, samples, weights, seeds, epochs):
            yield from learner.stages(balanced, seeds, device, passes, self.step_size)


@register("DFR")
@dataclass(frozen=True)
class DFR(Remedy):
    """Deep feature reweighting (Kirichenko et al. 2023): train as usual, then refit the last layer alone.

    The new layer is the mean of `refits` L1 logistic regressions on group-balanced draws from the validation set.
    Their C is the one of `inverse_penalties` that, fitted on half of that set, has the best worst group on the
    other half. The run's validation measures are therefore not held out.
    """

    METHOD_VERSION: ClassVar[int] = 1

    refits: int = 10
    inverse_penalties: tuple[float, ...] = (1.0, 0.3, 0.1, 0.03, 0.01)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.inverse_penalties, tuple | list) or not self.inverse_penalties:
            raise ValueError(f"inverse_penalties must be a list of numbers, not {self.inverse_penalties!r}")
        checks.set_fields(
            self,
            refits=checks.whole("refits", self.refits, 1, 1000),
            inverse_penalties=tuple(checks.number("each of inverse_penalties", c, 0) for c in self.inverse_penalties),
        )

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        from shortcut.learners.remedies.steps import refit_last_layer

        groups = [_groups(self, sample.val, "validation", least=2) for sample in samples]
        for models in self.inner.fit_at(samples, seeds, device, epochs):
            for model, sample, group, seed in zip(models, samples, groups, seeds, strict=True):
                refit_last_layer(model, sample, group, self.inverse_penalties, self.refits, seed, device)
            yield models


def _groups(remedy: Wrapper, split: Split, part: str, least: int = 1) -> np.ndarray:
    name = type(remedy).__name__
    if split.z is None:
        raise ValueError(f"{name} needs group labels: give the {part} set as (x, y, z), with the shortcut first in z")
    groups = measures.groups(split.y, split.z[:, 0])
    counts = np.bincount(groups, minlength=measures.GROUP_COUNT)
    if counts.min() < least:
        raise ValueError(
            f"{name} needs at least {least} of each label with each sign of the shortcut, "
            f"and the {part} set has {counts.tolist()}"
        )
    return groups


def _balancing(remedy: Wrapper, sample: Sample) -> np.ndarray:
    groups = _groups(remedy, sample.train, "training")
    return 1 / np.bincount(groups)[groups]


def _reweighted(
    learner: Any, samples: Sequence[Sample], weights: Sequence[np.ndarray], seeds: Sequence[int], epochs: Epochs
) -> Iterator[tuple[Any, list[Sample], Epochs]]:
    """Learners, samples and checkpoints with which each row is seen in proportion to its weight.

    The number of examples seen stays as it was. More would be longer training, which is a remedy of its own.
    Checkpoints share a training if they stretch the set alike, as all multiples of `STRETCH` do.
    """

    def resampled(stretch: float) -> list[Sample]:
        return [_resampled(*run, stretch) for run in zip(samples, weights, seeds, strict=True)]

    def passes(epoch: int) -> int:
        return max(epoch // STRETCH, min(epoch, 1))

    training = training_of(learner)
    if training is None:
        yield declared(learner), resampled(1), None
        return
    for stretch, alike in groupby(epochs or [training.epochs], lambda e: e / passes(e) if e else STRETCH):
        yield (
            declared(with_epochs(learner, round(training.epochs / stretch))),
            resampled(stretch),
            epochs and [*map(passes, alike)],
        )


def _resampled(sample: Sample, weight: np.ndarray, seed: int, stretch: float) -> Sample:
    rng, data = stream(seed, "resampling"), sample.train
    size, order = round(len(weight) * stretch), rng.permutation(len(weight))
    # Evenly spaced draws give every row its share to within one copy.
    edges = np.cumsum(weight[order])[:-1] / weight.sum()
    return replace(sample, train=data.take(order[np.searchsorted(edges, (rng.random() + np.arange(size)) / size)]))
