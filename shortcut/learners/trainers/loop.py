"""The one training loop, and its step in ordinary PyTorch."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shortcut import measures
from shortcut.learners import devices, pulse, scoring
from shortcut.learners.learner import Epochs, Models, Seeds, Stages
from shortcut.learners.objective import Objective
from shortcut.learners.optimizers import Named, Own
from shortcut.learners.trainers.cpu_draws import cpu_draws
from shortcut.learners.training import Training, rows_used, unchecked_copy
from shortcut.tasks.sample import Split

GATHERED_FLOATS = 2**19  # of inputs at a time


@dataclass(frozen=True)
class Job:
    """Runs that train together: their untrained models, their training sets, which have one shape, and their seeds.

    `generators` has for each seed a copy of torch's generator, as building a model of that seed left it.
    """

    models: Models
    splits: list[Split]
    seeds: Seeds
    training: Training
    device: str
    generators: Any = None

    def masks(self, shape: Sequence[int], dropout: float) -> Tensor:
        """Draw for each run the factors that torch's dropout would draw next if the run were alone."""
        kept = 1 - dropout
        drawn = {seed: torch.empty(shape).bernoulli_(kept, generator=own) for seed, own in self.generators.items()}
        return torch.stack([drawn[seed] for seed in self.seeds]).div_(kept).to(self.device)


