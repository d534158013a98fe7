"""Trials that say whether runs would train under `VmapTrainer` as they do alone."""

import math
import pickle
import random
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shortcut.learners.optimizers import Own
from shortcut.learners.trainers.loop import Job, ModuleTrainer, SingleTrainer
from shortcut.learners.trainers.vmapped import VmapTrainer

MOST_CPU_WEIGHTS = 500_000  # past this, one run's products already keep a core busy
MOST_CPU_PIXELS = 200  # over all channels; on larger images, stacked convolutions are the slower
TRIAL_ROWS = 16
SCALES = np.geomspace(1e-4, 1e4, 32)  # of the gradients with which an optimizer is tried
_MODULE_STATE = set(vars(nn.Module()))


def why_not_stacked(job: Job) -> str | None:
    """Give the reason why a job's runs must train alone, or None. It spoils their models."""
    parameters = [parameter for parameter in job.models[0].parameters() if parameter.requires_grad]
    convolves = any(isinstance(layer, nn.Conv2d | nn.Conv3d) for layer in job.models[0].modules())
    convolves_much = convolves and job.splits[0].x[0].size > MOST_CPU_PIXELS
    if job.device.startswith("cpu") and (convolves_much or sum(map(torch.numel, parameters)) > MOST_CPU_WEIGHTS):
        return "its network is too large to gain on a CPU"
    if any(parameter._backward_hooks or parameter._post_accumulate_grad_hooks for parameter in parameters):
        return "its network has hooks on its gradients"
    if job.training.group_step is not None and callable(job.training.loss):
        return "its loss is taken over groups of different sizes"
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):  # of an operation that vmap only loops over
            if callable(job.training.optimizer) and not _keeps_runs_apart(job, parameters):
                return "its optimizer would mix the runs of a stack"
            splits = [split.take(np.arange(len(split.y))[:TRIAL_ROWS]) for split in job.splits]
            return _compare_gradients(replace(job, splits=splits, device="cpu"))
    except Exception as error:
        return f"torch.vmap cannot take it ({str(error).partition('. ')[0]})"


def _keeps_runs_apart(job: Job, parameters: list[Any]) -> bool:
    """Step small stand-ins for the parameters alone and among other runs, under gradients from tiny to huge.

    An optimizer may change its ways after a warm-up. So unless it is torch's or ours, it takes as many steps as a run.
    """
    training = job.training
    alone = [torch.randn(np.minimum(one.shape, 4).tolist(), requires_grad=True) for one in parameters]
    stacks = {one: nn.Parameter(torch.stack([one] * 5)) for one in alone}  # a length that no other axis has
    optimizers = [Own(alone, training), Own(list(stacks.values()), training, stacked=True)]
    if optimizers[0].needs_closure:
        return False
    steps = len(SCALES)
    if not getattr(training.optimizer, "func", training.optimizer).__module__.startswith(("torch.", "shortcut.")):
        steps = max(steps, training.epochs * math.ceil(len(job.splits[0].y) / training.batch_size))
    for scale in np.resize(SCALES, steps):
        for one, stack in stacks.items():
            stack.grad = scale * torch.randn_like(stack)
            one.grad = stack.grad[0].clone()
        for optimizer in optimizers:
            optimizer.step()
        if not all(torch.allclose(one, stack[0], 1e-4, 1e-6) for one, stack in stacks.items()):
            return False
    return True


def _compare_gradients(job: Job) -> str | None:
    """Compare each run's gradients in the stack with those of its own module."""
    stack = VmapTrainer(job)
    rows = torch.arange(len(stack.x)).view(len(job.models), -1)
    starts = [job.generators[seed].get_state() for seed in job.seeds]
    before = torch.get_rng_state()
    stacked = torch.cat([gradient.reshape(len(rows), -1) for gradient in _gradients(stack, rows)], 1)
    if not before.equal(torch.get_rng_state()):
        return "it draws random numbers other than those of plain dropout"
    for run, model in enumerate(job.models):
        alone = SingleTrainer(replace(job, models=[model], splits=[job.splits[run]]))
        torch.set_rng_state(starts[run])
        hidden = _hidden_state(model, alone.objective.loss)
        own = torch.cat([gradient.flatten() for gradient in _gradients(alone, rows[:1])])
        if _hidden_state(model, alone.objective.loss) != hidden:
            return "its network or its loss changes some state at each step"
        if own.dist(stacked[run]) > 1e-3 * own.norm():
            return "its networks differ in more than their parameters and buffers"
    return None


def _gradients(trainer: ModuleTrainer, rows: Tensor) -> list[Tensor]:
    trainer.backward(*next(trainer.batches(rows)))
    return [parameter.grad for parameter in trainer.parameters if parameter.grad is not None]


def _hidden_state(model: nn.Module, loss: Any) -> list[Any]:
    """Note what a stack would not keep apart for each run: plain attributes, and Python's and NumPy's generators."""
    versions = {parameter: parameter._version for parameter in model.parameters()}
    state: list[Any] = [versions, set(model.buffers())]  # a buffer may be changed in place, but not replaced
    state += [random.getstate(), pickle.dumps(np.random.get_state())]  # noqa: NPY002
    for layer in (*model.modules(), loss):
        for name in getattr(layer, "__dict__", {}).keys() - _MODULE_STATE:
            try:
                state.append(pickle.dumps(getattr(layer, name)))
            except Exception:
                state.append(id(getattr(layer, name)))
    return state
