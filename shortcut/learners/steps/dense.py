"""Many plain MLPs trained at once, as stacked tensors with a backward pass that is written out.

Every operation acts on each run's slice alone, so a run neither feels its neighbours nor spreads a NaN.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from shortcut.learners.optimizers import Optimizer
from shortcut.learners.steps.loop import Job, Stepper
from shortcut.learners.steps.onednn import is_amd, route_for
from shortcut.tasks.sample import Split

aten = torch.ops.aten
# BLAS rounds differently at different memory alignments. Padding widths and batches with zeros to a
# multiple of 64 bytes aligns every run's slice alike, wherever it sits in the stack.
ALIGNMENT = 16
GATHERED_FLOATS = 2**14  # of a run's inputs at a time
# tanh x ≈ x (slope + Σ weight / (pole + x²)): a minimax fit up to 8.6, beyond which it passes 1.
TANH_SLOPE = 0.0174493091
TANH_TERMS = [
    (weight, torch.tensor(pole, dtype=torch.float32, device="cpu"))
    for weight, pole in [
        (11.8356168, 317.696799),
        (3.09199226, 70.9234754),
        (2.03081639, 22.2858502),
        (2.00001827, 2.46740912),
    ]
]
_IN_SPAN: WeakKeyDictionary[Split, tuple[np.ndarray, np.ndarray | None]] = WeakKeyDictionary()


def rational_tanh_(h: Tensor) -> Tensor:
    """tanh, in place, to within float32's rounding."""
    total, below = h * TANH_SLOPE, torch.empty_like(h)
    for weight, pole in TANH_TERMS:
        total.addcdiv_(h, torch.addcmul(pole, h, h, out=below), value=weight)
    return torch.clamp(total, -1, 1, out=h)


def _tanh_(h: Tensor) -> Any:
    # On AMD processors the one that torch takes from MKL is slow. NumPy's is ten times as fast there with AVX-512, and
    # without it takes twice the time of the rational one.
    if not h.is_cpu:
        return h.tanh_()
    if is_amd() and torch.backends.cpu.get_cpu_capability() == "AVX2":
        return rational_tanh_(h)
    return np.tanh(values := h.numpy(), out=values)


class Rule(NamedTuple):
    """An activation, all in place: itself, a gradient passed through it given its output, and its slope given that."""

    forward: Callable[[Tensor], Any]
    backward: Callable[[Tensor, Tensor], Any]
    slope: Callable[[Tensor], Tensor]


RULES: dict[type, Rule] = {
    nn.Identity: Rule(lambda h: h, lambda g, h: g, lambda h: h.fill_(1)),
    nn.ReLU: Rule(Tensor.relu_, lambda g, h: aten.threshold_backward.grad_input(g, h, 0, grad_input=g), Tensor.sign_),
    nn.Tanh: Rule(
        _tanh_,
        lambda g, h: aten.tanh_backward.grad_input(g, h, grad_input=g),
        lambda h: torch.addcmul(h.new_ones(()), h, h, value=-1, out=h),
    ),
}


