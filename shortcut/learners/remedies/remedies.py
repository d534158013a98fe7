"""Remedies for shortcut learning, each a learner around another.

A group is a label and a sign of the shortcut, so a remedy that needs groups needs `z` in the sample.
"""

import copy
import math
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from shortcut import checks, measures
from shortcut.learners import devices
from shortcut.learners.descent import Descent
from shortcut.learners.learner import (
    Epochs,
    Learner,
    Samples,
    Seeds,
    Staged,
    Stages,
    Wrapper,
    innermost,
    required_training,
    training_of,
    with_epochs,
)
from shortcut.learners.training import unchecked_copy
from shortcut.registry import register
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Sample, Split

# A resampled training set is about this many times longer, and is passed over that much less often.
STRETCH = 4


class Remedy(Wrapper):
    """A wrapper whose runs gain `val_worst_group_accuracy`, to choose settings by, if the validation set has groups."""

    def unwrapped(self, model: Any, sample: Sample, device: str) -> tuple[Any, Sample]:
        """Return a run's model and sample as the wrapped learner knows them, for that learner's measures."""
        return model, sample

    def measure(self, model: Any, sample: Sample, device: str) -> dict[str, float]:
        from shortcut.learners.scoring import scores

        columns = super().measure(*self.unwrapped(model, sample, device), device)
        val = sample.val
        if val.z is None:
            return columns
        accuracies = measures.group_accuracies(np.sign(scores(model, val.x, device)), val.y, val.z[:, 0])
        return columns | {"val_worst_group_accuracy": accuracies.min()}


