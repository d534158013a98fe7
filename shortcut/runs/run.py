"""One run: a task, a learner and a seed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from shortcut import checks
from shortcut.learners import devices
from shortcut.learners.learner import as_learner, name_of, training_of
from shortcut.runs.store import columns, keys
from shortcut.tasks.sample import Sample, Task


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
    epoch: int | None = None
    measures: Mapping[str, Measure] = field(default_factory=dict)

    @property
    def early_epoch(self) -> int | None:
        """The checkpoint's epoch, or None if that is the end of training, and so the run itself."""
        last = getattr(training_of(self.learner), "epochs", None)
        return None if self.epoch == last else self.epoch

    @cached_property
    def key(self) -> str:
        """The name under which a store keeps it."""
        return keys.key(self.task_description, self.learner_description, self.seed, self.early_epoch)

    @property
    def operations(self) -> float:
        """The multiplications and additions of its training, or 0 if they are not known."""
        # A user's task may mean anything by `train_size`.
        return as_learner(self.learner).operations(self.task) if keys.is_plain(self.task) else 0

    def __str__(self) -> str:
        return f"the learner {_in_words(self.learner)} on the task {_in_words(self.task)} at seed {self.seed}"


def _in_words(value: Any) -> str:
    """Its name, and the settings that are not at their defaults."""
    usual = {}
    if keys.is_ours(value):
        with suppress(TypeError):  # it has no defaults
            usual = columns.settings(type(value)())
    changed = [f"{name}={given}" for name, given in columns.settings(value).items() if given != usual.get(name)]
    return f"{name_of(value)!r} ({', '.join(changed)})" if changed else repr(name_of(value))


def sample_of(task: Task, seed: int, device: str) -> Sample:
    """A task's sample, refused if it is anything else. Call it inside `devices.isolated`."""
    devices.seed_all(seed)  # for a task that draws from a global generator
    with devices.using(device):  # for one that embeds its examples
        return checks.instance("What a task's sample(seed) returns", task.sample(seed), Sample)
