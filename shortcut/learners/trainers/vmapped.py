"""Many copies of any one module trained at once, by `torch.vmap`."""

import copy

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from shortcut.learners import scoring
from shortcut.learners.learner import Models
from shortcut.learners.optimizers import Optimizer
from shortcut.learners.trainers.layout import padded
from shortcut.learners.trainers.loop import Job, Trainer


def _tensors(model: nn.Module) -> list[Tensor]:
    return [*model.parameters(), *model.buffers()]


class VmapTrainer(Trainer):
    """Runs one template of the module with each run's parameters and buffers.

    The optimizer sees a single matrix, with a row for each run, so it must treat every entry by itself.
    """

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.template = copy.deepcopy(job.models[0]).to(job.device)
        self.x = torch.cat([scoring.inputs(self.template, split.x, job.device) for split in job.splits])
        self.template.train()
        # BLAS takes another route for a batch of one matrix, so a lone run gets a twin, and rounds as in company.
        models = job.models if len(job.models) > 1 else [*job.models] * 2
        self.state = self.stacked([_tensors(model) for model in models])

        # The trainable tensors, and their gradients, become views of the optimizer's matrix.
        tensors = _tensors(self.template)
        widths = {index: padded(tensor.numel()) for index, tensor in enumerate(tensors) if tensor.requires_grad}
        matrix = self.state[min(widths)].new_zeros(len(models), sum(widths.values()))
        matrix.grad = torch.zeros_like(matrix)
        self.parameters = []
        self.gradients = []
        start = 0
        for index, width in widths.items():
            values = self.state[index]
            columns = slice(start, start + values[0].numel())
            self.state[index] = matrix[:, columns].view_as(values).copy_(values).detach().requires_grad_()
            self.parameters.append(self.state[index])
            self.gradients.append(matrix.grad[:, columns].view_as(values))
            start += width
        self.optimizer = Optimizer([matrix.requires_grad_()], job.training)

        # Where the template holds each tensor. A tied one is held in several places.
        indices = {tensor: index for index, tensor in enumerate(tensors)}
        self._slots = []
        for layer in self.template.modules():
            for table in (layer._parameters, layer._buffers):
                self._slots += [(table, name, indices[tensor]) for name, tensor in table.items() if tensor is not None]

    def _scores_of_one_run(self, x: Tensor, *state: Tensor) -> Tensor:
        # The template is ours alone, so it need not be restored, on which `functional_call` spends most of its time.
        for table, name, index in self._slots:
            table[name] = state[index]  # type: ignore[assignment]
        scores = scoring.forward(self.template, x)
        if any(table[name] is not state[index] for table, name, index in self._slots):
            raise ValueError("it replaces a parameter or buffer as it runs")
        return scores

    def backward(self, rows: Tensor) -> None:
        """Set `gradients` from a batch of each run."""
        rows = rows.expand(len(self.state[0]), -1)
        x = scoring.as_float(self.x.index_select(0, rows.flatten()).unflatten(0, rows.shape))
        with sdpa_kernel(SDPBackend.MATH):  # vmap only loops over a CPU's fused attention
            scores = torch.vmap(self._scores_of_one_run)(x, *self.state)
        loss = self.objective(scores, *self.targets(rows))
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        for view, gradient in zip(self.gradients, gradients, strict=True):
            view.copy_(gradient)

    def step(self, rows: Tensor, factor: float) -> None:
        self.backward(rows)
        self.optimizer.step(factor)

    def write(self, models: Models) -> None:
        state = [tensor.cpu() for tensor in self.state]
        for run, model in enumerate(models):
            for tensor, stacked in zip(_tensors(model), state, strict=True):
                tensor.copy_(stacked[run])
