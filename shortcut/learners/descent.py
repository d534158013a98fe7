"""What the learners that train a module by an `sc.Training` share: the choice of step."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from shortcut.learners import devices
from shortcut.learners.learner import Epochs, Models, Staged
from shortcut.learners.training import Training
from shortcut.tasks.sample import Sample, Split

if TYPE_CHECKING:
    from torch import nn

    from shortcut.learners.steps.loop import Job, Stepper


class Descent(Staged):
    """A subclass has a `training`, and defines `untrained`. Its runs are stacked wherever that is faithful."""

    training: Training

    def untrained(self, x: np.ndarray, seed: int) -> nn.Module:
        """The module that a run on these inputs starts from. It seeds torch, if the module needs that."""
        raise NotImplementedError

    def stack_size(self, device: str) -> int:
        """The most runs that train at once. A stack that proves too large for the memory is halved."""
        return 32 if device.startswith("cpu") else 256

    @property
    def _always_stacks(self) -> bool:
        """Whether its stacks are known to be faithful, and need no trial."""
        return False

    def obstacle(self, task: Any, seed: int, device: str, worst_group_step: float | None = None) -> str | None:
        """Why this task's runs cannot be stacked faithfully, if they cannot."""
        if self._always_stacks:
            return None
        with devices.isolated():
            found = self._tried([task.sample(seed)], [seed], device, worst_group_step)
        return found if isinstance(found, str) else None

    def _tried(
        self, samples: Sequence[Sample], seeds: Sequence[int], device: str, worst_group_step: float | None
    ) -> Job | str:
        """These runs as one job; or why they cannot be one."""
        from shortcut.learners.steps import obstacles

        if self._always_stacks:
            return self._job(samples, seeds, device, worst_group_step)
        # With one more seed, so that a run takes the same route alone as in company.
        job = self._job([samples[0], *samples], [seeds[0] ^ 1, *seeds], device, worst_group_step)
        return obstacles.of_job(job) or replace(job, models=job.models[1:], splits=job.splits[1:], seeds=seeds)

    def _job(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, worst_group_step: float | None) -> Job:
        from shortcut.learners.steps.loop import Job

        splits = [sample.train for sample in samples]
        return Job(self._models(splits, seeds), splits, seeds, self.training, device, worst_group_step)

    def _models(self, splits: Sequence[Split], seeds: Sequence[int]) -> Models:
        """The untrained models of runs whose training sets have one `_form`."""
        return [self.untrained(split.x, seed) for split, seed in zip(splits, seeds, strict=True)]

    def _form(self, split: Split) -> Hashable:
        """What the training sets of one stack have in common."""
        return split.x.shape, split.x.dtype

    def _stacked(self, job: Job) -> Stepper:
        from shortcut.learners.steps.mapped import Mapped

        return Mapped(job)

    def _alone(self, job: Job, sample: Sample) -> Stepper:
        from shortcut.learners.steps.loop import Plain

        return Plain(job)

    def stages(
        self,
        samples: Sequence[Sample],
        seeds: Sequence[int],
        device: str,
        epochs: Epochs,
        worst_group_step: float | None = None,
    ) -> Iterator[Models]:
        """The models at each of these epochs. With a `worst_group_step`, the objective is GroupDRO's."""

        def chosen(places: list[int]) -> tuple[list[Sample], list[int], str, float | None]:
            return [samples[place] for place in places], [seeds[place] for place in places], device, worst_group_step

        def trained(places: list[int], job: Job | None = None) -> Iterator[dict[int, nn.Module]]:
            # A lone run is built only as it starts, since building seeds the random numbers that it will draw.
            stepper = self._stacked(job) if job else self._alone(self._job(*chosen(places)), samples[places[0]])
            for models in stepper.train(epochs):
                yield dict(zip(places, models, strict=True))

        alike = defaultdict(list)
        for place, sample in enumerate(samples):
            alike[self._form(sample.train)].append(place)
        parts = []
        for places in alike.values():
            job = self._tried(*chosen(places))
            parts += [trained([place]) for place in places] if isinstance(job, str) else [trained(places, job)]
        for stage in zip(*parts, strict=True):
            models = {place: model for part in stage for place, model in part.items()}
            yield [models[place] for place in range(len(samples))]
