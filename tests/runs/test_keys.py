"""What changes a run's key, and what does not. `test_pins.py` pins what each kind computes."""

import dataclasses
import json
from dataclasses import field, fields, make_dataclass, replace

import numpy as np
import pytest

import shortcut as sc
from shortcut import registry
from shortcut.runs.plan import plan
from shortcut.runs.store import keys


def key(task=None, learner=None, seed=0):
    return plan(task or sc.Vectors(), learner or sc.MLP(), [seed])[0].key


def variants(value):
    """The value with each setting changed in turn."""
    words = {"optimizer": "adam", "loss": "cross_entropy", "activation": "tanh", "gain": 2}
    words |= {"schedule": "cosine", "norm": "layer", "residual": True, "bias": False}
    for name, setting in vars(value).items():
        if isinstance(setting, sc.Feature | sc.Training):
            yield from (replace(value, **{name: part}) for part in variants(setting))
        else:
            yield replace(
                value, **{name: words[name] if name in words else setting + (1 if isinstance(setting, int) else 0.001)}
            )


def test_every_setting_and_the_seed_change_the_key():
    found = [key(), key(seed=1), *map(key, variants(sc.Vectors())), *(key(learner=v) for v in variants(sc.MLP()))]
    assert len(set(found)) == len(found) == 30


def test_the_versions_change_the_key(monkeypatch):
    found = {key()}
    for owner, name in ((sc.Vectors, "METHOD_VERSION"), (sc.MLP, "METHOD_VERSION"), (keys, "MEASURES_VERSION")):
        monkeypatch.setattr(owner, name, 99)
        found.add(key())
    assert len(found) == 4


def test_equal_settings_share_a_key():
    assert key(sc.Vectors(sc.Feature(0.8, 3 * 0.1))) == key(sc.Vectors(sc.Feature(np.float64(0.8), 0.3)))
    assert key(sc.Vectors(gain=100), sc.MLP(np.int64(2))) == key(sc.Vectors(gain=100.0), sc.MLP(2))


def test_a_new_field_at_its_default_changes_no_key(monkeypatch):
    before = key()
    later = make_dataclass("MLP", [("later", float, field(default=0.0))], bases=(sc.MLP,), frozen=True)
    monkeypatch.setitem(registry.KINDS, later, "MLP")
    assert key(learner=later()) == before != key(learner=later(later=0.1))


def test_descriptions_rebuild():
    for value in (*variants(sc.Vectors()), *variants(sc.MLP())):
        assert keys.rebuild(keys.describe(value)) == value


def test_defaults_are_pinned_since_keys_leave_them_out():
    assert key() == "f4dd698026442d021ffc235a"
    assert [f.default for f in fields(sc.Training)] == ["sgd", "mse", 0.01, 0, 64, 100, 0, "constant"]
    assert [f.default for f in fields(sc.MLP)[4:]] == [None, False, 0, 1, True]
    assert list(vars(sc.MLP()).values())[:3] == [8, 128, "relu"]
    assert sc.Vectors() == sc.Vectors(sc.Feature(0.85, 1.6, 0), sc.Feature(0.9, 0.1, 0), 0.6, None, 100, 3200, 1000)
    assert sc.Feature() == sc.Feature(0.9, 0.1, 0)


def test_image_methods_are_pinned_to_their_versions(waterbirds):
    kinds = (sc.Shapes, sc.Natural, sc.Composites, sc.ResNet, sc.Pretrained, sc.Explained)
    assert [kind.METHOD_VERSION for kind in kinds] == [1] * 6
    sizes = {"image_size": 32, "train_size": 16, "val_size": 4}
    changes = {"patches_removed": 2, "greyscale": True, "cutoff": 9, "uniform_noise": 20, "perlin_noise": 40}
    tasks = [
        sc.Shapes(**sizes),
        sc.Natural(sc.dataset(waterbirds), **sizes),
        sc.Composites(**sizes, **changes, probe_size=4),
    ]
    ramp = np.linspace(0, 1, 16 * 3 * 32 * 32)
    assert [task.sample(1).train.x.ravel() @ ramp / ramp.sum() for task in tasks] == pytest.approx(
        [5.0924, 111.13, 92.581], rel=1e-3
    )
    learners = [
        sc.ResNet(4, recipe, training=sc.Training(learning_rate=0.003, epochs=3))
        for recipe in ("best_epoch", "augmented")
    ]
    assert sc.sweep(tasks[2], learners, [1], workers=1).train_mse.tolist() == pytest.approx([1.2318, 0.97345], rel=2e-3)


