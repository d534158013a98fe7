"""Learners that train a module by gradient descent: they build each run's network, and choose its trainer."""

from __future__ import annotations

from collections import defaultdict
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from shortcut.learners import devices
from shortcut.learners.learner import Epochs, Samples, Seeds, Staged, Stages
from shortcut.learners.training import Training
from shortcut.tasks.sample import Sample, Split

if TYPE_CHECKING:
    from torch import nn

    from shortcut.learners.trainers.loop import Job, Trainer


class Descent(Staged):
    """Trains one run at a time. A subclass has a `training`, and defines `untrained`."""

    training: Training

    def untrained(self, x: np.ndarray, seed: int) -> nn.Module:
        """Build the module that a run starts from, and seed the generators if it will draw from them.

        Args:
            x: the run's training inputs.
            seed: the run's seed.
        """
        raise NotImplementedError

    def trainer(self, job: Job, sample: Sample) -> Trainer:
        """Return the trainer for a job of one run."""
        from shortcut.learners.trainers.loop import SingleTrainer

        return SingleTrainer(job)

    def stages(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        def train(sample: Sample, seed: int) -> Stages:
            # A run is built only as it starts, since building seeds the random numbers that it will draw.
            job = self._job([sample], [seed], device)
            yield from self.trainer(job, sample).train(epochs)

        for stage in zip(*map(train, samples, seeds), strict=True):
            yield [model for (model,) in stage]

    def _job(self, samples: Samples, seeds: Seeds, device: str) -> Job:
        from shortcut.learners.trainers.loop import Job

        splits = [sample.train for sample in samples]
        models = [self.untrained(split.x, seed) for split, seed in zip(splits, seeds, strict=True)]
        return Job(models, splits, seeds, self.training, device)


class Stacked(Descent):
    """Trains many runs at once, unless a trial shows that they would then train differently."""

    def stack_size(self, device: str) -> int:
        return 32 if device.startswith("cpu") else 256

    def why_not_stacked(self, task: Any, seed: int, device: str) -> str | None:
        with devices.isolated(seed):
            return self._trial([task.sample(seed)], [seed], device)

    def stages(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        stacks = defaultdict(list)
        for run, sample in enumerate(samples):
            stacks[self._shape(sample.train)].append(run)
        trainings = []
        for runs in stacks.values():
            trainings.append(self._train([samples[run] for run in runs], [seeds[run] for run in runs], device, epochs))
        for stage in zip(*trainings, strict=True):
            models = dict(zip(chain(*stacks.values()), chain(*stage), strict=True))
            yield [models[run] for run in sorted(models)]

    def _shape(self, split: Split) -> Any:
        """Return what the training sets of one stack must have in common."""
        return split.x.shape, split.x.dtype

    def _train(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        """Train runs whose training sets have one shape."""
        from shortcut.learners.trainers.vmapped import VmapTrainer

        if self._trial(samples, seeds, device):
            return super().stages(samples, seeds, device, epochs)
        return VmapTrainer(self._job(samples, seeds, device)).train(epochs)

    def _trial(self, samples: Samples, seeds: Seeds, device: str) -> str | None:
        from shortcut.learners.trainers import trials

        # With one more seed, so that a run gets the same trainer alone as in company.
        return trials.why_not_stacked(self._job([samples[0], *samples], [seeds[0] ^ 1, *seeds], device))
