"""Many copies of any one module trained at once, by `torch.vmap`."""

import copy
from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from shortcut.learners.optimizers import Optimizer
from shortcut.learners.scoring import as_float, forward, inputs
from shortcut.learners.steps.dense import padded
from shortcut.learners.steps.loop import Job, Stepper


def _tensors(model: nn.Module) -> list[Tensor]:
    return [*model.parameters(), *model.buffers()]


class Mapped(Stepper):
    """The optimizer sees one matrix, with a row for each run, so it must treat every entry by itself."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.template = copy.deepcopy(job.models[0]).to(job.device)
        self.x = torch.cat([inputs(self.template, split.x, job.device) for split in job.splits])
        self.template.train()
        # A batch of one matrix takes another route through BLAS, so a lone run gets a twin, and rounds as in company.
        self.copies = 1 if len(job.models) > 1 else 2
        each = [_tensors(model) for model in job.models] * self.copies
        self.state = [torch.stack(same).detach().to(job.device) for same in zip(*each, strict=True)]
        learnt = [place for place, tensor in enumerate(each[0]) if tensor.requires_grad]
        starts = [0, *accumulate(padded(each[0][place].numel()) for place in learnt)]
        weights = nn.Parameter(self.state[learnt[0]].new_zeros(len(each), starts[-1]))
        weights.grad = torch.zeros_like(weights)
        self.learnt, self.gradients = [], []
        for place, start in zip(learnt, starts, strict=False):
            stacked, columns = self.state[place], slice(start, start + each[0][place].numel())
            self.state[place] = weights.detach()[:, columns].view_as(stacked).copy_(stacked).detach().requires_grad_()
            self.learnt.append(self.state[place])
            self.gradients.append(weights.grad[:, columns].view_as(stacked))
        self.optimizer = Optimizer([weights], job.training)
        places = {id(tensor): place for place, tensor in enumerate(_tensors(self.template))}
        self._slots = [
            (table, name, places[id(tensor)])
            for layer in self.template.modules()
            for table in (layer._parameters, layer._buffers)
            for name, tensor in table.items()
            if tensor is not None
        ]

    def _one_runs_scores(self, x: Tensor, *state: Tensor) -> Tensor:
        # The template is ours alone, so it need not be restored, on which `functional_call` spends most of its time.
        for table, name, place in self._slots:
            table[name] = state[place]  # type: ignore[assignment]
        scores = forward(self.template, x)
        if any(table[name] is not state[place] for table, name, place in self._slots):
            raise ValueError("it replaces a parameter or buffer as it runs")
        return scores

    def backward(self, rows: Tensor) -> None:
        """Set `gradients`, from these batches."""
        rows = rows.expand(self.copies * len(rows), -1)
        x = as_float(self.x.index_select(0, rows.flatten()).unflatten(0, rows.shape))
        scores = torch.vmap(self._one_runs_scores)  # kept on self, it would form a cycle that outlives the training
        with sdpa_kernel(SDPBackend.MATH):  # vmap only loops over a CPU's fused attention
            loss = self.objective(scores(x, *self.state), *self.targets(rows))
        found = torch.autograd.grad(loss, self.learnt, materialize_grads=True)
        for gradient, values in zip(self.gradients, found, strict=True):
            gradient.copy_(values)

    def step(self, rows: Tensor, factor: float) -> None:
        self.backward(rows)
        self.optimizer.step(factor)

    @torch.no_grad()
    def write(self, models: Sequence[nn.Module]) -> None:
        if self.x.is_meta:
            return
        state = [tensor.cpu() for tensor in self.state]
        for index, model in enumerate(models):
            for tensor, stacked in zip(_tensors(model), state, strict=True):
                tensor.copy_(stacked[index])
