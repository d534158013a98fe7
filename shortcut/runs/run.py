"""One run: a task, a learner and a seed."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from shortcut import checks
from shortcut.learners import devices
from shortcut.learners.learner import declared, name_of, training_of
from shortcut.runs import measuring
from shortcut.runs.store import columns, keys
from shortcut.tasks.sample import Sample, Task

if TYPE_CHECKING:
    from torch import nn


class Measure(NamedTuple):
    """A user's function of a model and its sample, and the column that it fills."""

    name: str
    function: Callable[[Any, Sample], float]


@dataclass(frozen=True, eq=False)
class Run:
    """A run that may not have been made yet, or its checkpoint at an `epoch`.

    `measures` are a user's, each under the name and hash by which a record holds its value.
    """

    task: Task
    learner: Any
    seed: int
    task_description: keys.Description
    learner_description: keys.Description
    key: str
    epoch: int | None = None
    measures: Mapping[str, Measure] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"the learner {_in_words(self.learner)} on the task {_in_words(self.task)} at seed {self.seed}"


def _in_words(value: Any) -> str:
    """Its name, and the settings that are not at their defaults."""
    try:
        usual = columns.settings(type(value)()) if keys.is_ours(value) else {}
    except TypeError:  # it has no defaults
        usual = {}
    changed = [f"{name}={given}" for name, given in columns.settings(value).items() if given != usual.get(name)]
    return f"{name_of(value)!r} ({', '.join(changed)})" if changed else repr(name_of(value))


def early_epoch(learner: Any, epoch: int | None) -> int | None:
    """A checkpoint's epoch; None if it is the end of training, and so the run itself."""
    training = training_of(learner)
    return None if training is None or epoch == training.epochs else epoch


def check_task(task: Any) -> None:
    """Refuse what is not a task."""
    if isinstance(task, type) or not callable(getattr(task, "sample", None)):
        raise ValueError(f"A task is an object with sample(seed), such as sc.Vectors(), not {task!r}")


def sample_of(task: Task, seed: int) -> Sample:
    """A task's sample, refused if it is anything else."""
    return checks.instance("What a task's sample(seed) returns", task.sample(seed), Sample)


def fit(task: Task, learner: Any, seed: int = 0, *, device: str = "auto") -> nn.Module:
    """The model that a sweep trains for this seed: an `nn.Module` on the CPU, in evaluation mode.

    Args:
        task: an object with `sample(seed)`.
        learner: such as an `MLP`, a `Network` or your own `Learner`.
        seed: of the data, the initial weights and the batches.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
    """
    import torch

    from shortcut.learners.scoring import scores

    check_task(task)
    learner, device = declared(learner), devices.resolve(device)
    with devices.isolated():
        sample = sample_of(task, seed)
        torch.manual_seed(seed)
        (model,) = measuring.checked(learner.fit([sample], [seed], device), 1)
        if measuring.diverged(scores(model, sample.train.x, device)):
            warnings.warn("Training diverged. Lower the learning rate or the amplification.", stacklevel=2)
    return model.cpu()
