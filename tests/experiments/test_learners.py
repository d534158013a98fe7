"""The runs that carry an audit. A change to a pinned figure needs a new METHOD_VERSION."""

from types import SimpleNamespace

import pandas as pd
import pytest
from torch import nn

import shortcut as sc
from shortcut.experiments.audit.learners import Audited, Untrained

TASK = sc.Composites(core_predictivity=1, image_size=16, bird_size=0.7, train_size=200, val_size=4, probe_size=100)


def test_an_untrained_run_records_the_availability_of_its_training_set():
    run, train = sc.sweep(TASK, Untrained(sc.ResNet(4)), 1, workers=1).iloc[0], TASK.sample(0).train
    assert run.pixels_shortcut == pytest.approx(sc.availability(train.x / 255, pd.DataFrame(train.z))[0])
    assert (Untrained.METHOD_VERSION, run.pixels_shortcut, run.features_shortcut) == pytest.approx(
        (1, 4.1531, 0.16345), rel=1e-3
    )


def test_an_audited_run_agrees_with_the_sweeps_own_measures():
    sample = TASK.sample(0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(768, 1))
    pixels = sample.train.x.reshape(200, -1) / 255
    weights = sample.train.y @ pixels / 200
    model.load_state_dict(
        {
            "1.weight": model[1].weight.new_tensor(weights[None]),
            "1.bias": model[1].bias.new_tensor([-weights @ pixels.mean(axis=0)]),
        }
    )
    model.frozen = SimpleNamespace(features=lambda x, device: x / 255)
    found = Audited(sc.MLP()).measure(model, sample, "cpu")
    scores = (sample.probe.x.reshape(200, -1) / 255 - pixels.mean(axis=0)) @ weights
    for name, value in sc.measures.congruence(scores, sample.probe.z).items():
        assert found[f"audit_{name}_low"] <= found[f"audit_{name}"] == pytest.approx(value)
    assert (Audited.METHOD_VERSION, found["audit_availability"]) == pytest.approx((1, 3.9281), rel=1e-3)