class Trainer:
    """The loop over epochs and batches. A subclass takes the step, and has every run's inputs end to end in `x`."""

    x: Tensor

    def __init__(self, job: Job) -> None:
        self.job = job
        self.training = job.training
        self.objective = Objective(job.training.loss, job.training.group_step)
        self._targets = [self._joined(split.y for split in job.splits)]
        if job.training.group_step is not None:
            groups = (measures.groups(split.y, np.asarray(split.z)[:, 0]) for split in job.splits)
            self._targets.append(self._joined(groups))

    def train(self, epochs: Epochs = None) -> Stages:
        """Yield the models at each checkpoint. The last are the job's own, and any before them are copies."""
        job = self.job
        training = job.training
        checkpoints = epochs or [training.epochs]
        size = len(job.splits[0].y)
        normalises = any(isinstance(layer, nn.modules.batchnorm._BatchNorm) for layer in job.models[0].modules())
        used = rows_used(size, training, normalises)
        steps = math.ceil(used / training.batch_size)  # in an epoch
        orders = {seed: training.orders(size, seed) for seed in job.seeds}  # runs of one seed share theirs
        starts = size * torch.arange(len(job.seeds), device=job.device)[:, None]
        report = pulse.listener.get()

        epoch = 0
        learning = True
        for checkpoint in checkpoints:
            while epoch < checkpoint and learning:
                drawn = {seed: next(order)[None, :used] for seed, order in orders.items()}
                rows = self._joined(drawn[seed] for seed in job.seeds) + starts
                for step, batch in enumerate(self.batches(rows), epoch * steps):
                    self.step(batch, training.factor(step, training.epochs * steps))
                    report(len(job.seeds) / (checkpoints[-1] * steps))
                epoch += 1
                learning = self.end_epoch()
            for model in job.models:
                _detach(model)
            models = job.models if checkpoint == checkpoints[-1] else copy.deepcopy(job.models)
            with torch.no_grad():
                self.write(models)
            random_state = devices.saved_random_state()  # measuring a checkpoint must not shift later dropout
            yield models
            random_state.close()

    def batches(self, rows: Tensor) -> Iterator[Any]:
        """Yield each step's inputs, labels and any groups. `rows` counts through all of `x`, in a line for each run.

        Narrow rows are gathered for many steps at once, which is quicker so long as they stay in the cache.
        """
        size = self.training.batch_size
        steps = max(1, GATHERED_FLOATS // (size * self.x[0].numel() * len(self.job.seeds)))
        for part in rows.split(size * steps, -1):
            x = self.x.index_select(0, part.flatten()).unflatten(0, part.shape)
            targets = [column.take(part) for column in self._targets]
            # An ordinary split would forbid a network to change its input in place.
            columns = (column.unsafe_split(size, rows.ndim - 1) for column in (x, *targets))
            yield from zip(*columns, strict=True)

    def step(self, batch: Any, factor: float, /) -> None:
        """Learn from a batch of each run, with the schedule's factor on the learning rate."""
        raise NotImplementedError

    def end_epoch(self) -> bool:
        """Say whether more training can change anything."""
        return True

    def write(self, models: Models) -> None:
        """Give the job's models, or copies of them, the weights that they should have now."""

    def _joined(self, arrays: Iterable[np.ndarray]) -> Tensor:
        return torch.as_tensor(np.concatenate(list(arrays)), device=self.job.device)


class ModuleTrainer(Trainer):
    """Takes a step by autograd."""

    def __init__(self, job: Job, model: nn.Module, tensors: Iterable[Tensor]) -> None:
        """`model` is on the device. It is trained through those of `tensors` that are not frozen."""
        super().__init__(job)
        self.x = torch.cat([scoring.inputs(model, split.x, job.device) for split in job.splits])
        self.model = model.train()
        self.parameters = [tensor for tensor in tensors if tensor.requires_grad]
        if callable(job.training.optimizer):
            self.optimizer: Any = Own(self.parameters, job.training, stacked=len(job.models) > 1)
        else:
            self.optimizer = Named(self.parameters, job.training)

    def scores(self, x: Tensor) -> Tensor:
        """Score a batch of inputs."""
        return scoring.forward(self.model, x)

    def backward(self, x: Tensor, *targets: Tensor) -> Any:
        """Set the parameters' gradients from a batch, and return the loss if the optimizer needs it.

        No gradient goes into any other module of the user's that the model calls.
        """
        for parameter in self.parameters:
            parameter.grad = None
        self.latest = scores = self.scores(x)
        if self.objective.is_squares and not self.optimizer.needs_closure:  # which saves a tenth of a small step
            return scores.backward(self.objective.gradient(scores, *targets), inputs=self.parameters)
        loss = self.objective(scores, *targets)
        loss.backward(inputs=self.parameters)
        return loss

    def step(self, batch: Any, factor: float) -> None:
        self.optimizer.step(factor, lambda: self.backward(*batch))


class SingleTrainer(ModuleTrainer):
    """Trains one module in ordinary PyTorch.

    Args:
        job: a job of one run.
        augment: changes each batch of inputs.
        best_on: a validation set. If it is given, the weights are those of the first epoch most accurate on it.
    """

    def __init__(
        self, job: Job, augment: Callable[[Tensor], Tensor] = lambda x: x, best_on: Split | None = None
    ) -> None:
        model = job.models[0].to(job.device)
        super().__init__(job, model, model.parameters())
        self.augment = augment
        self.draws_on_device = not self.x.is_cpu
        self.best_on = best_on
        self.best_accuracy = -1
        self.best_weights: Any = None

    def batches(self, rows: Tensor) -> Iterator[Any]:
        for x, *targets in super().batches(rows[0]):
            yield self.augment(scoring.as_float(x)), *targets

    def step(self, batch: Any, factor: float) -> None:
        if not self.draws_on_device:
            super().step(batch, factor)
            return
        before = torch.get_rng_state()
        with cpu_draws():
            super().step(batch, factor)
        self.draws_on_device = not before.equal(torch.get_rng_state())  # if it drew nothing, save the overhead

    def end_epoch(self) -> bool:
        if not self.x.is_meta and self.latest.isnan().any():
            return False
        if self.best_on:
            scores = scoring.scores(self.model, self.best_on.x, self.job.device)
            accuracy = np.mean((scores > 0) == (self.best_on.y > 0))
            if accuracy > self.best_accuracy:
                self.best_accuracy = accuracy
                self.best_weights = copy.deepcopy(self.model.state_dict())
        self.model.train()
        return True

    def write(self, models: Models) -> None:
        if self.best_weights:
            models[0].load_state_dict(self.best_weights)


def _detach(model: nn.Module) -> None:
    """Cut from autograd's graph any results that layers keep, as pruned ones do, since those cannot be copied."""
    for attributes in map(vars, model.modules()):
        for name, value in attributes.items():
            if isinstance(value, Tensor) and value.grad_fn:
                attributes[name] = value.detach()


def warmed_up(training: Training) -> Training:
    """Give a recipe the image learners' schedule, unless it has one of its own."""
    return unchecked_copy(training, schedule="warmup_cosine") if training.schedule == "constant" else training
