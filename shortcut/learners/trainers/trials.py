"""Trials that say whether runs would train under `VmapTrainer` as they do alone."""

import pickle
import random
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

from shortcut.learners import scoring
from shortcut.learners.objective import Objective
from shortcut.learners.optimizers import Optimizer
from shortcut.learners.trainers.loop import Job, trainable
from shortcut.learners.trainers.vmapped import VmapTrainer
from shortcut.learners.training import Training

MOST_CPU_WEIGHTS = 500_000  # past this, one run's products already keep a core busy
TRIAL_ROWS = 16
TRIAL_STEPS = 32
_MODULE_STATE = set(vars(nn.Module()))


def why_not_stacked(job: Job) -> str | None:
    """Give the reason why a job's runs must train alone, or None. It needs two runs or more, and spoils them."""
    parameters = trainable(job.models[0])
    convolves = any(isinstance(layer, nn.Conv2d | nn.Conv3d) for layer in job.models[0].modules())
    if job.device.startswith("cpu") and (convolves or sum(map(torch.numel, parameters)) > MOST_CPU_WEIGHTS):
        return "its network is too large to gain on a CPU"
    if any(parameter._backward_hooks or parameter._post_accumulate_grad_hooks for parameter in parameters):
        return "its network has hooks on its gradients"
    if job.training.group_step is not None and callable(job.training.loss):
        return "its loss is taken over groups of different sizes"
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):  # of an operation that vmap only loops over
            if callable(job.training.optimizer) and not _is_elementwise(job.training, parameters):
                return "its optimizer does not treat each entry by itself"
            splits = [split.take(np.arange(len(split.y))[:TRIAL_ROWS]) for split in job.splits]
            return _compare_gradients(replace(job, splits=splits, device="cpu"))
    except Exception as error:
        if "random" in str(error):
            return "it draws random numbers at each step, as dropout does"
        return f"torch.vmap cannot take it ({str(error).partition('. ')[0]})"


def _is_elementwise(training: Training, parameters: list[Tensor]) -> bool:
    """Step small stand-ins for the parameters apart and as one matrix, under gradients from tiny to huge."""
    generator = torch.Generator().manual_seed(0)
    apart = [
        torch.randn(np.minimum(one.shape, 4).tolist(), generator=generator, requires_grad=True) for one in parameters
    ]
    joined = nn.Parameter(parameters_to_vector(apart).repeat(2, 1))
    # A stack keeps views of the matrix and of its gradient, so an optimizer must not replace either.
    values = joined.detach()
    joined.grad = gradients = torch.zeros_like(joined)
    optimizers = [Optimizer(apart, training), Optimizer([joined], training)]
    if optimizers[0].needs_closure:
        return False
    for scale in np.geomspace(1e-4, 1e4, TRIAL_STEPS):
        for parameter in apart:
            parameter.grad = scale * torch.randn(parameter.shape, generator=generator)
        gradient = parameters_to_vector(parameter.grad for parameter in apart)  # type: ignore[misc]
        gradients.copy_(torch.stack([gradient, 10 * gradient.flip(0)]))
        for optimizer in optimizers:
            optimizer.step()
        if not torch.allclose(values[0], parameters_to_vector(apart), 1e-4, 1e-6):
            return False
    return True


def _compare_gradients(job: Job) -> str | None:
    """Compare each run's gradients in the stack with those of its own module."""
    stack = VmapTrainer(job)
    rows = torch.arange(len(stack.x)).view(len(job.models), -1)
    stack.backward(rows)
    for run, model in enumerate(job.models):
        before = _hidden_state(model.train())
        scores = scoring.forward(model, scoring.as_float(stack.x[rows[run]]))
        if _hidden_state(model) != before:
            return "its network changes some state at each step"
        objective = Objective(job.training.loss, job.training.group_step)
        loss = objective(scores[None], *stack.targets(rows[run, None]))
        gradients = torch.autograd.grad(loss, trainable(model), materialize_grads=True)
        own = torch.cat([gradient.flatten() for gradient in gradients])
        stacked = torch.cat([gradient[run].flatten() for gradient in stack.gradients])
        if own.dist(stacked) > 1e-3 * own.norm():
            return "its networks differ in more than their parameters and buffers"
    return None


def _hidden_state(model: nn.Module) -> list[Any]:
    """Note what a stack would not keep apart for each run: plain attributes, and Python's and NumPy's generators."""
    versions = [parameter._version for parameter in model.parameters()]
    state: list[Any] = [versions, random.getstate(), pickle.dumps(np.random.get_state())]  # noqa: NPY002
    for layer in model.modules():
        for name in vars(layer).keys() - _MODULE_STATE:
            try:
                state.append(pickle.dumps(getattr(layer, name)))
            except Exception:
                state.append(id(getattr(layer, name)))
    return state
