"""Trials that say whether runs would train in a stack as they do alone. Each gives a reason why not, or None."""

import pickle
import random
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shortcut.learners.objective import Objective
from shortcut.learners.optimizers import Optimizer
from shortcut.learners.scoring import as_float, forward, inputs
from shortcut.learners.steps.loop import Job
from shortcut.learners.steps.mapped import Mapped
from shortcut.learners.training import Training
from shortcut.tasks.sample import Split

MOST_CPU_WEIGHTS = 500_000  # past this, one run's products already keep a core busy
TRIAL_ROWS, TRIAL_STEPS = 16, 32
_MODULE_STATE = set(vars(nn.Module()))


def of_job(job: Job) -> str | None:
    """The trials, on a job of two runs or more. Its models are left fit to train only if they pass."""
    layers = list(job.models[0].modules())
    learnt = [parameter for parameter in job.models[0].parameters() if parameter.requires_grad]
    convolves = any(isinstance(layer, nn.Conv2d | nn.Conv3d) for layer in layers)
    if job.device.startswith("cpu") and (convolves or sum(map(torch.numel, learnt)) > MOST_CPU_WEIGHTS):
        return "its network is too large to gain on a CPU"
    if any(parameter._backward_hooks or parameter._post_accumulate_grad_hooks for parameter in learnt):
        return "its network has hooks on its gradients"
    if job.worst_group_step is not None and callable(job.training.loss):
        return "its loss is taken over groups of different sizes"
    splits = [Split(split.x[:TRIAL_ROWS], split.y[:TRIAL_ROWS]) for split in job.splits]
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):  # of an operation that vmap only loops over
            trial = replace(job, splits=splits, device="cpu", worst_group_step=None)
            return of_optimizer(job.training, learnt) or _of_networks(trial)
    except Exception as error:
        if "random" in str(error):
            return "it draws random numbers at each step, as dropout does"
        if "data-dependent" in str(error) or ".item()" in str(error) or "dynamic shape" in str(error):
            return "what its network or loss computes depends on the data's values"
        if lacking := re.search(r"(?i)batching rule .*?aten::(\w+)", str(error)):
            return f"torch.vmap cannot take its operation {lacking[1]}"
        return f"torch.vmap cannot take it ({str(error).partition(chr(10))[0][:100]})"


def of_optimizer(training: Training, parameters: Sequence[Tensor]) -> str | None:
    """Step these parameters' likes apart and as one matrix, under gradients from tiny to huge."""
    if isinstance(training.optimizer, str):
        return None
    generator, reason = torch.Generator().manual_seed(0), "its optimizer does not treat each entry by itself"
    apart = [nn.Parameter(torch.randn([min(n, 4) for n in p.shape], generator=generator)) for p in parameters]
    joined = nn.Parameter(nn.utils.parameters_to_vector(apart).detach().repeat(2, 1))
    memory, optimizers = joined.data_ptr(), [Optimizer(apart, training), Optimizer([joined], training)]
    if optimizers[0].needs_closure:
        return reason
    for scale in np.geomspace(1e-4, 1e4, TRIAL_STEPS):
        for parameter in apart:
            parameter.grad = scale * torch.randn(parameter.shape, generator=generator)
        gradient = torch.cat([parameter.grad.flatten() for parameter in apart])  # type: ignore[union-attr]
        joined.grad = handed = torch.stack([gradient, 10 * gradient.flip(0)])
        for optimizer in optimizers:
            optimizer.step()
        in_place = joined.data_ptr() == memory and joined.grad is handed
        if not (in_place and torch.allclose(joined[0], nn.utils.parameters_to_vector(apart), 1e-4, 1e-6)):
            return reason
    return None


def _of_networks(job: Job) -> str | None:
    """Compare each run's gradients in the stack with its own module's."""
    stack, count = Mapped(job), len(job.models)
    stack.backward(torch.arange(len(stack.x)).view(count, -1))
    for index, (model, split) in enumerate(zip(job.models, job.splits, strict=True)):
        x, before = as_float(inputs(model, split.x, "cpu")), _outside_torch(model)
        buffers = [buffer.clone() for buffer in model.buffers()]
        loss = Objective(job.training.loss)(forward(model.train(), x)[None], torch.tensor(split.y)[None])
        if _outside_torch(model) != before:
            return "its network changes some state at each step"
        learnt = [parameter for parameter in model.parameters() if parameter.requires_grad]
        own = torch.cat([part.flatten() for part in torch.autograd.grad(loss, learnt, materialize_grads=True)])
        stacked = torch.cat([gradient[index].flatten() for gradient in stack.gradients])
        if (own - stacked).norm() > 1e-3 * own.norm():
            return "its networks differ in more than their parameters and buffers"
        for buffer, values in zip(model.buffers(), buffers, strict=True):
            buffer.detach().copy_(values)
    return None


def _outside_torch(model: nn.Module) -> list[Any]:
    """What a stack would not keep apart for each run: plain attributes, and Python's and NumPy's random numbers."""
    values = [v for layer in model.modules() for name, v in vars(layer).items() if name not in _MODULE_STATE]
    found: list[Any] = [random.getstate(), [parameter._version for parameter in model.parameters()]]
    for value in (*values, np.random.get_state()):  # noqa: NPY002
        try:
            found.append(pickle.dumps(value))
        except Exception:
            found.append(id(value))
    return found
