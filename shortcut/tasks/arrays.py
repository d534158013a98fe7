"""Existing data as a task."""

from dataclasses import dataclass
from typing import Any, ClassVar

from shortcut import checks
from shortcut.registry import register
from shortcut.tasks.sample import Sample


@register("Arrays")
@dataclass(frozen=True, eq=False)
class Arrays:
    """Fixed data, given as to `Sample` and keyed by content. The seed then changes only the learner."""

    METHOD_VERSION: ClassVar[int] = 1

    train: Any
    val: Any
    probe: Any
    name: str = "arrays"

    def __post_init__(self) -> None:
        checks.instance("name", self.name, str)
        checks.set_fields(self, **vars(self.sample(0)))

    def sample(self, seed: int) -> Sample:
        """The same data at every seed."""
        return Sample(self.train, self.val, self.probe)
