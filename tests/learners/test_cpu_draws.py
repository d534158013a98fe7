"""A network on another device draws the random numbers that it would on the CPU."""

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

import shortcut as sc
from shortcut.learners import devices
from shortcut.learners.trainers.cpu_draws import cpu_draws
from shortcut.learners.trainers.loop import Job, SingleTrainer


class Noisy(nn.Module):
    def forward(self, x):
        return x + torch.randn_like(x) * torch.rand(len(x), 1, device=x.device) + torch.empty_like(x).uniform_()


def network():
    attention = nn.TransformerEncoderLayer(5, 1, 8, dropout=0.2, batch_first=True)
    layers = [Noisy(), nn.Dropout(0.3), nn.Unflatten(1, (2, 5)), nn.Dropout1d(0.2), attention]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(10, 1))


class ReadableMeta(TorchDispatchMode):
    """Lets the meta device stand in for a GPU. Its tensors come back as zeros, and its own draws are noted."""

    def __init__(self):
        super().__init__()
        self.drawn_there = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        moves = operation.overloadpacket in (torch.ops.aten.to, torch.ops.aten._to_copy)
        if moves and args[0].is_meta and torch.device("cpu") in (*args[1:], *kwargs.values()):
            return torch.zeros_like(args[0], device="cpu")
        result = operation(*args, **kwargs)
        if torch.Tag.nondeterministic_seeded in operation.tags:
            first = result if isinstance(result, torch.Tensor) else result[0]
            self.drawn_there += [operation] * first.is_meta
        return result


def test_training_on_a_device_draws_from_the_cpus_generator_alone(task):
    def state_after_training(device):
        with devices.isolated(3):
            job = Job([network()], [task.sample(0).train], [0], sc.Training(epochs=1), device)
            next(SingleTrainer(job).train())
            return torch.get_rng_state()

    with ReadableMeta() as meta:
        there = state_after_training("meta")
    assert not meta.drawn_there
    assert torch.equal(there, state_after_training("cpu"))


@pytest.mark.parametrize("fused", [False, True])
def test_the_draws_and_their_gradients_are_those_of_the_cpu(fused):
    """On CUDA, torch turns dropout into the fused `native_dropout`."""
    x = torch.linspace(-1, 1, 80).reshape(8, 10).requires_grad_()
    with devices.isolated():
        model = nn.Dropout(0.3) if fused else network()
        expected = model(x)
    with devices.isolated():
        model = (lambda x: torch.native_dropout(x, 0.3, True)[0]) if fused else network()
        with cpu_draws():
            found = model(x)
    assert torch.allclose(found, expected, atol=1e-6)
    assert torch.allclose(*(torch.autograd.grad(y.sum(), x)[0] for y in (found, expected)), atol=1e-6)
