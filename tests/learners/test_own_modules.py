"""A run never changes a user's module or estimator, and keeps the initial weights that the user chose."""

import copy
import pickle
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn
from torch.nn.utils import prune

import shortcut as sc

BRIEF = sc.Training(epochs=2)
X = np.zeros((2, 10), np.float32)


def state(model):
    """Everything about a module that training could change."""
    values = {name: tensor.tolist() for name, tensor in model.state_dict().items()}
    return values, [parameter.grad for parameter in model.parameters()], model.training


@pytest.fixture
def mine():
    torch.manual_seed(7)
    return nn.Sequential(nn.Linear(10, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 1))


def with_class_attribute(model):
    class Net(nn.Module):
        shared = model

        def __init__(self, shape):
            super().__init__()
            self.body = self.shared

        def forward(self, x):
            return self.body(x)

    return Net


def with_shared_memory(model):
    def build(shape):
        first = nn.Linear(10, 8)
        first.weight = nn.Parameter(model[0].weight.data)
        return nn.Sequential(first, nn.Linear(8, 1))

    return build


BUILDS = {
    "whole": lambda model: lambda shape: model,
    "encoder": lambda model: lambda shape: nn.Sequential(model[:3], nn.Linear(8, 1)),
    "keyword": lambda model: partial(lambda shape, body: body, body=model),
    "class attribute": with_class_attribute,
    "memory": with_shared_memory,
}


@pytest.mark.parametrize("init", ["glorot", "default"])
@pytest.mark.parametrize("form", BUILDS)
def test_each_run_trains_its_own_copy_from_the_users_weights(task, mine, form, init):
    before = state(mine)
    learner = sc.Network(BUILDS[form](mine), training=BRIEF, init=init)
    assert torch.equal(next(learner.untrained(X, 1).parameters()), mine[0].weight)
    together = learner.fit([*map(task.sample, range(4))], range(4), "cpu")
    assert state(mine) == before
    fresh = replace(learner, build=lambda shape: BUILDS[form](copy.deepcopy(mine))(shape))
    for seed, model in enumerate(together[:2]):
        trained = next(model.parameters())
        assert not torch.equal(trained, mine[0].weight)
        assert torch.allclose(trained, next(sc.fit(task, fresh, seed).parameters()), atol=1e-6)


def calling(outside):
    class Net(nn.Module):
        def __init__(self, shape):
            super().__init__()
            self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(1, 1))

        def forward(self, x):
            return self.head(outside(x))

    return sc.Network(Net, training=BRIEF)


def test_a_module_that_forward_calls_from_outside_is_left_as_it_was(task, mine):
    before = state(mine)
    with pytest.raises(ValueError, match="BatchNorm1d that all runs would share"):
        sc.fit(task, calling(mine))
    assert state(mine) == before
    before = state(mine.eval())
    sc.fit(task, calling(mine))
    assert state(mine) == before


class Closed(nn.Module):
    """A copy of this would still call the original's layer."""

    def __init__(self, shape):
        super().__init__()
        self.layer = nn.Linear(10, 1)
        self.forward = lambda x: self.layer(x)


def test_a_module_that_cannot_be_copied_trains_if_it_is_new_and_is_refused_if_not(task):
    learner = sc.Network(Closed, training=BRIEF)
    assert not torch.equal(sc.fit(task, learner).layer.weight, learner.untrained(X, 0).layer.weight)
    existing = Closed(None)
    with pytest.raises(ValueError, match="all runs would share"):
        sc.fit(task, replace(learner, build=lambda shape: existing))


SETTERS = {
    "init": lambda layer: nn.init.normal_(layer.weight, std=0.1),
    "zeros": lambda layer: nn.init.zeros_(layer.weight),
    "data": lambda layer: layer.weight.data.mul_(0.9),
    "bias": lambda layer: nn.init.ones_(layer.bias),
    "replaced": lambda layer: setattr(layer, "weight", nn.Parameter(torch.full((4, 10), 0.1))),
    "loaded": lambda layer: layer.load_state_dict({"weight": torch.eye(4, 10) / 4, "bias": torch.zeros(4)}),
}


@pytest.mark.parametrize("how", SETTERS)
def test_a_layer_that_build_set_is_kept_and_the_others_are_glorot(how):
    def build(shape):
        first = nn.Linear(10, 4)
        SETTERS[how](first)
        return nn.Sequential(first, nn.ReLU(), nn.Linear(4, 1))

    model = sc.Network(build).untrained(X, 3)
    assert state(model[0]) == state(sc.Network(build, init="default").untrained(X, 3)[0])
    assert state(model[2]) == state(sc.MLP(1, 4).build((10,), 3)[2])


def test_torchs_own_weights_are_redrawn_in_copied_and_grouped_layers_too():
    def build(shape):
        block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        layers = [nn.Conv1d(4, 4, 3, groups=2), nn.Linear(8, 8, False), nn.TransformerEncoder(block, 2)]
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(32, 1))

    x = np.zeros((2, 4, 10), np.float32)
    redrawn = sc.Network(build).untrained(x, 0)
    as_built = sc.Network(build, init="default").untrained(x, 0)
    for first, second in zip(redrawn.modules(), as_built.modules(), strict=True):
        if isinstance(first, nn.Linear | nn.Conv1d):
            assert not torch.equal(first.weight, second.weight)


