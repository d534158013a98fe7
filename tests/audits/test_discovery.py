import json
import shlex

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import shortcut as sc
from shortcut.audits.discovery import candidates
from shortcut.audits.inputs.matrices import as_matrix
from shortcut.audits.repair import last_layer, mixture
from shortcut.cli import app
from shortcut.experiments.discovery.refitted import Refitted
from shortcut.experiments.discovery.simulated import NULLS, null, planted

HOSTILE = "<script>alert(1)</script>"


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def test_a_planted_shortcut_is_found_with_its_true_figures():
    x, y, (truth,) = planted([3], seed=0, rows=6000)
    prediction = np.where(np.arange(len(y)) % 2, truth, y)
    metadata = {
        "id": [f"r{row}" for row in range(len(y))],
        "copy": y,
        "site": np.where(truth, "a", "b"),
        "age": x[:, 9],
    }
    found = sc.discover(
        100 + 5 * x, np.where(y, "ill", "well"), prediction=np.where(prediction, "ill", "well"), metadata=metadata
    )
    (entry,) = found.table.to_dict("records")
    assert (entry["resembles"], entry["class"], entry["two_clusters"]) == ("site", "well", True)
    assert np.mean(found.disagrees[:, 0] == (truth != y)) > 0.99
    assert np.mean((found.scores[:, 0] < 0) == truth) > 0.99
    truths = {"availability": 15, "predictivity": 0.9, "accuracy_disagreeing": 0.5, "other_evidence": norm.cdf(2**0.5)}
    truths["resemblance"] = np.sqrt(3.24 / 4.24)
    for name, value in truths.items():
        width = entry[f"{name}_high"] - entry[f"{name}_low"]
        assert abs(entry[name] - value) < width < 0.3 * value, name


def test_other_evidence_is_an_auroc():
    rng = np.random.default_rng(0)
    member = rng.random(500) < 0.3
    scores = np.round(member + rng.normal(size=500))
    assert candidates._evidence(scores, member, np.ones(500, bool)).mean == pytest.approx(roc_auc_score(member, scores))


def test_two_shortcuts_come_in_order_even_beside_loud_noise_in_wide_embeddings():
    x, y, truths = planted([5, 3], seed=1, width=300)
    x[:, 7] *= 30
    found = sc.discover(x, y)
    assert found.scores.shape == (len(y), 2)
    assert np.mean((found.scores > 0) == truths.T, axis=0).min() > 0.97


def test_the_papers_own_shortcut_is_found_and_its_core_is_not():
    for seed in range(4):
        data = sc.Vectors(sc.Feature(0.85, 1.6)).sample(seed).train
        assert np.corrcoef(sc.discover(data.x, data.y).scores.T, data.z[:, 0])[0].tolist() == pytest.approx(
            [1, 1], abs=0.01
        )


def test_each_of_three_classes_has_its_own_colour_found():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    colour = np.where(rng.random(3000) < 0.85, y, rng.integers(3, size=3000))
    x = rng.normal(size=(3000, 20)) + 7 * np.eye(20)[colour] + 2 * np.eye(20)[3 + y]
    found = sc.discover(x, y, metadata={"colour": colour})
    assert sorted(found.table["class"]) == ["0", "1", "2"]
    assert set(found.table["resembles"]) == {"colour"}
    assert np.mean(found.disagrees.any(axis=1) == (colour != y)) > 0.98


@pytest.mark.parametrize("kind", NULLS)
def test_a_single_feature_raises_at_most_one_alarm_in_twenty(kind):
    found = [sc.discover(*null(kind, seed, rows=1000)) for seed in range(100, 120)]
    assert sum(len(one.table) > 0 for one in found) <= 1
    assert "no all-clear" in " ".join(str(found[0]).split())


def test_a_linear_layer_makes_no_shortcut_and_hides_no_loud_one():
    def candidates(x, y, seed):
        return len(sc.discover(x @ np.random.default_rng(seed).normal(size=(32, 64)), y).table)

    assert sum(candidates(*null("even", seed), seed + 50) for seed in range(10)) == 0
    assert all(candidates(*planted([3], seed)[:2], seed + 50) for seed in range(10))


def test_figures_owe_nothing_to_the_fitted_rows():
    rng = np.random.default_rng(0)
    found = sc.discover(rng.normal(size=(400, 2000)), np.arange(400) % 2)
    assert found.scores.shape == (400, 0)
    assert found.set_aside.predictivity.max() < 0.62