def in_span(x: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Rows in orthonormal columns that span them, and those columns, if few are needed; else the rows, and None.

    The first layer acts through its part in their span, and its gradient lies there.
    """
    if x.shape[1] > 1024:
        return x, None
    wide = x.astype(np.float64)
    # A few rows usually span them all. What is cut is float32's rounding: amplitudes below 1e-7 of the largest.
    _, amplitudes, directions = np.linalg.svd(wide[:: -(-len(x) // 16)], full_matrices=False)
    basis = directions[amplitudes > 1e-7 * amplitudes[0]].T
    rows = wide @ basis
    if np.vdot(rows, rows) < (1 - 1e-13) * np.vdot(wide, wide):
        power, directions = np.linalg.eigh(wide.T @ wide)
        basis = directions[:, power > 1e-14 * power[-1]]
        rows = wide @ basis
    return (rows.astype(np.float32), basis) if 0 < basis.shape[1] <= x.shape[1] // 2 else (x, None)


def laid_out(split: Split) -> tuple[np.ndarray, np.ndarray | None]:
    """A training set's flat rows, `in_span`."""
    if split not in _IN_SPAN:
        x = split.x.astype(np.float32) / 255 if split.x.dtype == np.uint8 else split.x
        _IN_SPAN[split] = in_span(x.reshape(len(x), -1))
    return _IN_SPAN[split]


def padded(size: int) -> int:
    """The next size that keeps the alignment."""
    return -(-size // ALIGNMENT) * ALIGNMENT


def _linears(model: nn.Module) -> list[nn.Linear]:
    return [layer for layer in model.modules() if isinstance(layer, nn.Linear)]


def _rule(model: nn.Module) -> Rule:
    return next(RULES[type(layer)] for layer in model.modules() if type(layer) in RULES)


def _bias(layer: nn.Linear) -> Tensor:
    return layer.weight.new_zeros(1, layer.out_features) if layer.bias is None else layer.bias[None]


def _pad(matrix: Tensor, rows: int, columns: int) -> Tensor:
    if matrix.shape == (rows, columns):
        return matrix
    return nn.functional.pad(matrix, (0, columns - matrix.shape[1], 0, rows - matrix.shape[0]))


class _Run:
    """One run's inputs and parameters, laid out for the stack.

    Weights are inputs × outputs. The readout and the biases are rows, which BLAS handles fastest. The first layer has
    two more rows: its bias, for an input that is always 1; and a gauge, for one that is always 0. The gauge starts at
    1, so it shows what weight decay has done to the weights outside the inputs' span.

    SGD keeps only the first layer's part in that span. An optimizer that rescales each entry needs the `whole` layer,
    to which `lift` takes a gradient.
    """

    def __init__(self, model: nn.Module, x: np.ndarray, basis: np.ndarray | None, whole: bool) -> None:
        first, *hidden, last = _linears(model)
        self.x, self.start = _pad(torch.tensor(x).float(), len(x), x.shape[1] + 2), first.weight.T
        self.x[:, -2] = first.bias is not None
        self.basis = None if basis is None else torch.tensor(basis)
        self.lift = None
        if self.basis is not None and whole:
            self.lift, self.basis = torch.block_diag(self.basis.float(), torch.eye(2)), None
        if self.basis is not None:
            self.start = (self.basis.T @ self.start.double()).float()
        entry, width = torch.cat([self.start, _bias(first), torch.ones_like(_bias(first))]), padded(first.out_features)
        self.weights = [_pad(entry, len(entry), width), *(_pad(layer.weight.T, width, width) for layer in hidden)]
        self.weights.append(_pad(last.weight, 1, width))
        self.biases = [*(_pad(_bias(layer), 1, width) for layer in hidden), _pad(_bias(last), 1, ALIGNMENT)]

    def write(self, model: nn.Module, weights: list[Tensor], biases: list[Tensor]) -> None:
        """Put trained parameters into the model, or into a copy of it."""
        first, *_, last = layers = _linears(model)
        entry, (bias, gauge) = weights[0][:-2, : first.out_features], weights[0][-2:]
        if self.basis is not None:
            entry = gauge[0] * first.weight.T + (self.basis @ (entry - gauge[0] * self.start).double()).float()
        for layer, weight, bias_row in zip(layers, [entry, *weights[1:]], [bias[None], *biases], strict=True):
            layer.weight.copy_((weight if layer is last else weight.T)[: layer.out_features, : layer.in_features])
            if layer.bias is not None:
                layer.bias.copy_(bias_row[0, : layer.out_features])


class _Buffers:
    """What a step works in, for batches of one size. Views are kept, since making one costs as much as a small sum."""

    def __init__(self, first: Tensor, depth: int, size: int) -> None:
        (count, features, width), rows, zeros = first.shape, padded(size), first.new_zeros
        # Operations on entries are fast along the longer side, so narrow inputs are stored by columns.
        x = zeros(count, features, rows).mT if features < ALIGNMENT else zeros(count, rows, features)
        self.values = [x, *(zeros(count, rows, width) for _ in range(depth))]  # then each hidden layer's outputs
        self.transposed = [value.mT for value in self.values]
        self.gradients = [zeros(count, rows, width) for _ in range(2)]
        self.error = zeros(count, 1, rows)
        self.inputs, self.scores, self.padding = (
            self.values[0][:, :size],
            self.error[:, 0, :size],
            self.error[..., size:],
        )
        self.row_of_ones, self.columns_of_ones = zeros(count, 1, rows) + 1, zeros(count, rows, ALIGNMENT) + 1


class Dense(Stepper):
    """MLPs of one depth (1 or more), width and activation in `RULES`, under a named optimizer."""

    @torch.no_grad()
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        training, first = job.training, job.models[0]
        whole = training.optimizer != "sgd"
        self.runs = [_Run(m, *laid_out(split), whole) for m, split in zip(job.models, job.splits, strict=True)]
        self.rule = _rule(first)
        self.has_biases = _linears(first)[0].bias is not None
        self.x = torch.cat([run.x for run in self.runs]).to(job.device)
        self.weights, self.biases = (
            [torch.stack(same).contiguous().to(job.device) for same in zip(*each, strict=True)]
            for each in ([run.weights for run in self.runs], [run.biases for run in self.runs])
        )
        self._trained, self._lift = list(self.weights), None
        if lifts := [run.lift for run in self.runs if run.lift is not None]:
            rows, columns = lifts[0].shape
            self._lift = torch.stack([_pad(lift, padded(rows), columns) for lift in lifts]).to(job.device)[:, :rows]
            self.weights[0] = self._lift.mT @ self._trained[0]
        self.routes = [route_for(weight) for weight in self.weights[:-1]]
        self._transposed, self._offset = [weight.mT for weight in self.weights], self.biases[-1][:, :, :1]
        self._buffers: dict[int, _Buffers] = {}
        # Plain SGD adds each product straight to its weights. Any other optimizer is handed the gradients.
        self.optimizer = None
        if training.optimizer != "sgd" or training.momentum:
            for parameter in {*self.weights, *self._trained, *self.biases}:
                parameter.grad = torch.zeros_like(parameter)
            self.optimizer = Optimizer([*self._trained, *self.biases], training)

    def batches(self, order: Tensor) -> Iterator[Any]:
        """Each step's inputs, labels and groups. Narrow rows are gathered for many steps, while they are in cache."""
        size = self.job.training.batch_size
        for rows in order.split(size * max(1, GATHERED_FLOATS // (size * self.x.shape[1])), 1):
            x, (labels, groups) = self.x.index_select(0, rows.flatten()).unflatten(0, rows.shape), self.targets(rows)
            yield from zip_longest(*(() if part is None else part.split(size, 1) for part in (x, labels, groups)))

    def step(self, batch: Any, factor: float) -> None:
        x, labels, groups = batch
        if (size := x.shape[1]) not in self._buffers:
            self._buffers[size] = _Buffers(self.weights[0], len(self.routes), size)
        buffers = self._buffers[size]
        self._rate = self.job.training.learning_rate * factor
        self._kept = 1 - self._rate * self.job.training.weight_decay
        buffers.inputs.copy_(x)
        if self._lift is not None:
            torch.bmm(self._lift.mT, self._trained[0], out=self.weights[0])
        self._forward(buffers)
        self.objective.slopes_(buffers.scores, labels, groups)
        if size < padded(size):
            buffers.padding.zero_()
        if self.has_biases:
            self._learn(self.biases[-1], buffers.error, buffers.columns_of_ones)
        self._backward(buffers)
        if self._lift is not None and (gradient := self.weights[0].grad) is not None:
            torch.bmm(self._lift, gradient, out=self._trained[0].grad)
        if self.optimizer:
            self.optimizer.step(factor)

    def _forward(self, buffers: _Buffers) -> None:
        """Put the scores in `buffers.error`."""
        values = buffers.values
        for layer, route in enumerate(self.routes):
            if layer and self.has_biases:
                route(torch.baddbmm, self.biases[layer - 1], values[layer], self.weights[layer], out=values[layer + 1])
            else:
                route(torch.bmm, values[layer], self.weights[layer], out=values[layer + 1])
            self.rule.forward(values[layer + 1])
        torch.baddbmm(self._offset, self.weights[-1], buffers.transposed[-1], out=buffers.error)

    def _learn(self, parameter: Tensor, left: Tensor, right: Tensor, route: Any = operator.call) -> None:
        """`left @ right` is the parameter's gradient."""
        if self.optimizer:
            route(torch.bmm, left, right, out=parameter.grad)
        else:
            route(parameter.baddbmm_, left, right, beta=self._kept, alpha=-self._rate)

    def _backward(self, buffers: _Buffers) -> None:
        """Learn from `buffers.error`, which now holds the loss's slopes."""
        values, (gradient, spare) = buffers.values, buffers.gradients
        torch.mul(buffers.error.mT, self.weights[-1], out=gradient)
        self._learn(self.weights[-1], buffers.error, values[-1])
        for layer, route in reversed(list(enumerate(self.routes))):
            self.rule.backward(gradient, values[layer + 1])
            if layer:
                route(torch.bmm, gradient, self._transposed[layer], out=spare)
                if self.has_biases:
                    self._learn(self.biases[layer - 1], buffers.row_of_ones, gradient)
            self._learn(self.weights[layer], buffers.transposed[layer], gradient, route)
            gradient, spare = spare, gradient

    @torch.no_grad()
    def write(self, models: Sequence[nn.Module]) -> None:
        if self.x.is_meta:
            return
        weights, biases = ([part.cpu() for part in parts] for parts in (self._trained, self.biases))
        for index, (run, model) in enumerate(zip(self.runs, models, strict=True)):
            run.write(model, [weight[index] for weight in weights], [bias[index] for bias in biases])


class Shallow(Dense):
    """One hidden layer. Errors scale the inputs and the readout the result, so no rows × units gradient is formed."""

    def _backward(self, buffers: _Buffers) -> None:
        (weight, readout), hidden = self.weights, buffers.values[1]
        before, product = readout.clone(), torch.empty_like(weight) if weight.grad is None else weight.grad
        self._learn(readout, buffers.error, hidden)
        self.routes[0](torch.bmm, buffers.transposed[0] * buffers.error, self.rule.slope(hidden), out=product)
        self._learn_entries(weight, product, before)

    def _learn_entries(self, parameter: Tensor, left: Tensor, right: Tensor) -> None:
        """`left * right` is the parameter's gradient."""
        if self.optimizer:
            torch.mul(left, right, out=parameter.grad)
        else:
            (parameter if self._kept == 1 else parameter.mul_(self._kept)).addcmul_(left, right, value=-self._rate)


class ShallowLinear(Shallow):
    """One hidden layer of linear units. Its two matrices act as one vector, so the units' values are never formed."""

    def _forward(self, buffers: _Buffers) -> None:
        weight, readout = self.weights
        joined = (weight * readout).sum(2, keepdim=True)
        torch.add((buffers.transposed[0] * joined).sum(1, keepdim=True), self._offset, out=buffers.error)

    def _backward(self, buffers: _Buffers) -> None:
        weight, readout = self.weights
        pull = (buffers.transposed[0] * buffers.error).sum(2, keepdim=True)  # the gradient of the joined vector
        on_readout = (weight * pull).sum(1, keepdim=True)
        self._learn_entries(weight, pull, readout)
        self._learn_entries(readout, on_readout, buffers.row_of_ones[..., :1])


def stepper(job: Job) -> Dense:
    """The fastest of these steps that suits the job's networks."""
    if len(_linears(job.models[0])) > 2:
        return Dense(job)
    return ShallowLinear(job) if _rule(job.models[0]) is RULES[nn.Identity] else Shallow(job)
