"""Checkpoints, a user's measures and learners, and runs that raise."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from torch import nn

import shortcut as sc
from shortcut.learners.learner import with_epochs
from shortcut.runs.store.shards import Store
from shortcut.runs.verify import verify

BRIEF = sc.Training(epochs=8)
PLAIN = sc.MLP(1, 8, training=BRIEF)
PICTURES = sc.Composites(image_size=16, train_size=40, val_size=40, probe_size=4)


@dataclass(frozen=True)
class Centroids(sc.Learner):
    def fit(self, samples, seeds, device):
        data = samples[0].train
        model = nn.Linear(data.x.shape[1], 1, bias=False)
        model.weight.data[0] = torch.tensor(data.y @ data.x)
        return [model]

    def measure(self, model, sample, device):
        return {"length": model.weight.norm().item()}


@dataclass(frozen=True)
class ByHand(sc.Learner):
    training: sc.Training = field(default=BRIEF)

    def fit(self, samples, seeds, device):
        return sc.MLP(0, training=self.training).fit(samples, seeds, device)


def size(model, sample):
    return sum(parameter.square().sum() for parameter in model.parameters())


def spoil(model, sample):
    model[0].weight.data.zero_()
    return len(sample.train.y)


@pytest.mark.parametrize(
    "learner",
    [
        PLAIN,
        replace(PLAIN, norm="batch"),
        replace(PLAIN, dropout=0.5),
        ByHand(),
        sc.DFR(sc.Whitened(PLAIN)),
        sc.GroupDRO(PLAIN),
        sc.JTT(replace(PLAIN, training=replace(BRIEF, momentum=0.5)), 2),
    ],
)
def test_checkpoints_equal_separate_trainings(task, learner):
    task, noisy = replace(task, val_size=200), {"draw": lambda model, sample: torch.rand(()).item() * 0}
    runs = sc.sweep(task, learner, 2, workers=1, checkpoints=[8, 0, 3, 4], measures=noisy)
    assert runs.epoch.tolist() == [0, 3, 4, 8] * 2
    separate = sc.sweep(task, [with_epochs(learner, epochs) for epochs in (0, 3, 4, 8)], 2, workers=1)
    assert runs.sort_values(["epoch", "seed"]).train_mse.tolist() == pytest.approx(
        separate.train_mse.tolist(), rel=1e-5
    )


def test_a_checkpoint_is_a_moment_of_the_whole_schedule_and_epoch_0_is_untrained(task):
    learner = replace(PLAIN, training=replace(BRIEF, schedule=lambda step, steps: float(step < steps / 2)))
    start, half, end = sc.sweep(task, learner, 1, checkpoints=[0, 4, 8], measures={"size": size})["size"]
    assert start == pytest.approx(size(PLAIN.build((10,), 0), None).item())
    assert start != half == end


def test_a_resnets_checkpoint_keeps_its_best_epoch_so_far():
    learner = sc.ResNet(2, training=sc.Training("adam", epochs=3))
    runs = sc.sweep(PICTURES, learner, 1, checkpoints=[2, 3])
    assert (
        runs.train_mse.tolist()
        == sc.sweep(PICTURES, [with_epochs(learner, 2), learner], 1, workers=1).train_mse.tolist()
    )


def test_checkpoints_are_stored_and_the_last_is_the_run_itself(task, tmp_path, trained):
    first = sc.sweep(task, PLAIN, 2, tmp_path, workers=1, checkpoints=[2, 8])
    pd.testing.assert_frame_equal(sc.sweep(task, PLAIN, 2, tmp_path, checkpoints=[2, 8]), first)
    assert sc.sweep(task, PLAIN, 2, tmp_path).bias.tolist() == first.bias[1::2].tolist()
    assert len(trained) == 4
    assert sc.stored(tmp_path)[["epoch", "bias"]].equals(first[["epoch", "bias"]])
    assert verify(Store(tmp_path), 1, 0).passed


def test_a_new_measure_retrains_only_the_runs_that_lack_it(task, tmp_path, trained):
    def sweep(seeds, **measures):
        trained.clear()
        return sc.sweep(task, PLAIN, seeds, tmp_path, workers=1, measures=measures)

    plain = sweep(3)
    assert sweep(2, size=size)["size"][1] == pytest.approx(size(sc.fit(task, PLAIN, 1), None).item())
    both = sweep(3, rows=spoil, size=size)
    assert (len(trained), both.rows.tolist()) == (3, [200] * 3)
    assert sweep(3, size=size)["size"].equals(both["size"]) and not trained
    assert sweep(3).equals(plain) and not trained
    assert sweep(1, size=lambda model, sample: np.nan)["size"].isna().all() and len(trained) == 1
    assert sc.stored(tmp_path).rows.tolist() == [200] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"checkpoints": [9]}, "checkpoint 9 is past the last epoch of 'mlp', 8"),
        ({"checkpoints": [-1]}, "checkpoint must be from 0"),
        ({"checkpoints": [1, 1]}, "repeats"),
        ({"checkpoints": [1], "learners": Centroids()}, "no sc.Training"),
        ({"measures": [size]}, "a name"),
        ({"measures": {"bias": size}}, "'bias' has the name of another column"),
        ({"measures": {"size": 3}}, "'size' must be a function"),
        ({"measures": {"size": lambda model: 1}}, "'size' must be a function"),
        ({"measures": {"size": lambda model, sample: model[0].weight}}, "'size' failed.*one number"),
        ({"measures": {"size": lambda model, sample: None}}, "'size' failed.*one number"),
        ({"learners": sc.Learner()}, "must define fit"),
    ],
)
def test_a_wrong_form_is_refused_before_training(task, trained, options, message):
    with pytest.raises(ValueError, match=message):
        sc.sweep(**{"tasks": task, "learners": PLAIN, "seeds": 1} | options)
    assert not trained


@pytest.mark.parametrize("remedy", [sc.Whitened, sc.Balanced, sc.JTT, sc.DFR])
def test_a_learner_with_fit_alone_works_in_a_remedy_and_keeps_its_columns(task, remedy):
    run = sc.sweep(replace(task, val_size=200), remedy(Centroids()), 1).iloc[0]
    assert run.learner == f"{remedy.__name__.lower()} centroids"
    assert min(run.length, run.val_worst_group_accuracy + 1, run.val_accuracy - 0.6) > 0


def test_wrappers_merge_their_columns_in_either_order():
    model = sc.MLP(0, training=sc.Training(learning_rate=1e-4, epochs=1))
    runs = sc.sweep(PICTURES, [sc.Balanced(sc.Explained(model, 1)), sc.Explained(sc.Balanced(model), 1)], 1, workers=1)
    assert runs[["rise_share", "val_worst_group_accuracy"]].notna().all(axis=None)
    assert runs.rise_share[0] == runs.rise_share[1]


def test_a_scikit_learn_classifier_is_a_learner(task, tmp_path, trained):
    for _ in range(2):
        runs = sc.sweep(task, [RidgeClassifier(alpha=1e-6), RidgeClassifier(alpha=1e3)], 1, tmp_path, workers=1)
    assert (len(trained), runs.alpha.tolist()) == (2, [1e-6, 1e3])
    assert abs(runs.angle_bias[0]) < 0.01 < 0.5 < runs.bias[1]  # least squares is LDA
    forests = [sc.sweep(task, sc.Balanced(RandomForestClassifier(3)), 1).train_mse[0] for _ in range(2)]
    assert forests[0] == forests[1] < 1


@dataclass(frozen=True)
class Fragile:
    spread: float
    dropout: float = 0.5  # also a setting of the MLP

    def sample(self, seed):
        if seed == 2 and self.spread > 1:
            raise FileNotFoundError("no such fold")
        return sc.Vectors(train_size=64, val_size=8, dimension=4).sample(seed)


@pytest.mark.parametrize("workers", [1, 2])
def test_one_run_that_raises_is_named_after_the_others_are_stored(tmp_path, workers):
    with pytest.raises(FileNotFoundError, match=r"no such fold.*'fragile' \(spread=2, .*\) at seed 2\. Every other"):
        sc.sweep([Fragile(1), Fragile(2)], PLAIN, 4, tmp_path, workers=workers)
    assert len(sc.stored(tmp_path)) == 7


def test_a_measure_that_raises_costs_no_run(task, tmp_path):
    def picky(model, sample):
        return 1 / int(sample.train.x[0, 0] != task.sample(1).train.x[0, 0])

    with pytest.raises(ZeroDivisionError, match=r"'picky' failed.*seed 1"):
        sc.sweep(task, PLAIN, 3, tmp_path, workers=1, measures={"picky": picky})
    assert sc.stored(tmp_path).picky.isna().tolist() == [False, True, False]


def test_columns_never_collide():
    runs = sc.sweep(Fragile(1), replace(PLAIN, bias=False), 1)
    assert runs.columns.is_unique
    assert runs.loc[0, ["task_dropout", "dropout", "bias_terms"]].tolist() == [0.5, 0, False]


def test_a_summary_is_students_interval_over_seeds():
    runs = pd.DataFrame(
        {"norm": [None] * 6 + ["layer"], "seed": [0, 0, 1, 1, 2, 3, 0], "bias": [0, 2, 3, 5, 6, None, 1]}
    )
    found = sc.summary(runs, by="norm")
    assert list(found.columns) == ["mean", "low", "high", "n"]
    assert found.iloc[0].tolist() == pytest.approx(
        [11 / 3, *stats.t.interval(0.95, 2, 11 / 3, stats.sem([1, 4, 6])), 3]
    )
    assert found.loc["layer"].tolist() == pytest.approx([1, np.nan, np.nan, 1], nan_ok=True)
    assert sc.summary(runs, ["norm", "seed"]).n.sum() == 4
    assert sc.summary(runs).n.tolist() == [3]
    with pytest.raises(ValueError, match="Did you mean 'bias'"):
        sc.summary(runs, measure="bais")


def test_a_store_keeps_the_versions_of_an_edited_measure_apart(task, small, tmp_path):
    sc.sweep(task, small, 2, tmp_path, measures={"size": lambda model, sample: 1})
    sc.sweep(task, small, 1, tmp_path, measures={"size": lambda model, sample: 2})
    sizes = sc.stored(tmp_path).filter(like="size").drop(columns=["train_size", "val_size", "batch_size"])
    assert sizes.pop("size").fillna(0).tolist() == [2, 0]
    assert sizes.to_numpy().tolist() == [[1], [1]]
