from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import shortcut as sc
from shortcut.measures import accuracy, reliance


def test_rows_come_in_the_order_given_with_their_settings(task, small):
    tasks = [replace(task, shortcut=sc.Feature(0.8, 0.3)), task]
    runs = sc.sweep(tasks, [small, replace(small, depth=1)], seeds=[7, 2], workers=1)
    assert runs.seed.tolist() == [7, 2] * 4
    assert runs.depth.tolist() == [2, 2, 1, 1] * 2
    assert runs.ratio.tolist() == [3] * 4 + [16] * 4
    assert runs.loc[0, ["task", "learner", "shortcut_predictivity", "epochs"]].tolist() == ["vectors", "mlp", 0.8, 3]
    assert np.array_equal(runs.bias, runs.reliance - runs.optimal_reliance)


def test_a_row_measures_the_model_that_fit_returns(task, small):
    run, sample = sc.sweep(task, small, seeds=[4], decisions=True).iloc[0], task.sample(4)
    with torch.no_grad():
        model = sc.fit(task, small, seed=4)
        train, val, probe = (model(torch.tensor(part.x))[:, 0].numpy() for part in vars(sample).values())
    assert np.array_equal(run.decisions, np.sign(probe))
    assert run.reliance == reliance(probe, sample.probe.z)
    assert (run.train_accuracy, run.val_accuracy) == (accuracy(train, sample.train.y), accuracy(val, sample.val.y))
    assert run.angle_bias == sc.measures.boundary_angle(probe, sample.probe.z) - run.optimal_angle


def test_workers_give_the_table_of_one_process(task, small):
    learners = [small, replace(small, width=64)]
    pd.testing.assert_frame_equal(
        *(sc.sweep(task, learners, 5, device="cpu", workers=n) for n in (1, 2)), check_exact=True
    )


def test_divergence_is_recorded_and_harms_no_other_run(task, small, tmp_path, trained):
    tasks = [replace(task, shortcut=sc.Feature(0.85, 1e4)), task]
    for _ in range(2):
        runs = sc.sweep(tasks, small, 1, tmp_path, workers=1)
    assert len(trained) == 2
    assert runs.status.tolist() == ["diverged", "ok"]
    assert runs.loc[0, ["reliance", "bias", "val_accuracy"]].isna().all()
    assert runs.train_mse[1] == sc.sweep(task, small, 1).train_mse[0]


def test_only_missing_runs_train(task, small, tmp_path, trained):
    first = sc.sweep(task, small, 2, tmp_path, workers=1)
    second = sc.sweep([task, task], small, 3, tmp_path, workers=1)
    assert [run.seed for run in trained] == [0, 1, 2]
    pd.testing.assert_frame_equal(first, second.head(2))


def test_recorded_runs_are_read_and_never_written(task, small, tmp_path, trained):
    sc.sweep(task, small, 1, tmp_path / "recorded")
    before = sorted((tmp_path / "recorded").iterdir())
    sc.sweep(task, small, 2, tmp_path / "new", recorded=tmp_path / "recorded")
    assert len(trained) == 2
    assert sorted((tmp_path / "recorded").iterdir()) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tasks": []}, "tasks is empty"),
        ({"tasks": [sc.Vectors]}, "A task is an object"),
        ({"learners": ["mlp"]}, "A learner is"),
        ({"learners": torch.nn.Sequential(torch.nn.ReLU())}, "sc.Network"),
        ({"seeds": 0}, "seeds must be from 1"),
        ({"seeds": 2.5}, "whole"),
        ({"seeds": []}, "seeds is empty"),
        ({"seeds": [1, 1]}, "repeats"),
        ({"seeds": 10**12}, "100,000"),
        ({"seeds": range(10**12)}, "at most 100,000 runs"),
        ({"device": "cuda:99"}, "not available"),
        ({"store": __file__}, "is a file"),
        ({"store": f"{__file__}/below"}, "Cannot write"),
    ],
)
def test_bad_input_stops_before_training(task, small, trained, changes, message):
    with pytest.raises(ValueError, match=message):
        sc.sweep(**{"tasks": [task], "learners": [small], "seeds": 1} | changes)
    assert not trained


def test_a_task_and_a_measure_that_use_global_generators_depend_on_the_seed_alone(small):
    class Careless:
        def sample(self, seed):
            return sc.Vectors(train_size=64, val_size=8, dimension=4).sample(np.random.randint(10**6))  # noqa: NPY002

    measures = {"drawn": lambda model, sample: np.random.rand()}  # noqa: NPY002
    together = sc.sweep(Careless(), small, 3, workers=1, measures=measures)
    alone = sc.sweep(Careless(), small, [2], workers=1, measures=measures)
    assert together.train_mse.nunique() == together.drawn.nunique() == 3
    pd.testing.assert_frame_equal(together[2:].reset_index(drop=True), alone)
