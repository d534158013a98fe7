"""The one training loop, and ordinary PyTorch as its plainest step."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shortcut import measures
from shortcut.learners import devices, pulse
from shortcut.learners.learner import Epochs
from shortcut.learners.objective import Objective
from shortcut.learners.optimizers import Optimizer
from shortcut.learners.scoring import as_float, evaluate, forward, inputs
from shortcut.learners.training import Training
from shortcut.tasks.sample import Split


@dataclass(frozen=True)
class Job:
    """Runs that train together: their untrained models, training sets of one shape, and seeds."""

    models: Sequence[nn.Module]
    splits: Sequence[Split]
    seeds: Sequence[int]
    training: Training
    device: str
    worst_group_step: float | None = None


class Stepper:
    """The loop over epochs and batches. A subclass takes the step."""

    def __init__(self, job: Job) -> None:
        self.job, self.objective = job, Objective(job.training.loss, job.worst_group_step)
        self._labels = torch.tensor(np.concatenate([split.y for split in job.splits]), device=job.device)
        self._groups = None
        if job.worst_group_step is not None:
            groups = [measures.groups(split.y, np.asarray(split.z)[:, 0]) for split in job.splits]
            self._groups = torch.tensor(np.concatenate(groups), device=job.device)

    def batches(self, order: Tensor) -> Iterable[Any]:
        """An epoch's batches, by default as rows. `order` has a line for each run, and counts through all the sets."""
        return order.split(self.job.training.batch_size, 1)

    def step(self, batch: Any, factor: float, /) -> None:
        """Learn from a batch of each run."""
        raise NotImplementedError

    def write(self, models: Sequence[nn.Module]) -> None:
        """Give the job's models, or copies of them, the weights that they should have now."""

    def end_epoch(self) -> bool:
        """Whether more training can change anything."""
        return True

    def targets(self, rows: Tensor) -> tuple[Tensor, Tensor | None]:
        """The labels of these rows, and their groups if the objective needs them."""
        return self._labels.take(rows), None if self._groups is None else self._groups.take(rows)

    def train(self, epochs: Epochs = None) -> Iterator[Sequence[nn.Module]]:
        """The models after each of these epochs. The last are the job's own, and any before them are copies."""
        job, training, size = self.job, self.job.training, len(self.job.splits[0].y)
        epochs = [training.epochs] if epochs is None else epochs
        # Batch normalisation cannot train on a last batch of one.
        normalises = any(isinstance(layer, nn.modules.batchnorm._BatchNorm) for layer in job.models[0].modules())
        used = size - (normalises and size % training.batch_size == 1)
        batches, beat = math.ceil(used / training.batch_size), pulse.listener.get()
        orders = {seed: training.orders(size, seed) for seed in job.seeds}  # runs of one seed share theirs
        starts = size * torch.arange(len(job.seeds), device=job.device)[:, None]
        done, learning, steps = 0, True, training.epochs * batches
        for stop in epochs:
            while done < stop and learning:
                drawn = {seed: next(order)[:used] for seed, order in orders.items()}
                order = torch.from_numpy(np.stack([drawn[seed] for seed in job.seeds])).to(job.device) + starts
                share = len(job.seeds) / (epochs[-1] * batches)
                for step, batch in enumerate(self.batches(order), done * batches):
                    self.step(batch, training.factor(step, steps))
                    beat(share)
                done, learning = done + 1, self.end_epoch()
            models = job.models if stop == epochs[-1] else copy.deepcopy(job.models)
            self.write(models)
            state = devices.saved_random_state()  # measuring a checkpoint must not shift the dropout that follows
            yield models
            state.close()


class Plain(Stepper):
    """One module, in ordinary PyTorch. With `best_on`, its weights are those of the first epoch most accurate there."""

    def __init__(
        self, job: Job, augment: Callable[[Tensor], Tensor] = lambda x: x, best_on: Split | None = None
    ) -> None:
        super().__init__(job)
        self.model, self.augment = job.models[0].to(job.device), augment
        self.x = inputs(self.model, job.splits[0].x, job.device)
        self.optimizer = Optimizer((p for p in self.model.parameters() if p.requires_grad), job.training)
        self.best = _Best(self.model, best_on, job.device) if best_on else None
        self.model.train()

    def step(self, rows: Tensor, factor: float) -> None:
        x, targets = self.augment(as_float(self.x[rows[0]])), self.targets(rows)

        def backward() -> Tensor:
            self.optimizer.torch.zero_grad()
            self.loss = self.objective(forward(self.model, x)[None], *targets)
            self.loss.backward()
            return self.loss

        self.optimizer.step(factor, backward)

    def end_epoch(self) -> bool:
        if not self.loss.is_meta and self.loss.isnan():
            return False
        if self.best:
            self.best.consider(self.model)
        self.model.train()
        return True

    def write(self, models: Sequence[nn.Module]) -> None:
        if self.best and self.best.state:
            models[0].load_state_dict(self.best.state)


class _Best:
    """The weights that have been most accurate on a validation set."""

    def __init__(self, model: nn.Module, data: Split, device: str) -> None:
        self.x, self.positive = inputs(model, data.x, device), torch.tensor(data.y > 0, device=device)
        self.right = -1
        self.state: dict[str, Tensor] = {}

    def consider(self, model: nn.Module) -> None:
        with torch.no_grad():
            right = int(((evaluate(model.eval(), self.x) > 0) == self.positive).sum())
        if right > self.right:
            self.right, self.state = right, copy.deepcopy(model.state_dict())


def warmed_up(training: Training) -> Training:
    """The recipe with the image learners' schedule, unless it has one of its own."""
    if training.schedule != "constant":
        return training
    return replace(training.lasting(1), schedule="warmup_cosine").lasting(training.epochs)
