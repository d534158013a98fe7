"""A learner whose runs also record where the trained model looks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from shortcut import checks
from shortcut.learners.learner import Epochs, Models, Wrapper
from shortcut.registry import register
from shortcut.tasks.sample import Sample

if TYPE_CHECKING:
    from torch import nn


@register("Explained")
@dataclass(frozen=True)
class Explained(Wrapper):
    """Adds `area_share` and a `<method>_share` for each map: the bird's part, averaged over some probes."""

    METHOD_VERSION: ClassVar[int] = 1
    name: ClassVar[str] = "explained"

    explained_probes: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.set_fields(self, explained_probes=checks.whole("explained_probes", self.explained_probes, 1, 10_000))

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        if any(sample.probe.masks is None for sample in samples):
            raise ValueError("Explained needs probes with masks, such as those of sc.Composites")
        return super().stages(samples, seeds, device, epochs)

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        """The extra columns of a run."""
        from shortcut.learners.images import attribution

        assert sample.probe.masks is not None
        rows = []
        for seed, (image, mask) in enumerate(
            zip(sample.probe.x[: self.explained_probes], sample.probe.masks, strict=False)
        ):
            found = {"area": np.ones(mask.shape)} | attribution.maps(model, image, seed, device)
            rows.append({f"{name}_share": attribution.share(values, mask) for name, values in found.items()})
        shares = {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
        return super().measure(model, sample, device) | shares
