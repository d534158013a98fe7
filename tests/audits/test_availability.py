import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import shortcut as sc
from shortcut.theory.kernels import gram


def data(seed=0, rows=2000, width=200):
    """A label of availability 1, a related attribute of 3, and a random one, under noise of length 14."""
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], rows)
    table = pd.DataFrame(
        {"y": y, "a": y * rng.choice([1, -1], rows, p=[0.8, 0.2]), "random": rng.choice([-1, 1], rows)}
    )
    x = rng.normal(size=(rows, width)) + 100
    x[:, :2] += table[["y", "a"]].to_numpy() * [1, 3]
    return x, table


def test_it_recovers_the_amplifications_of_vectors():
    train = sc.Vectors().sample(0).train
    z = pd.DataFrame(train.z, columns=["shortcut", "core"])
    assert sc.availability(train.x, z).to_dict() == pytest.approx({"shortcut": 1.6, "core": 0.1}, rel=1e-4)
    assert sc.availability(train.x, 1e6 * z + 5, standardise=True).tolist() == pytest.approx(
        [1.6, 0.1] * train.z.std(0), rel=1e-4
    )


def test_noise_inflates_plain_regression_and_not_this():
    x, table = data()
    plain, found = np.linalg.norm(LinearRegression().fit(table, x).coef_, axis=0), sc.availability(x, table)
    assert found.tolist() == pytest.approx([1, 3, 0], abs=0.15)
    assert plain[2] > 0.25


def test_the_coding_does_not_matter_and_three_values_work():
    x, table = data(width=5)
    recoded = table.assign(y=table.y > 0, a=table.a.map({1: "land", -1: "water"}), random=(table.random + 1) / 2)
    assert sc.availability(x, recoded).tolist() == pytest.approx(sc.availability(x, table).tolist())
    corner = np.arange(300) % 3
    assert sc.availability(np.eye(3)[corner], pd.DataFrame({"c": corner}))["c"] == pytest.approx(np.sqrt(2 / 3))


def test_a_number_keeps_its_units_however_many_its_values():
    for top in (31, 69, 70):
        table = pd.DataFrame({"age": np.resize(np.arange(20, top + 1), 600)})
        found = sc.availability(0.1 * table.to_numpy(), table)
        assert (found["age"], found.attrs["continuous"]) == (pytest.approx(0.1), ["age"])
    years = (table - 20) % 30
    assert not sc.availability(0.1 * years.to_numpy(), years).attrs["continuous"]
    assert sc.availability(0.1 * years.to_numpy(), years, continuous=["age"])["age"] == pytest.approx(0.1)


def test_intervals_cover():
    hits = []
    for seed in range(100):
        limits = sc.availability(*data(seed, 300, 50)).attrs["interval"]
        hits.append([low <= truth <= high for (low, high), truth in zip(limits.values(), (1, 3, 0), strict=True)])
    assert (np.mean(hits, axis=0) >= 0.9).all()
    assert np.mean(hits, axis=0)[:2].mean() < 0.99


def test_a_kernel_sees_what_no_mean_shows_and_agrees_with_the_mean_discrepancy():
    rng = np.random.default_rng(0)
    a = np.resize([True, False], 1000)
    x = rng.normal(size=(1000, 3)) * np.where(a, 2, 0.5)[:, None]
    k, table = gram("rbf", x) - np.eye(1000), pd.DataFrame({"a": a})
    discrepancy = (k[a][:, a].sum() + k[~a][:, ~a].sum()) / (500 * 499) - 2 * k[a][:, ~a].mean()
    assert sc.availability(x, table, kernel="rbf")["a"] == pytest.approx(np.sqrt(discrepancy) / 2, rel=0.02)
    assert sc.availability(x, table).attrs["interval"]["a"][0] == 0


def test_bad_input_gets_its_cause_and_gaps_a_warning():
    x, table = data(rows=200, width=4)
    for arguments, cause in (
        ((x[1:], table), "199 rows"),
        ((x, table.assign(a=1)), "one value only"),
        ((x, table.assign(a=table.y)), "other columns determine it"),
        ((x[:4], table[:4].assign(y=[0, 1] * 2)[["y"]]), "too few rows"),
        ((x, table, "lineal"), "Did you mean 'linear'"),
    ):
        with pytest.raises(ValueError, match=cause):
            sc.availability(*arguments)
    x[0, 0] = np.nan
    with pytest.warns(UserWarning, match="2 of 200 rows"):
        assert sc.availability(x, table.assign(a=table.a.mask(table.index == 5)))["a"] == pytest.approx(3, abs=0.3)


def test_the_audit_warns_before_training_and_repeated_scenes_are_no_signal():
    x, table = data()
    found = sc.audit(table, "y", ["a", "random"], embeddings=x)["attributes"]
    assert [part["finding"] for part in found.values()] == ["more available", "not predictive"]
    assert found["a"]["availability"] == pytest.approx(sc.availability(x, table)["a"])
    scene = np.arange(2000) % 100
    table = table.iloc[scene].assign(scene=scene)
    lows = [
        sc.audit(table, "y", ["a", "random"], embeddings=x[scene], cluster=cluster)["attributes"]["random"][
            "availability_interval"
        ][0]
        for cluster in (None, "scene")
    ]
    assert lows[0] > 1
    assert lows[1] == 0