def test_what_is_left_out_is_said():
    x, y, _ = planted([4], seed=0)
    labels = y.astype(object)
    x[0, 3], labels[1], labels[2] = np.inf, None, "rare"
    found = sc.discover(x, labels)
    assert np.isnan(found.scores[:3, 0]).tolist() == [True, False, False]
    assert not (found.held_out[:3] | found.disagrees[:3, 0]).any()
    assert [note.rpartition(": ")[2] for note in found.notes[-2:]] == ["2.", "'rare'."]


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (np.ones((100, 3)), np.arange(100) % 2, "same in every row"),
        (np.eye(100), np.arange(99) % 2, "99 rows and the embeddings have 100"),
        (np.eye(100), np.zeros(100), "two or more"),
        (np.eye(100), np.linspace(0, 1, 100), "continuous"),
        (np.eye(100), np.eye(100), "one value for each row"),
        (np.eye(30), np.arange(30) % 2, "fewer than 20"),
        (np.broadcast_to(0.0, (100, 9000)), np.arange(100) % 2, "limits"),
    ],
)
def test_bad_input_gets_its_cause(x, y, cause):
    with pytest.raises(ValueError, match=cause):
        sc.discover(x, y)


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A shortcut that holds in the training and validation rows, and not in the test rows."""
    monkeypatch.chdir(tmp_path)
    parts = [planted([4], 0, 3000), planted([4], 1, 1500, predictivity=0.5)]
    x, y, site = (
        np.vstack([part[0] for part in parts]),
        *(np.hstack([part[k] for part in parts]).ravel() for k in (1, 2)),
    )
    table = pd.DataFrame({"Diagnosis": np.where(y, "ill", "=well"), "my site": site, "note": HOSTILE})
    table["fold"] = np.repeat(["train", "val", "test"], [2000, 1000, 1500])
    table.to_csv("my rows.csv", index=False)
    np.save("x.npy", x)
    return table, x, ["my rows.csv", "--label", "Diagnosis", "--embeddings", "x.npy"]


def test_the_page_shows_both_ends_of_each_class_and_keeps_text_as_text(study, tmp_path):
    table, _, words = study
    for site in (0, 1):
        Image.new("RGB", (9, 9), (255 * site, 0, 0)).save(f"<b>{site}.png")
    table.assign(photo=[str(tmp_path / f"<b>{site}.png") for site in table["my site"]]).to_csv(words[0], index=False)
    result = json.loads(run("discover", *words, "--text", "note", "--images", "photo", "--out", "page.html", "--json"))
    assert result["candidates"][0]["resembles"] == "my site"
    page = BeautifulSoup((tmp_path / "page.html").read_text(), "html.parser")
    assert not page.select("script, b")
    ends = [{caption.text for caption in gallery.select("figcaption")} for gallery in page.select(".gallery")]
    assert ends == [{"<b>0.png"}, {"<b>1.png"}] * 2
    assert len(page.select("img[src^='data:image/jpeg']")) == page.text.count(HOSTILE) == 24
    assert shlex.split(page.pre.text)[:7] == ["shortcut", "repair", *words]


@pytest.mark.parametrize("balance", [[], ["--attribute", "my site"]])
def test_a_repair_lifts_the_worst_group_and_its_weights_give_its_scores(study, tmp_path, balance):
    table, x, words = study
    words = ["repair", *words, "--split", "fold", *balance, "--out", "new.csv"]
    worst = json.loads(run(*words, "--json", "--report", "page.html"))["worst_group_accuracy"]
    assert worst["before"] < 0.55 < 0.75 < worst["after"]
    assert 0.15 < worst["change_interval"][0] < worst["change"] == pytest.approx(worst["after"] - worst["before"])
    new, weights = pd.read_csv("new.csv"), dict(np.load("new.weights.npz"))
    assert new["repaired_score"].to_numpy() == pytest.approx((x @ weights["weight"].T + weights["bias"]).ravel())
    assert weights["classes"].tolist() == ["=well", "ill"]
    assert set(new["repaired_prediction"]) == {"'=well", "ill"}
    assert "The repair helped" in (tmp_path / "page.html").read_text()
    test = (table["fold"] == "test").to_numpy()
    table.loc[test, "Diagnosis"] = table.loc[test, "Diagnosis"].to_numpy()[::-1]
    table.to_csv("my rows.csv", index=False)
    np.save("x.npy", np.where(test[:, None], -x, x))
    run(*words)
    assert np.array_equal(dict(np.load("new.weights.npz"))["weight"], weights["weight"])


def test_the_mixture_gives_bayes_rule_where_the_core_pulls_rare_rows_over_the_cut():
    rng = np.random.default_rng(0)
    y, part = rng.integers(2, size=20_000), (rng.random(20_000) < 0.3).astype(int)
    agreement = np.where(part, 0.5, 0.9)
    site = np.where(rng.random(20_000) < agreement, y, 1 - y)
    scores = 1.5 * (2 * site - 1) + 1.2 * (2 * y - 1) + rng.normal(size=20_000)
    log_odds = 3 * (scores - 1.2 * (2 * y - 1)) + (2 * y - 1) * np.log(agreement / (1 - agreement))
    found = mixture.sides(scores, y, part)
    assert np.mean(found == (log_odds > 0)) > 0.99
    assert np.mean((scores > 0) == (log_odds > 0)) < 0.97


def test_a_layer_on_a_sample_of_many_classes_is_still_balanced(monkeypatch):
    monkeypatch.setattr(last_layer, "MOST_ROWS", 1200)
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=6000)
    colour = np.where(rng.random(6000) < 0.85, y, rng.integers(3, size=6000))
    x = as_matrix(rng.normal(size=(6000, 6)) + 7 * np.eye(6)[colour] + 2 * np.eye(6)[3 + y])
    layer = last_layer.fit(x, np.ones(6000, bool), y, 3 * y + colour, 0)
    assert layer.rows <= 1200
    assert np.mean((last_layer.decide(layer.logits(x)) == y)[colour != y]) > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--split", "Fould"], "nearest is 'fold'"),
        (["--split", "my site"], "marks the train rows"),
        (["--split", "fold", "--test-value", "holdout"], "no value 'holdout'"),
        (["--split", "fold", "--candidate", "4"], "no candidate 4"),
        (["--split", "fold", "--attribute", "note"], "two or more values"),
        (["--split", "fold", "--out", "my rows.csv"], "would be overwritten"),
    ],
)
def test_a_repair_that_cannot_be_made_says_why_and_writes_nothing(study, tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        run("repair", *study[2], "--out", "new.csv", *options)
    assert not list(tmp_path.glob("new*"))


def part(seed, predictivity):
    x, y, (site,) = planted([4], seed, 600, 8, predictivity)
    return x, y, 2 * np.column_stack([site, y]) - 1


@pytest.mark.parametrize("groups", ["classes", "discovered", "true"])
def test_the_learner_sees_no_validation_row_if_it_is_told_not_to(groups):
    x, _, z = part(3, 0.5)
    tasks = [sc.Arrays(part(0, 0.9), part(seed, 0.5), (x, z)) for seed in (1, 2)]
    for used in (True, False):
        first, second = (sc.fit(task, Refitted(groups, used)).weight.tolist() for task in tasks)
        assert (first != second) == used


def test_balancing_the_classes_helps_only_where_the_validation_rows_break_the_shortcut():
    x, _, z = part(3, 0.5)
    learners = [Refitted("classes", used) for used in (True, False)]
    runs = sc.sweep(sc.Arrays(part(0, 0.9), part(1, 0.5), (x, z)), learners, 1, workers=1)
    on_validation, on_training = runs.worst_group_accuracy
    assert on_training < 0.6 < 0.7 < on_validation


def test_the_learner_sees_no_true_group_unless_it_is_told_to():
    train, val, (x, _, z) = part(0, 0.9), part(1, 0.9), part(2, 0.5)
    learners = [Refitted(groups) for groups in ("none", "discovered", "true")]
    runs = sc.sweep(sc.Arrays(train, val, (x, z)), learners, 1, workers=1).set_index("groups")
    assert runs.worst_group_accuracy["none"] < 0.6 < 0.7 < runs.worst_group_accuracy[1:].min()
    assert runs.recovery["discovered"] > 0.98
    scrambled = [(*data[:2], data[2][::-1]) for data in (train, val)]
    models = [sc.fit(sc.Arrays(*data, (x, z)), learners[1]) for data in ((train, val), scrambled)]
    assert models[0].weight.tolist() == models[1].weight.tolist()


def test_a_column_that_copies_the_label_is_no_evidence():
    x, y = null("mislabelled", 0)
    found = sc.discover(pd.DataFrame(x).assign(target=y), y)
    assert found.table.empty
    assert "'target' copy the label" in found.notes[0]


@pytest.mark.parametrize("kind", ["bent", "normalised", "mislabelled"])
def test_a_bent_feature_or_wrong_labels_among_three_classes_are_no_shortcut(kind):
    def study(rng):
        y, noise = rng.integers(3 if kind == "mislabelled" else 2, size=2000), rng.normal(size=(2000, 32))
        if kind == "mislabelled":
            return noise + 8 * np.eye(32)[y], np.where(rng.random(2000) < 0.15, rng.integers(3, size=2000), y)
        feature = 2 * y + rng.normal(size=2000)
        if kind == "bent":
            return np.maximum(np.outer(feature - 1, rng.normal(size=32)) + rng.normal(size=32), 0) + 0.1 * noise, y
        x = 2 + np.column_stack([5 * feature, noise[:, 1:]])
        return x / np.linalg.norm(x, axis=1, keepdims=True), y

    assert sum(len(sc.discover(*study(np.random.default_rng(seed))).table) > 0 for seed in range(100, 120)) <= 1


def test_classes_that_share_a_value_of_the_shortcut_share_its_side():
    rng = np.random.default_rng(0)
    y, rare = rng.integers(4, size=3000), rng.random(3000) < 0.1
    x = rng.normal(size=(3000, 16)) + 2 * np.eye(16)[y] + 8 * np.outer((y < 2) ^ rare, np.eye(16)[4])
    assert np.mean(sc.discover(x, y).disagrees[:, 0] == rare) > 0.995


def test_a_placeholder_row_hides_nothing_and_copies_are_named():
    x, y, _ = planted([4], 0)
    assert not sc.discover(x, y).notes
    x[5] = 99_999
    for seed in range(3):
        found = sc.discover(x, y, seed=seed)
        assert len(found.table) == 1
        assert "such as row 5" in found.notes[0]
    assert "repeat another's" in sc.discover(np.tile(x[10:], (2, 1)), np.tile(y[10:], 2)).notes[0]


def following(output):
    return shlex.split(output.splitlines()[-1])[1:]


@pytest.mark.parametrize(
    ("values", "options"), [(["EU", "NA"], ["--not-missing", "my site=NA"]), ([20, 60], ["--bins", "my site=40,"])]
)
def test_an_audit_and_its_repair_read_a_table_alike(study, values, options):
    table, _, words = study
    guess = np.where(table["my site"], "ill", "=well")
    guess[table.fold == "train"], guess[-1] = "-1", "error"
    table.assign(guess=guess, **{"my site": np.take(values, table["my site"])}).to_csv("my rows.csv", index=False)
    roles = [*words, "--split", "fold", "--prediction", "guess", "--attribute", "my site"]
    repaired = run(*following(run("audit", *roles, *options)))
    assert "The repair helped: the worst group's accuracy went from 0.000" in repaired
    assert json.loads(run(*following(repaired), "--json"))["judged_rows"] == 1499
    if "NA" in values:
        with pytest.raises(ValueError, match="--not-missing"):
            run("repair", *roles, "--out", "new.csv")


def test_a_repairs_files_can_be_used_again(study):
    table, x, words = study
    np.save("x.npy", wide := np.column_stack([table.Diagnosis == "ill", x]))
    table.assign(**{"=1+1": 0}).to_csv("my rows.csv", index=False)
    run("repair", *words, "--split", "fold", "--out", "new.csv")
    new, weights = pd.read_csv("new.csv"), dict(np.load("new.weights.npz"))
    assert new["repaired_score"].to_numpy() == pytest.approx((wide @ weights["weight"].T + weights["bias"]).ravel())
    assert "'=1+1" in new
    assert sc.audit("new.csv", "Diagnosis", "my site", score="repaired_score", positive="=well")["positive"] == "=well"
    again = ["--split", "fold", "--attribute", "my site", "--prediction", "repaired_prediction", "--out", "again.csv"]
    assert "previous_prediction" in following(run("repair", "new.csv", *words[1:], *again))
    assert pd.read_csv("again.csv").previous_prediction.equals(new.repaired_prediction)
