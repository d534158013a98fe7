"""Many simple MLPs trained at once, by batched matrix products and backpropagation without autograd.

Every operation acts on each run's slice alone, so a run neither feels its neighbours nor spreads a NaN.
"""

import operator
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from shortcut.learners.learner import Models
from shortcut.learners.optimizers import Optimizer
from shortcut.learners.trainers.activations import ACTIVATIONS
from shortcut.learners.trainers.layout import ALIGNMENT, Layout, linears, pad, padded
from shortcut.learners.trainers.loop import Job, Trainer
from shortcut.learners.trainers.onednn import route_for

GATHERED_FLOATS = 2**14  # of a run's inputs at a time


class _Buffers:
    """What a step works in, for batches of one size. Views are kept, since making one costs as much as a small sum."""

    def __init__(self, first_layer: Tensor, depth: int, size: int) -> None:
        runs, features, width = first_layer.shape
        rows = padded(size)
        zeros = partial(first_layer.new_zeros, runs)
        # Operations on entries are fast along the longer side, so narrow inputs are stored by columns.
        x = zeros(features, rows).mT if features < ALIGNMENT else zeros(rows, features)
        self.values = [x, *(zeros(rows, width) for _ in range(depth))]  # the inputs, then each hidden layer
        self.transposed = [value.mT for value in self.values]
        self.gradients = (zeros(rows, width), zeros(rows, width))
        self.output = zeros(1, rows)  # the scores, and then the loss's gradient with respect to them
        self.inputs = x[:, :size]
        self.scores = self.output[:, 0, :size]
        self.padding = self.output[..., size:]
        self.row_of_ones = zeros(1, rows) + 1
        self.columns_of_ones = zeros(rows, ALIGNMENT) + 1