def test_outputs_are_pinned_to_their_versions():
    assert (sc.Vectors.METHOD_VERSION, sc.MLP.METHOD_VERSION, sc.Network.METHOD_VERSION, keys.MEASURES_VERSION) == (
        1,
    ) * 4
    tasks = [sc.Vectors(train_size=300), sc.Vectors(core=sc.Feature(nesting=2), gain=3, train_size=300)]
    recipes = [sc.Training(epochs=5), sc.Training("adamw", "cross_entropy", 0.001, 0.1, epochs=5)]
    runs = sc.sweep(tasks, [sc.MLP(2, 16, "tanh", recipe) for recipe in recipes], [3], workers=1)
    assert runs.train_mse.tolist() == pytest.approx([0.500181, 0.646807, 0.33393, 1.581047], rel=1e-4)
    assert runs.angle.tolist() == pytest.approx([89.342, 89.023, 37.729, 30.375], abs=0.01)
    assert runs.optimal_angle.tolist() == pytest.approx([17.68439] * 4, abs=1e-4)


def test_remedies_are_pinned_to_their_versions():
    kinds = (sc.Whitened, sc.Balanced, sc.GroupDRO, sc.JTT, sc.DFR)
    assert [kind.METHOD_VERSION for kind in (*kinds, sc.OnFeatures)] == [1] * 6
    defaults = [f.default for kind in kinds for f in fields(kind)[1:]] + [fields(sc.OnFeatures)[-1].default]
    assert defaults == [0, 0.01, 10, 5, 10, (1, 0.3, 0.1, 0.03, 0.01), 224]
    learners = [kind(sc.MLP(2, 16, "tanh", sc.Training(epochs=9))) for kind in kinds]
    runs = sc.sweep(sc.Vectors(train_size=300), learners, [3], workers=1)
    assert runs.train_mse.tolist() == pytest.approx([0.41065, 0.69383, 0.72522, 0.66858, 5.13704], rel=2e-3)


def test_a_remedys_key_covers_its_settings_and_its_learner():
    model = sc.MLP()
    learners = [
        *(
            kind(base)
            for kind in (sc.Whitened, sc.Balanced, sc.GroupDRO, sc.JTT, sc.DFR)
            for base in (model, sc.MLP(2))
        ),
        *(sc.Whitened(model, 0.1), sc.GroupDRO(model, 0.1), sc.JTT(model, 3), sc.JTT(model, upweight=3)),
        *(sc.DFR(model, 3), sc.DFR(model, inverse_penalties=[1, 2]), sc.Whitened(sc.Balanced(model))),
    ]
    assert len({key(learner=learner) for learner in learners}) == 17
    assert [keys.rebuild(json.loads(json.dumps(keys.describe(learner)))) for learner in learners] == learners


def test_our_own_parts_of_a_fingerprint_leave_out_their_defaults(monkeypatch):
    """So a field that is added later, at its default, changes the key of no user's run."""
    task = sc.Arrays(**vars(sc.Vectors(train_size=8, val_size=4, dimension=2).sample(0)))
    before = keys.describe(task)
    added = dataclasses.field(default=3)
    added.name, added._field_type = "added", dataclasses._FIELD
    monkeypatch.setitem(sc.Arrays.__dataclass_fields__, "added", added)
    object.__setattr__(task, "added", 3)
    assert keys.describe(task) == before
    object.__setattr__(task, "added", 4)
    assert keys.describe(task) != before
