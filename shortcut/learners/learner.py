"""What a learner is. Describing one does not load torch."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from shortcut import checks
from shortcut.learners.training import Training
from shortcut.registry import register
from shortcut.tasks.sample import Sample

if TYPE_CHECKING:
    from torch import nn

Models = Sequence["nn.Module"]
Epochs = Sequence[int] | None  # in rising order; None is the end alone


class Learner:
    """Turns samples into trained models. A subclass must define `fit`, and may define any other method.

    If it keeps an `sc.Training` in `training`, checkpoints and remedies can change how long it trains.
    """

    def fit(self, samples: Sequence[Sample], seeds: Sequence[int], device: str) -> Models:
        """An `nn.Module` for each sample and seed, which gives one score a row. A score's sign is its class."""
        raise NotImplementedError

    def fit_at(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        """The models after each of these epochs, or at the end if `epochs` is None. By default, a `fit` for each."""
        for learner in [self] if epochs is None else (with_epochs(self, epoch) for epoch in epochs):
            yield learner.fit(samples, seeds, device)

    def stack_size(self, device: str) -> int:
        """The most samples that `fit` is given at once."""
        return 1

    def obstacle(self, task: Any, seed: int, device: str) -> str | None:
        """Why it must take this task's runs one at a time, whatever its `stack_size`; None if it need not."""
        return None

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        """More columns to store with a run."""
        return {}

    def operations(self, task: Any) -> float:
        """The multiplications and additions of one run, for estimates of cost; 0 if they are not known."""
        return 0

    def described(self) -> str:
        """What a caption calls it."""
        return name_of(self)


class Staged(Learner):
    """A learner that passes every checkpoint in one training. It defines `stages`, and not `fit`."""

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        """As `fit_at`."""
        raise NotImplementedError

    def fit(self, samples: Sequence[Sample], seeds: Sequence[int], device: str) -> Models:
        """A trained model for each sample and seed."""
        (models,) = self.stages(samples, seeds, device, None)
        return models

    def fit_at(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        """The models after each of these epochs."""
        own_fit = type(self).fit is not Staged.fit  # a subclass's, which `stages` would pass by
        return (super().fit_at if own_fit else self.stages)(samples, seeds, device, epochs)


@register("Wrapper")
@dataclass(frozen=True)
class Wrapper(Staged):
    """A learner around another, to which it leaves whatever it does not define.

    A subclass trains through `self.inner`, and adds its columns to those of `super().measure(...)`.
    """

    learner: Any

    def __post_init__(self) -> None:
        declared(self.learner, f"{type(self).__name__} wraps a learner, such as sc.MLP()")

    @property
    def inner(self) -> Learner:
        """The wrapped learner, with every method of a `Learner`."""
        return declared(self.learner)

    @property
    def name(self) -> str:
        """Every layer of the wrapping, for the `learner` column."""
        return f"{type(self).__name__.lower()} {name_of(self.learner)}"

    @property
    def version(self) -> Any:
        """That of a user's network, which stands in for source that cannot be read."""
        return getattr(self.learner, "version", None)

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        return self.inner.fit_at(samples, seeds, device, epochs)

    def stack_size(self, device: str) -> int:
        return self.inner.stack_size(device)

    def obstacle(self, task: Any, seed: int, device: str) -> str | None:
        return self.inner.obstacle(task, seed, device)

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        return self.inner.measure(model, sample, device)

    def operations(self, task: Any) -> float:
        return self.inner.operations(task)

    def described(self) -> str:
        return self.inner.described()


@dataclass(frozen=True)
class _Undeclared(Learner):
    """Any object with a learner's `fit`. Its inputs are floats, or the bytes of images."""

    learner: Any

    def fit(self, samples: Sequence[Sample], seeds: Sequence[int], device: str) -> Models:
        return self.learner.fit([_in_floats(sample) for sample in samples], seeds, device)

    def stack_size(self, device: str) -> int:
        return int(self.learner.stack_size(device)) if hasattr(self.learner, "stack_size") else 1

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        if not hasattr(self.learner, "measure"):
            return {}
        return self.learner.measure(model, _in_floats(sample), device)


@dataclass(frozen=True)
class _Estimator(Learner):
    """A scikit-learn classifier, which gets flat rows of floats and labels of ±1."""

    learner: Any

    def fit(self, samples: Sequence[Sample], seeds: Sequence[int], device: str) -> Models:
        from shortcut.learners.estimator import Fitted

        return [Fitted(self.learner, sample.train, seed) for sample, seed in zip(samples, seeds, strict=True)]


def _in_floats(sample: Sample) -> Sample:
    integers = any(part.x.dtype == np.int64 for part in vars(sample).values())
    return sample.mapped(lambda x: x.astype(np.float32)) if integers else sample


def declared(learner: Any, rule: str = "A learner is an sc.MLP(), an sc.Network(build) or an sc.Learner") -> Learner:
    """Anything that can learn, as a `Learner`. `rule` begins the refusal of anything else."""
    if isinstance(learner, type) or not callable(getattr(learner, "fit", None)):
        raise ValueError(f"{rule}, not {learner!r}")
    if getattr(type(learner), "fit", None) is Learner.fit:
        raise ValueError(f"{type(learner).__name__} must define fit(samples, seeds, device)")
    if hasattr(learner, "get_params") and not hasattr(learner, "stack_size"):
        return _Estimator(learner)
    if isinstance(learner, Staged) and type(learner).fit is Staged.fit:
        return learner
    checks.takes(learner.fit, 3, f"The fit of {type(learner).__name__} is called with samples, seeds and a device")
    return learner if isinstance(learner, Learner) else _Undeclared(learner)


def name_of(value: Any) -> str:
    """What the `task` or `learner` column calls it."""
    name = getattr(value, "name", None)
    return name if isinstance(name, str) else type(value).__name__.lower()


def innermost(learner: Any) -> Any:
    """A learner without its wrappers."""
    return innermost(learner.learner) if hasattr(learner, "learner") else learner


def training_of(learner: Any) -> Training | None:
    """The recipe of a learner, wrapped or not, if it has one."""
    training = getattr(innermost(learner), "training", None)
    return training if isinstance(training, Training) else None


def with_epochs(learner: Any, epochs: int) -> Any:
    """A learner, wrapped or not, that trains for another length of time."""
    if hasattr(learner, "learner"):
        changes = {"learner": with_epochs(learner.learner, epochs)}
    else:
        training = checks.instance("The learner's `training`", getattr(learner, "training", None), Training)
        changes = {"training": training.lasting(epochs)}
    if is_dataclass(learner) and set(changes) <= set(learner.__dataclass_fields__):
        return replace(learner, **changes)  # type: ignore[type-var]
    changed = copy.copy(learner)
    checks.set_fields(changed, **changes)
    return changed
