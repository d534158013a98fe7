import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit
from torch import nn

import shortcut as sc
from shortcut.measures import accuracy, boundary_angle, interval, reliance

GRID = sc.Vectors().latents.probe_grid()


def test_reliance_of_simple_rules():
    assert reliance(GRID[:, 0], GRID) == 1
    assert reliance(GRID[:, 1], GRID) == -1
    assert reliance(np.ones(900), GRID) == 0
    assert reliance(pd.Series(GRID[:, 0]), pd.DataFrame(GRID)) == 1
    assert reliance([1, 1, -1, 0], [[1, -1], [1, 1], [-1, 1], [1, -1]]) == 1


@given(st.floats(-80, 170), st.floats(0.52, 0.99), st.floats(-0.1, 0.1))
def test_angle_is_exact_for_a_linear_rule(degrees, predictivity, offset):
    z = sc.Vectors(shortcut=sc.Feature(predictivity)).latents.probe_grid()
    weights = np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    assert boundary_angle(z @ weights + offset, z) == pytest.approx(degrees, abs=1e-6)


def test_angle_still_moves_where_reliance_has_saturated():
    first = GRID @ [-0.1, 1]
    second = GRID @ [-0.5, 1]
    assert reliance(first, GRID) == reliance(second, GRID) == -1
    assert boundary_angle(np.tanh(second), GRID) == pytest.approx(-26.57, abs=0.1)
    assert boundary_angle(np.tanh(first), GRID) == pytest.approx(-5.71, abs=0.1)


def test_angle_is_nan_without_a_boundary_or_with_binary_features():
    assert np.isnan(boundary_angle(np.ones(900), GRID))
    assert np.isnan(boundary_angle(GRID[:, 0], np.sign(GRID)))


def test_accuracy():
    assert accuracy([0.3, -2, 1, -1], [1, -1, -1, -1]) == 0.75
    assert accuracy([0.3, -2], 1) == 0.5


@pytest.mark.parametrize(
    "recode",
    [lambda x: x > 0, lambda x: (x > 0).astype(int), lambda x: (x > 0).astype(float), lambda x: np.sign(x).tolist()],
)
def test_every_coding_of_two_classes_gives_the_same_measures(recode):
    def measured(scores, z, labels, shortcut):
        return [
            reliance(scores, z),
            sc.measures.absolute_reliance(scores, z),
            accuracy(scores, labels),
            *sc.measures.congruence(scores, z).values(),
            *sc.measures.group_accuracies(scores, labels, shortcut),
        ]

    scores = GRID @ [2, 1]
    given = (scores, GRID, GRID[:, 1], GRID[:, 0])
    assert measured(*map(recode, given)) == measured(*given)
    assert measured(scores[:, None], *given[1:]) == measured(*given)  # as a network returns them


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: reliance(expit(GRID[:, 0]), GRID), "probabilities"),
        (lambda: accuracy([0.1, 0.8], [0, 1]), "probabilities"),
        (lambda: reliance(GRID[:, 0], 1 + (GRID > 0)), "feature"),
        (lambda: accuracy([-1, 1], [1, 2]), "labels must be"),
        (lambda: sc.measures.groups([1, 2], [0, 1]), "labels must be"),
    ],
)
def test_a_coding_that_would_be_misread_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_score_of_nan_is_not_counted_as_a_class():
    assert np.isnan(accuracy([np.nan, 1], [-1, 1]))


def test_a_sweep_measures_a_network_whose_scores_only_look_like_probabilities():
    model = sc.Network(
        lambda shape: nn.Sequential(nn.Linear(shape[0], 1), nn.Sigmoid()), training=sc.Training(epochs=1)
    )
    with warnings.catch_warnings(action="ignore"):
        runs = sc.sweep(sc.Vectors(train_size=64), sc.Balanced(model), seeds=1, workers=1)
    assert runs.status.tolist() == ["ok"]


def test_interval_is_students_and_skips_nan():
    values = [0.1, 0.5, 0.3, 0.9]
    assert interval([*values, np.nan]) == pytest.approx((0.45, *stats.ttest_1samp(values, 0).confidence_interval(), 4))
    assert np.isnan(interval([1.0]).low)
    assert interval([]).n == 0


def test_absolute_reliance_is_the_later_papers_formula():
    z = sc.Vectors().latents.probe_grid()
    for weights in ([1, 0], [0, 1], [-0.4, 1], [2, 1]):
        decided = z @ weights > 0  # 0 or 1, as the formula's factor of 2 implies
        printed = 2 / len(z) * (abs(decided @ np.sign(z[:, 0])) - abs(decided @ np.sign(z[:, 1])))
        assert sc.measures.absolute_reliance(z @ weights, z) == pytest.approx(printed)


def test_a_prediction_interval_holds_the_next_value_at_its_rate():
    draws = np.random.default_rng(0).normal(size=(2000, 6))
    found = np.array([sc.measures.prediction_interval(row[1:]) for row in draws])
    assert np.mean((found[:, 1] < draws[:, 0]) & (draws[:, 0] < found[:, 2])) == pytest.approx(0.95, abs=0.015)