@register("Whitened")
@dataclass(frozen=True)
class Whitened(Remedy):
    """Centres the inputs, and gives every direction in which the training set varies a variance of 1.

    The directions are found on the CPU, whatever the device.

    Args:
        learner: any learner.
        shrinkage: a share of the largest variance that is added to each first, so that faint directions stay faint.

    Example:
        >>> import shortcut as sc
        >>> linear = sc.MLP(depth=0, training=sc.Training(epochs=5))
        >>> runs = sc.sweep(sc.Vectors(), [linear, sc.Whitened(linear)], seeds=1, workers=1)
        >>> bool(runs.bias[1] < runs.bias[0])
        True
    """

    METHOD_VERSION = 1

    shrinkage: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.fields(self, shrinkage=(checks.non_negative,))

    def stages(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        from torch import nn

        from shortcut.learners.remedies.whitening import Whitening

        layers = [Whitening(sample.train.x, self.shrinkage) for sample in samples]
        whitened = [sample.mapped(layer.of_array) for sample, layer in zip(samples, layers, strict=True)]
        for models in self.inner.fit_at(whitened, seeds, device, epochs):
            yield list(map(nn.Sequential, layers, models))

    def unwrapped(self, model: Any, sample: Sample, device: str) -> tuple[Any, Sample]:
        return model[1], sample.mapped(model[0].of_array)


@register("Averaged")
@dataclass(frozen=True)
class Averaged(Wrapper):
    """Takes the mean of the weights at the ends of the last epochs.

    That removes the jitter that the last steps leave, and changes nothing about the path. Running statistics of batch
    normalisation are averaged too.

    Args:
        learner: any learner with a `training`.
        share: the share of the epochs to average, which is rounded up.

    Example:
        >>> import shortcut as sc
        >>> learner = sc.Averaged(sc.MLP(depth=1, width=8, training=sc.Training(epochs=4)), share=0.5)
        >>> sc.sweep(sc.Vectors(), learner, seeds=1).learner.tolist()
        ['averaged mlp']
    """

    METHOD_VERSION = 1

    share: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.fields(self, share=(checks.number, 0, 1))
        required_training(self.learner, "Averaged needs epochs")

    def stages(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        from torch.optim.swa_utils import AveragedModel, get_swa_avg_fn

        windows = {}  # the epochs that each checkpoint averages
        for end in epochs or [innermost(self).training.epochs]:
            count = max(1, math.ceil(round(self.share * end, 9)))
            windows[end] = range(end + 1 - count, end + 1)
        visited = sorted(set().union(*windows.values()))
        means = {}
        for epoch, models in zip(visited, self.inner.fit_at(samples, seeds, device, visited), strict=True):
            for end, window in windows.items():
                if epoch == window.start:
                    # Left to choose, torch averages otherwise on CUDA, and refuses batch normalisation's counter.
                    means[end] = [AveragedModel(model, avg_fn=get_swa_avg_fn(), use_buffers=True) for model in models]
                if epoch in window:
                    for mean, model in zip(means[end], models, strict=True):
                        mean.update_parameters(model)
            if epoch in windows:
                yield [mean.module for mean in means.pop(epoch)]


class Resampling(Remedy):
    """A remedy that shows each training row in proportion to its weight. By default, all groups weigh the same.

    The number of examples seen stays as it was. More would be longer training, which is a remedy of its own.
    """

    def _weights(self, samples: Samples, seeds: Seeds, device: str) -> Any:
        """Yield the weights of each run's training rows."""
        for sample in samples:
            groups = _groups(self, sample.train, "training")
            yield 1 / np.bincount(groups)[groups]

    def stages(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        runs = list(zip(samples, self._weights(samples, seeds, device), seeds, strict=True))
        training = training_of(self)
        if training is None:
            yield self.inner.fit([_resampled(*run, 1) for run in runs], seeds, device)
            return
        # Checkpoints share a training if they stretch the set alike, as all multiples of STRETCH do.
        for stretch, checkpoints in devices.from_one_state(groupby(epochs or [training.epochs], _stretch)):
            learner = with_epochs(self.inner, round(training.epochs / stretch))
            passes = epochs and [round(epoch / stretch) for epoch in checkpoints]
            yield from learner.fit_at([_resampled(*run, stretch) for run in runs], seeds, device, passes)

    def count_steps(self, rows: int, epochs: int) -> int:
        stretch = _stretch(epochs)  # fewer passes over more rows have fewer short batches
        return super().count_steps(round(rows * stretch), round(epochs / stretch))


@register("Balanced")
@dataclass(frozen=True)
class Balanced(Resampling):
    """Shows the four groups equally often, in as many steps as the learner would take alone.

    The training set is resampled once, to about four times its length, and passed over a quarter as often, so it needs
    that much more memory. Checkpoints at multiples of four epochs share one training, and others may each take their
    own. A learner with no `training` gets a set of the original length.

    Args:
        learner: any learner. The task's training set must have `z`.

    Example:
        >>> import shortcut as sc
        >>> linear = sc.MLP(depth=0, training=sc.Training(epochs=4))
        >>> runs = sc.sweep(sc.Vectors(), [linear, sc.Balanced(linear)], seeds=1, workers=1)
        >>> bool(runs.bias[1] < runs.bias[0])
        True
    """

    METHOD_VERSION = 1


@register("JTT")
@dataclass(frozen=True)
class JTT(Resampling):
    """Just Train Twice (Liu et al. 2021): stop a first model early, then train a new one that repeats its mistakes.

    The second training takes as many steps as the learner would take alone. It resamples as `Balanced` does.

    Args:
        learner: any learner. One with no `training` cannot be stopped early, so its first model trains in full.
        first_epochs: how long the first model trains.
        upweight: how many times as often the second model sees each of the first one's mistakes.

    Example:
        >>> import shortcut as sc
        >>> learner = sc.JTT(sc.MLP(depth=0, training=sc.Training(epochs=4)), first_epochs=1, upweight=3)
        >>> "val_worst_group_accuracy" in sc.sweep(sc.Vectors(), learner, seeds=1)
        True
    """

    METHOD_VERSION = 1

    first_epochs: int = 10
    upweight: float = 5.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.fields(
            self,
            first_epochs=(checks.whole, 1, 100_000),
            upweight=(checks.number, 0, 1e6),
        )

    def _weights(self, samples: Samples, seeds: Seeds, device: str) -> Any:
        from shortcut.learners.scoring import scores

        first = with_epochs(self.inner, self.first_epochs) if training_of(self) else self.inner
        for model, sample in zip(first.fit(samples, seeds, device), samples, strict=True):
            right = scores(model, sample.train.x, device) * sample.train.y > 0
            yield np.where(right, 1, self.upweight)


@register("GroupDRO")
@dataclass(frozen=True)
class GroupDRO(Resampling):
    """Minimises the worst group's loss (Sagawa et al. 2020). Its batches are those of `Balanced`.

    Args:
        learner: an `MLP`, a `Network` or a `ResNet`. The task's training set must have `z`.
        step_size: at each batch, a group's weight is multiplied by exp(`step_size` × its loss).

    Example:
        >>> import shortcut as sc
        >>> linear = sc.MLP(depth=0, training=sc.Training(epochs=4))
        >>> runs = sc.sweep(sc.Vectors(), [linear, sc.GroupDRO(linear)], seeds=1, workers=1)
        >>> bool(runs.bias[1] < runs.bias[0])
        True
    """

    METHOD_VERSION = 1

    step_size: float = 0.01

    def __post_init__(self) -> None:
        if not isinstance(self.learner, Descent):
            raise ValueError(
                "GroupDRO changes the loss of each step, so it wraps an sc.MLP, an sc.Network or an sc.ResNet, not a "
                f"{type(self.learner).__name__}. Put any other wrapper outside it."
            )
        checks.fields(self, step_size=(checks.non_negative,))

    @property
    def inner(self) -> Learner:
        return replace(self.learner, training=unchecked_copy(self.learner.training, group_step=self.step_size))


@register("DFR")
@dataclass(frozen=True)
class DFR(Remedy):
    """Deep feature reweighting (Kirichenko et al. 2023): train as usual, then refit the last layer alone.

    The new layer is the mean of L1 logistic regressions on group-balanced draws from the validation set. The run's
    validation measures are therefore not held out. The regressions run on the CPU.

    Args:
        learner: any learner whose score comes straight from an `nn.Linear`. The validation set must have `z`.
        refits: how many regressions are averaged.
        inverse_penalties: the values of C to choose from. Each is fitted on half of the validation set, and the one
            with the best worst group on the other half is used.

    Example:
        >>> import shortcut as sc
        >>> linear = sc.MLP(depth=0, training=sc.Training(epochs=1))
        >>> runs = sc.sweep(sc.Vectors(dimension=2), [linear, sc.DFR(linear)], seeds=1, workers=1)
        >>> bool(runs.bias[1] < runs.bias[0])
        True
    """

    METHOD_VERSION = 1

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

    def stages(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        from shortcut.learners.remedies.last_layer import refit

        groups = [_groups(self, sample.val, "validation", least=2) for sample in samples]
        for models in self.inner.fit_at(samples, seeds, device, epochs):
            if not isinstance(innermost(self), Staged):  # a user's learner may return a module that the user keeps
                models = [copy.deepcopy(model) for model in models]
            for model, sample, group, seed in zip(models, samples, groups, seeds, strict=True):
                refit(model, sample, group, self.inverse_penalties, self.refits, seed, device)
            yield models


def _groups(remedy: Remedy, split: Split, part: str, least: int = 1) -> np.ndarray:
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


def _stretch(epochs: int) -> float:
    """Return a factor near STRETCH on a training set's length, such that whole passes are as long as these epochs."""
    return epochs / max(1, epochs // STRETCH) if epochs else STRETCH


def _resampled(sample: Sample, weights: np.ndarray, seed: int, stretch: float) -> Sample:
    rng = stream(seed, "resampling")
    order = rng.permutation(len(weights))
    size = round(len(weights) * stretch)
    # Evenly spaced draws give every row its share to within one copy.
    draws = (rng.random() + np.arange(size)) / size
    edges = np.cumsum(weights[order])[:-1] / weights.sum()
    return replace(sample, train=sample.train.take(order[np.searchsorted(edges, draws)]))
