"""What a learner is."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from shortcut import checks
from shortcut.learners import devices
from shortcut.learners.training import MAX_EPOCHS, Training, unchecked_copy
from shortcut.registry import register
from shortcut.tasks.sample import Sample

if TYPE_CHECKING:
    from torch import nn

# Runs that train together are a stack. Each has a sample and a seed, and gets a model.
Samples = Sequence[Sample]
Seeds = Sequence[int]
Models = Sequence["nn.Module"]
Epochs = Sequence[int] | None  # checkpoints in rising order; None is the end alone
Stages = Iterator[Models]  # the models at each checkpoint


class Learner:
    """Turns samples into trained models. A subclass must define `fit`, and may define any other method.

    If it keeps an `sc.Training` in `training`, checkpoints and remedies can change how long it trains.

    Example:
        >>> import shortcut as sc, torch
        >>> class Centroids(sc.Learner):
        ...     def fit(self, samples, seeds, device):
        ...         data = samples[0].train
        ...         model = torch.nn.Linear(data.x.shape[1], 1, bias=False)
        ...         model.weight.data[0] = torch.tensor(data.y @ data.x)
        ...         return [model]
        >>> sc.fit(sc.Vectors(dimension=10), Centroids())
        Linear(in_features=10, out_features=1, bias=False)
    """

    def fit(self, samples: Samples, seeds: Seeds, device: str) -> Models:
        """Train an `nn.Module` for each run. It gives one score a row, and the score's sign is the class.

        Args:
            samples: an `sc.Sample` for each run. There are at most `stack_size` of them.
            seeds: a seed for each run, from which to draw its random numbers.
            device: the torch name of the device to train on.
        """
        raise NotImplementedError

    def fit_at(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        """Yield the models at each checkpoint. By default, this calls `fit` once for each.

        Args:
            samples: as for `fit`.
            seeds: as for `fit`.
            device: as for `fit`.
            epochs: the checkpoints in rising order, or None for the end of training alone.
        """
        learners = [self] if epochs is None else [with_epochs(self, epoch) for epoch in epochs]
        for learner in devices.from_one_state(learners):
            yield learner.fit(samples, seeds, device)

    def stack_size(self, device: str) -> int:
        """Return the most runs that `fit` is given at once.

        Args:
            device: where they would train.
        """
        return 1

    def why_not_stacked(self, task: Any, seed: int, device: str) -> str | None:
        """Say why a task's runs must train one at a time whatever the `stack_size`, or return None.

        Args:
            task: the task of those runs.
            seed: the seed of one of them.
            device: where they would train.
        """
        return None

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        """Return more columns to store with a run.

        Args:
            model: the run's trained model.
            sample: the run's sample.
            device: where the model trained.
        """
        return {}

    def count_steps(self, rows: int, epochs: int) -> int:
        """Count the optimizer's steps, for the column `steps`. Only a learner that has a `training` is asked.

        Args:
            rows: the size of the training set.
            epochs: those up to the run's checkpoint.
        """
        return epochs * math.ceil(rows / innermost(self).training.batch_size)

    def operations(self, task: Any) -> float:
        """Count one run's multiplications and additions, for estimates of cost. Zero means unknown.

        Args:
            task: the run's task.
        """
        return 0

    def described(self) -> str:
        """Return what a caption calls this learner."""
        return name_of(self)


class Staged(Learner):
    """A learner that passes every checkpoint in one training. It defines `stages`, and not `fit`."""

    def stages(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        """Train once, and yield the models at each checkpoint. The arguments are those of `fit_at`."""
        raise NotImplementedError

    def fit(self, samples: Samples, seeds: Seeds, device: str) -> Models:
        with devices.isolated(seeds[0]):
            (models,) = self.stages(samples, seeds, device, None)
        return models

    def fit_at(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        own_fit = type(self).fit is not Staged.fit  # a subclass's, which `stages` would pass by
        train = super().fit_at if own_fit else self.stages
        return train(samples, seeds, device, epochs)


@register("Wrapper")
@dataclass(frozen=True)
class Wrapper(Staged):
    """A learner around another, to which it leaves whatever it does not define.

    A subclass trains through `self.inner`, and adds its columns to those of `super().measure(...)`.

    Args:
        learner: the learner to wrap.

    Example:
        >>> import shortcut as sc
        >>> class Counted(sc.Wrapper):
        ...     def measure(self, model, sample, device):
        ...         count = sum(parameter.numel() for parameter in model.parameters())
        ...         return super().measure(model, sample, device) | {"parameters": count}
        >>> learner = Counted(sc.MLP(depth=0, training=sc.Training(epochs=1)))
        >>> sc.sweep(sc.Vectors(dimension=10), learner, seeds=1).parameters.tolist()
        [11.0]
    """

    learner: Any

    def __post_init__(self) -> None:
        as_learner(self.learner)

    @property
    def inner(self) -> Learner:
        """The wrapped learner, with every method of a `Learner`."""
        return as_learner(self.learner)

    @property
    def name(self) -> str:
        """Every layer of the wrapping, for the `learner` column."""
        return f"{type(self).__name__.lower()} {name_of(self.learner)}"

    @property
    def version(self) -> Any:
        """The wrapped learner's `version`, which stands in for source that cannot be read."""
        return getattr(self.learner, "version", None)

    def stages(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        return self.inner.fit_at(samples, seeds, device, epochs)

    def stack_size(self, device: str) -> int:
        return self.inner.stack_size(device)

    def why_not_stacked(self, task: Any, seed: int, device: str) -> str | None:
        return self.inner.why_not_stacked(task, seed, device)

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        return self.inner.measure(model, sample, device)

    def count_steps(self, rows: int, epochs: int) -> int:
        return self.inner.count_steps(rows, epochs)

    def operations(self, task: Any) -> float:
        return self.inner.operations(task)

    def described(self) -> str:
        return self.inner.described()


@dataclass(frozen=True)
class _DuckTyped(Learner):
    """Adapts any object that has a learner's `fit`. Its inputs are floats, or the bytes of images."""

    learner: Any

    def fit(self, samples: Samples, seeds: Seeds, device: str) -> Models:
        return self.learner.fit([_in_floats(sample) for sample in samples], seeds, device)

    def stack_size(self, device: str) -> int:
        return self.learner.stack_size(device) if hasattr(self.learner, "stack_size") else 1

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        return self.learner.measure(model, _in_floats(sample), device) if hasattr(self.learner, "measure") else {}


class _Estimator(_DuckTyped):
    """Adapts a scikit-learn classifier."""

    def fit(self, samples: Samples, seeds: Seeds, device: str) -> Models:
        from shortcut.learners.estimator import Fitted

        return [Fitted(self.learner, sample.train, seed) for sample, seed in zip(samples, seeds, strict=True)]


def _in_floats(sample: Sample) -> Sample:
    return sample.mapped(lambda x: x.astype(np.float32)) if sample.train.x.dtype == np.int64 else sample


def as_learner(learner: Any) -> Learner:
    """Give anything that can learn the methods of a `Learner`, and refuse anything else."""
    if isinstance(learner, Staged) and type(learner).fit is Staged.fit:
        return learner
    if isinstance(learner, type) or not callable(getattr(learner, "fit", None)):
        raise ValueError(f"A learner is an sc.MLP(), an sc.Network(build) or an sc.Learner, not {learner!r}")
    kind = type(learner)
    if getattr(kind, "fit", None) is Learner.fit:
        raise ValueError(f"{kind.__name__} must define fit(samples, seeds, device)")
    if hasattr(learner, "get_params") and not hasattr(learner, "stack_size"):
        return _Estimator(learner)
    checks.takes(learner.fit, 3, f"The fit of {kind.__name__} is called with samples, seeds and a device")
    return learner if isinstance(learner, Learner) else _DuckTyped(learner)


def name_of(value: Any) -> str:
    """Return what the `task` or `learner` column calls a task or a learner."""
    name = getattr(value, "name", None)
    return name if isinstance(name, str) else type(value).__name__.lower()


def innermost(learner: Any) -> Any:
    """Return a learner without its wrappers."""
    return innermost(learner.learner) if hasattr(learner, "learner") else learner


def training_of(learner: Any) -> Training | None:
    """Return the recipe of a learner, wrapped or not, if it has one."""
    training = getattr(innermost(learner), "training", None)
    return training if isinstance(training, Training) else None


def required_training(learner: Any, need: str) -> Training:
    """Return a learner's recipe, or refuse one that has none. `need` says what the recipe is wanted for."""
    training = training_of(learner)
    if training is None:
        raise ValueError(f"{need}, and {name_of(learner)!r} has no sc.Training as its `training`")
    return training


def with_epochs(learner: Any, epochs: int) -> Any:
    """Return a copy of a learner that trains for another number of epochs.

    Args:
        learner: a learner with an `sc.Training`, or a wrapper around one.
        epochs: the new number, which may be 0.

    Example:
        >>> import shortcut as sc
        >>> from shortcut.learners.learner import with_epochs
        >>> with_epochs(sc.Whitened(sc.MLP()), 5).learner.training.epochs
        5
    """
    if hasattr(learner, "learner"):
        changes = {"learner": with_epochs(learner.learner, epochs)}
    else:
        training = required_training(learner, "The epochs are to change")
        changes = {"training": unchecked_copy(training, epochs=checks.whole("epochs", epochs, 0, MAX_EPOCHS))}
    if changes.keys() <= getattr(learner, "__dataclass_fields__", {}).keys():
        return replace(learner, **changes)
    return unchecked_copy(learner, **changes)