def test_a_build_that_draws_from_any_global_generator_follows_the_seed(task):
    def build(shape):
        layer = nn.Linear(10, 1)
        nn.init.constant_(layer.weight, random.random() + np.random.rand())  # noqa: NPY002
        return layer

    learner = sc.Network(build, training=BRIEF)
    together = learner.fit([*map(task.sample, range(4))], range(4), "cpu")[1]
    assert torch.allclose(together.weight, sc.fit(task, learner, 1).weight, atol=1e-6)


def test_an_activations_arguments_and_a_module_under_dfr_are_left_as_they_were(task, mine):
    class Through(nn.Sequential):
        def __init__(self, inner):
            super().__init__(inner)

    class Returning(sc.Learner):
        def fit(self, samples, seeds, device):
            return [mine]

    slope = nn.PReLU()
    before = state(slope), state(mine)
    sc.fit(task, sc.MLP(1, 8, partial(Through, inner=slope), BRIEF))
    sc.fit(replace(task, val_size=200), sc.DFR(Returning()))
    assert (state(slope), state(mine)) == before


class OwnClone(SGDClassifier):
    def __sklearn_clone__(self):
        return self


@pytest.mark.parametrize("wrap", [lambda one: one, partial(make_pipeline, StandardScaler()), FrozenEstimator])
@pytest.mark.parametrize("kind", [SGDClassifier, OwnClone])
def test_an_estimator_is_left_as_it_was_and_its_runs_follow_their_seeds(task, kind, wrap):
    data = task.sample(9).train
    estimator = wrap(kind(warm_start=True, max_iter=3, tol=None).fit(data.x.astype(float), data.y))
    before = pickle.dumps(estimator)
    runs = sc.sweep(task, estimator, 2, workers=1)
    assert pickle.dumps(estimator) == before
    assert sc.sweep(task, estimator, [1], workers=1).train_mse[0] == runs.train_mse[1]


class WarmedLoss:
    steps = 0

    def __call__(self, scores, labels):
        self.steps += 1
        return (scores - labels).square().mean() + min(self.steps / 20, 1) * scores.square().mean()


class LateClip(torch.optim.SGD):
    steps = 0

    def step(self):
        self.steps += 1
        if self.steps > 50:
            nn.utils.clip_grad_norm_(self.param_groups[0]["params"], 0.1)
        super().step()


@pytest.mark.parametrize("own", [{"loss": WarmedLoss()}, {"optimizer": LateClip, "batch_size": 5}])
def test_a_loss_or_optimizer_that_counts_its_steps_gives_each_run_what_it_gives_alone(task, own):
    learner = sc.MLP(1, 8, training=replace(BRIEF, **own))
    together = sc.sweep(task, learner, 4, workers=1)
    assert together.train_mse[3] == pytest.approx(sc.sweep(task, learner, [3]).train_mse[0], rel=1e-5)
    assert not getattr(learner.training.loss, "steps", 0)


class Drawn(sc.Learner):
    """Its weights are one draw from torch's generator, which a longer training would start from too."""

    training = sc.Training(epochs=8)

    def fit(self, samples, seeds, device):
        return [nn.Linear(samples[0].train.x.shape[1], 1)]


@pytest.mark.parametrize("wrap", [sc.JTT, sc.Balanced, partial(sc.Averaged, share=0.5)])
def test_every_checkpoint_of_a_users_learner_starts_from_the_same_draw(task, wrap):
    runs = sc.sweep(task, wrap(Drawn()), [1], checkpoints=[3, 4, 8])
    expected = sc.sweep(task, sc.JTT(Drawn()) if wrap is sc.JTT else Drawn(), [1])
    assert runs.train_mse.tolist() == pytest.approx([expected.train_mse[0]] * 3)


def two_layers(shape, middle=nn.Identity, wrap=lambda layer: layer):
    return nn.Sequential(wrap(nn.Linear(shape[0], 8)), middle(), nn.ReLU(), nn.Linear(8, 1))


def test_a_normalised_weight_starts_where_a_plain_one_does():
    plain = sc.Network(two_layers).untrained(X, 0)
    normalised = sc.Network(partial(two_layers, wrap=nn.utils.parametrizations.weight_norm)).untrained(X, 0)
    for layer in (0, 3):
        assert torch.allclose(normalised[layer].weight, plain[layer].weight)


@pytest.mark.parametrize(
    "options", [{"wrap": partial(prune.l1_unstructured, name="weight", amount=0.5)}, {"middle": nn.LazyBatchNorm1d}]
)
def test_pruned_and_lazy_layers_have_checkpoints(task, options):
    learner = sc.Network(partial(two_layers, **options), training=BRIEF)
    runs = sc.sweep(task, learner, 1, checkpoints=[0, 1, 2])
    assert runs.train_mse.is_monotonic_decreasing
    assert runs.train_mse[2] == sc.sweep(task, learner, 1).train_mse[0]
