"""A device against the CPU. `make gpu` runs these with no conftest, and names the device in SHORTCUT_TEST_DEVICE."""

import os
from functools import partial
from importlib.util import find_spec

import pytest
import torch
from torch import nn

import shortcut as sc
from shortcut.learners.images.resnet_layers import resnet18
from shortcut.runs.store.shards import Store

DEVICE = os.getenv("SHORTCUT_TEST_DEVICE", "cuda:0" if torch.cuda.is_available() else "")
TASK = sc.Vectors(train_size=200, val_size=200, dimension=10)
PICTURES = sc.Composites(image_size=32, train_size=32, val_size=8, probe_size=8)
SGD, ADAM = sc.Training(epochs=4), sc.Training("adam", "cross_entropy", 0.001, 0.1, epochs=4, schedule="cosine")
pytestmark = pytest.mark.skipif(not DEVICE, reason="needs a CUDA device")


def branching(scores, labels):
    return (scores - labels)[labels > 0].square().mean() + (scores - labels).square().mean()


@pytest.mark.parametrize(
    "learner",
    [
        sc.MLP(1, 32, "relu", SGD),
        sc.MLP(2, 32, "tanh", sc.Training(weight_decay=0.1, epochs=4, momentum=0.5)),
        sc.MLP(2, 32, "relu", ADAM),
        sc.MLP(2, 32, "gelu", sc.Training(partial(torch.optim.RMSprop, alpha=0.8), epochs=4), norm="layer"),
        sc.MLP(2, 32, "tanh", SGD, norm="batch", residual=True),
        sc.MLP(1, 32, "tanh", sc.Training(loss=branching, epochs=4)),
        sc.MLP(2, 32, "tanh", SGD, dropout=0.3),
        sc.GroupDRO(sc.MLP(2, 32, "tanh", SGD)),
        sc.Whitened(sc.JTT(sc.MLP(1, 32, "tanh", SGD), 2)),
    ],
)
def test_training_follows_the_cpu(learner, tmp_path):
    there = sc.sweep(TASK, learner, 3, tmp_path, device=DEVICE, workers=1, checkpoints=[0, 4])
    here = sc.sweep(TASK, learner, 3, device="cpu", workers=1, checkpoints=[0, 4])
    assert there.train_mse.tolist() == pytest.approx(here.train_mse.tolist(), rel=5e-3)
    assert all(DEVICE.startswith(origin["device"][:3]) for _, origin in Store(tmp_path).read())


def test_dropout_follows_the_seed_and_the_callers_random_state_survives():
    def draw():
        return torch.rand(3, device=DEVICE).tolist()

    learner = sc.MLP(1, 8, training=SGD, dropout=0.5)
    torch.manual_seed(5)
    expected = draw()
    torch.manual_seed(5)
    first = sc.fit(TASK, learner, device=DEVICE)
    assert draw() == expected
    assert torch.equal(first[0].weight, sc.fit(TASK, learner, device=DEVICE)[0].weight)


def test_convolutions_keep_float32_and_a_resnets_gradients_are_the_cpus():
    class Gradients(sc.Learner):
        def fit(self, samples, seeds, device):
            return [nn.Linear(10, 1)]

        def measure(self, model, sample, device):
            found = []
            for place in (device, "cpu"):
                torch.manual_seed(0)
                network, x = resnet18(16, "unit"), torch.rand(8, 3, 64, 64)
                (scores := network.to(place)(x.to(place))).square().sum().backward()
                found += [scores.detach().cpu(), network[1][0].weight.grad.cpu()]
            return {"forward": (found[0] - found[2]).abs().max(), "backward": found[1].dist(found[3]) / found[3].norm()}

    run = sc.sweep(TASK, Gradients(), 1, device=DEVICE).iloc[0]
    assert run["forward"] < 1e-4  # TF32 has ten bits
    assert run["backward"] < 0.05


@pytest.mark.parametrize("recipe", ["best_epoch", "augmented"])
def test_resnets_and_their_attributions_run(recipe):
    model = sc.ResNet(4, recipe, training=sc.Training("adam", epochs=2))
    if find_spec("captum"):  # which `make gpu` does not ask for
        explained = sc.Explained(model, explained_probes=1)
        assert sc.sweep(PICTURES, explained, 1, device=DEVICE).rise_share.between(0, 1).all()
    else:
        assert sc.sweep(PICTURES, model, 1, device=DEVICE).status[0] == "ok"