class BatchedTrainer(Trainer):
    """Trains MLPs that have one depth (1 or more), one width and one of `ACTIVATIONS`, with a named optimizer."""

    @torch.no_grad()
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        is_sgd = job.training.optimizer == "sgd"
        self.activation = ACTIVATIONS[type(job.models[0][-2])]  # type: ignore[index]
        self.has_biases = linears(job.models[0])[0].bias is not None
        self.runs = [Layout(model, split, not is_sgd) for model, split in zip(job.models, job.splits, strict=True)]
        self.x = torch.cat([run.x for run in self.runs]).to(job.device)
        self.biases = self.stacked([run.biases for run in self.runs])
        self.trained = self.stacked([run.weights for run in self.runs])
        self.weights = list(self.trained)  # those of the products; only a lifted first layer differs from `trained`
        self.lift = None
        if lifts := [run.lift for run in self.runs if run.lift is not None]:
            rows, columns = lifts[0].shape
            self.lift = torch.stack([pad(lift, padded(rows), columns) for lift in lifts]).to(job.device)[:, :rows]
            self.weights[0] = self.lift.mT @ self.trained[0]
        self.routes = [route_for(weight) for weight in self.weights[:-1]]
        self.transposed = [weight.mT for weight in self.weights]
        self.offset = self.biases[-1][..., :1]
        self.buffers = cache(partial(_Buffers, self.weights[0], len(self.routes)))
        # Plain SGD adds each product straight to its weights. Any other optimizer is handed the gradients.
        self.optimizer = None
        if not is_sgd or job.training.momentum:
            for parameter in {*self.weights, *self.trained, *self.biases}:
                parameter.grad = torch.zeros_like(parameter)
            self.optimizer = Optimizer(self.trained + self.biases, job.training)

    def batches(self, rows: Tensor) -> Iterator[Any]:
        """Yield each step's inputs and targets. Narrow rows are gathered for many steps, while they are in cache."""
        size = self.training.batch_size
        steps = max(1, GATHERED_FLOATS // (size * self.x.shape[1]))
        for part in rows.split(size * steps, 1):
            x = self.x.index_select(0, part.flatten()).unflatten(0, part.shape)
            yield from zip(*(column.split(size, 1) for column in (x, *self.targets(part))), strict=True)

    def step(self, batch: Any, factor: float) -> None:
        x, *targets = batch
        buffers = self.buffers(x.shape[1])
        self.rate = self.training.learning_rate * factor
        self.decay = 1 - self.rate * self.training.weight_decay
        buffers.inputs.copy_(x)
        if self.lift is not None:
            torch.bmm(self.lift.mT, self.trained[0], out=self.weights[0])
        self._forward(buffers)
        self.objective.gradient_(buffers.scores, *targets)
        if x.shape[1] % ALIGNMENT:
            buffers.padding.zero_()
        if self.has_biases:
            self._learn(self.biases[-1], buffers.output, buffers.columns_of_ones)
        self._backward(buffers)
        if self.lift is not None:
            torch.bmm(self.lift, self.weights[0].grad, out=self.trained[0].grad)  # type: ignore[arg-type]
        if self.optimizer:
            self.optimizer.step(factor)

    def _forward(self, buffers: _Buffers) -> None:
        """Put the scores in `buffers.output`."""
        values = buffers.values
        for layer, route in enumerate(self.routes):
            result = values[layer + 1]
            if layer and self.has_biases:
                route(torch.baddbmm, self.biases[layer - 1], values[layer], self.weights[layer], out=result)
            else:
                route(torch.bmm, values[layer], self.weights[layer], out=result)
            self.activation.forward(result)
        torch.baddbmm(self.offset, self.weights[-1], buffers.transposed[-1], out=buffers.output)

    def _backward(self, buffers: _Buffers) -> None:
        """Learn from `buffers.output`, which now holds the loss's gradient."""
        gradient, spare = buffers.gradients
        torch.mul(buffers.output.mT, self.weights[-1], out=gradient)
        self._learn(self.weights[-1], buffers.output, buffers.values[-1])
        for layer, route in reversed(list(enumerate(self.routes))):
            self.activation.backward(gradient, buffers.values[layer + 1])
            if layer:
                route(torch.bmm, gradient, self.transposed[layer], out=spare)
                if self.has_biases:
                    self._learn(self.biases[layer - 1], buffers.row_of_ones, gradient)
            self._learn(self.weights[layer], buffers.transposed[layer], gradient, route)
            gradient, spare = spare, gradient

    def _learn(self, parameter: Tensor, left: Tensor, right: Tensor, route: Any = operator.call) -> None:
        """Take `left @ right` as the parameter's gradient."""
        if self.optimizer:
            route(torch.bmm, left, right, out=parameter.grad)
        else:
            route(parameter.baddbmm_, left, right, beta=self.decay, alpha=-self.rate)

    def write(self, models: Models) -> None:
        weights = [weight.cpu() for weight in self.trained]
        biases = [bias.cpu() for bias in self.biases]
        for run, model in enumerate(models):
            self.runs[run].write(model, [weight[run] for weight in weights], [bias[run] for bias in biases])


class ShallowTrainer(BatchedTrainer):
    """One hidden layer. The errors scale the inputs, and the readout the result, so no gradient of units is formed."""

    def _backward(self, buffers: _Buffers) -> None:
        weight, readout = self.weights
        hidden = buffers.values[1]
        old_readout = readout.clone()
        self._learn(readout, buffers.output, hidden)
        product = weight.grad if self.optimizer else torch.empty_like(weight)
        scaled_inputs = buffers.transposed[0] * buffers.output
        self.routes[0](torch.bmm, scaled_inputs, self.activation.derivative(hidden), out=product)
        self._learn_elementwise(weight, product, old_readout)

    def _learn_elementwise(self, parameter: Tensor, left: Any, right: Tensor) -> None:
        """Take `left * right` as the parameter's gradient."""
        if self.optimizer:
            torch.mul(left, right, out=parameter.grad)
            return
        if self.decay != 1:
            parameter.mul_(self.decay)
        parameter.addcmul_(left, right, value=-self.rate)


class ShallowLinearTrainer(ShallowTrainer):
    """One hidden layer of linear units. Its two matrices act as one vector, so the units' values are never formed."""

    def _forward(self, buffers: _Buffers) -> None:
        weight, readout = self.weights
        vector = (weight * readout).sum(2, keepdim=True)
        torch.add((buffers.transposed[0] * vector).sum(1, keepdim=True), self.offset, out=buffers.output)

    def _backward(self, buffers: _Buffers) -> None:
        weight, readout = self.weights
        vector_gradient = (buffers.transposed[0] * buffers.output).sum(2, keepdim=True)
        readout_gradient = (weight * vector_gradient).sum(1, keepdim=True)
        self._learn_elementwise(weight, vector_gradient, readout)
        self._learn_elementwise(readout, readout_gradient, buffers.row_of_ones[..., :1])


def trainer(job: Job) -> BatchedTrainer:
    """Return the fastest of these trainers that suits the job's networks."""
    model: Any = job.models[0]
    if len(linears(model)) > 2:
        return BatchedTrainer(job)
    return ShallowLinearTrainer(job) if isinstance(model[-2], nn.Identity) else ShallowTrainer(job)
