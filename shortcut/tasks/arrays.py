"""Existing data as a task."""

from dataclasses import dataclass
from typing import Any

from shortcut import checks
from shortcut.registry import register
from shortcut.tasks.sample import Sample


@register("Arrays")
@dataclass(frozen=True, eq=False)
class Arrays:
    """Fixed data as a task, known to a store by its content. The seed then changes only the learner.

    Args:
        train: a `Split`, or a tuple `(x, y)` or `(x, y, z)`.
        val: the same, for validation.
        probe: a `Probe`, or a tuple `(x, z)`.
        name: what the `task` column calls it.

    Example:
        >>> import shortcut as sc
        >>> x = [[2.0, 1.0], [-2.0, -1.0]]
        >>> sc.Arrays(train=(x, [1, 0]), val=(x, [1, 0]), probe=(x, x)).sample(seed=5).train.y.tolist()
        [1.0, -1.0]
    """

    METHOD_VERSION = 1

    train: Any
    val: Any
    probe: Any
    name: str = "arrays"

    def __post_init__(self) -> None:
        checks.instance("name", self.name, str)
        checks.set_fields(self, **vars(self.sample(0)))

    def sample(self, seed: int) -> Sample:
        """Give the same data at every seed."""
        return Sample(self.train, self.val, self.probe)
