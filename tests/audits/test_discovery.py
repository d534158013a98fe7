import json
import shlex

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from scipy.stats import norm
from typer.testing import CliRunner

import shortcut as sc
from shortcut.audits.discovery.examples import Examples
from shortcut.audits.repair import last_layer
from shortcut.audits.repair.groups import likely_sides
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
    assert all(word in " ".join(found.notes) for word in ("row 0", "row 1", "'rare'"))


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (np.ones((100, 3)), np.arange(100) % 2, "same in every row"),
        (np.eye(100), np.arange(99) % 2, "each row, of 100"),
        (np.eye(100), np.zeros(100), "Two classes"),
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
    assert shlex.split(page.pre.text)[:3] == ["shortcut", "repair", words[0]]
    run(*following(page.pre.text))
    assert "repaired_score" in pd.read_csv("repaired.csv")


@pytest.mark.parametrize("balance", [[], ["--attribute", "my site"]])
def test_a_repair_lifts_the_worst_group_and_its_weights_give_its_scores(study, tmp_path, balance):
    table, x, words = study
    words = ["repair", *words, "--split", "fold", *balance, "--out", "new.csv"]
    result = json.loads(run(*words, "--json", "--report", "page.html"))
    worst = result["worst_group_accuracy"]
    assert worst["before"] < 0.55 < 0.75 < worst["after"]
    assert 0.15 < worst["change_interval"][0] < worst["change"] == pytest.approx(worst["after"] - worst["before"])
    new, weights = pd.read_csv("new.csv"), dict(np.load("new.weights.npz"))
    assert new["repaired_score"].to_numpy() == pytest.approx((x @ weights["weight"].T + weights["bias"]).ravel())
    assert weights["classes"].tolist() == ["=well", "ill"]
    assert set(new["repaired_prediction"]) == {"'=well", "ill"}
    assert ("helped" in result["verdict"]) == bool(balance)
    assert (
        BeautifulSoup((tmp_path / "page.html").read_text(), "html.parser").select_one(".verdict").text
        == result["verdict"]
    )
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
    found = likely_sides(scores, y, part)
    assert np.mean(found == (log_odds > 0)) > 0.99
    assert np.mean((scores > 0) == (log_odds > 0)) < 0.97


def test_a_layer_on_a_sample_of_many_classes_is_still_balanced(monkeypatch):
    monkeypatch.setattr(last_layer, "MOST_ROWS", 1200)
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=6000)
    colour = np.where(rng.random(6000) < 0.85, y, rng.integers(3, size=6000))
    examples = Examples(rng.normal(size=(6000, 6)) + 7 * np.eye(6)[colour] + 2 * np.eye(6)[3 + y], y)
    layer = last_layer.refit(examples, np.ones(6000, bool), 3 * y + colour, 0)
    assert layer.rows <= 1200
    assert np.mean((layer.predict(examples.matrix)[0] == y)[colour != y]) > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--split", "Fould"], "nearest is 'fold'"),
        (["--split", "my site"], "marks the train rows"),
        (["--split", "fold", "--test-value", "holdout"], "'holdout'"),
        (["--split", "fold", "--candidate", "4"], "no candidate 4"),
        (["--split", "fold", "--attribute", "note"], "nothing to balance"),
        (["--split", "fold", "--out", "my rows.csv"], "would be overwritten"),
    ],
)
def test_a_repair_that_cannot_be_made_says_why_and_writes_nothing(study, tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        run("repair", *study[2], *options, *["--out", "new.csv"] * ("--out" not in options))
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
    assert "'target'" in found.notes[0]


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


def test_a_placeholder_row_hides_nothing():
    x, y, _ = planted([4], 0)
    assert not sc.discover(x, y).notes
    x[5] = 99_999
    for seed in range(3):
        found = sc.discover(x, y, seed=seed)
        assert len(found.table) == 1
        assert "such as row 5" in found.notes[0]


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
    assert "worst group's accuracy went from 0.000" in repaired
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


def flipped(y, seed, classes=2):
    rng = np.random.default_rng([seed, 9])
    return np.where(rng.random(len(y)) < 0.1, (y + rng.integers(1, classes, len(y))) % classes, y)


@pytest.mark.parametrize(("classes", "power"), [(2, 1), (3, 0.5)])
def test_wrong_labels_under_uneven_noise_raise_at_most_two_alarms_in_twenty(classes, power):
    alarms = 0
    for seed in range(1000, 1020):
        rng = np.random.default_rng(seed)
        y = rng.integers(classes, size=2000)
        x = (rng.normal(size=(2000, 32)) + 0.45 * rng.normal(size=(classes, 32))[y]) / np.arange(1, 33) ** power
        alarms += len(sc.discover(x, flipped(y, seed, classes)).table) > 0
    assert alarms <= 2


def test_wrong_labels_hide_no_shortcut():
    for seed in range(1000, 1005):
        x, y, (site,) = planted([3], seed)
        assert sc.discover(x, flipped(y, seed), metadata={"site": site}).table.resembles[0] == "site"


def patients(x, y, noise, seed, copies=40):
    x = np.repeat(x, copies, axis=0)
    return x + noise * np.random.default_rng([seed, 3]).normal(size=x.shape), np.repeat(y, copies)


@pytest.mark.parametrize(
    ("noise", "width", "named"), [(0, 32, False), (0.2, 32, False), (0.2, 150, False), (0.6, 32, True)]
)
def test_the_rows_of_one_patient_raise_no_alarm(noise, width, named):
    cluster = np.repeat(np.arange(50), 40) if named else None
    for seed in range(1000, 1005):
        found = sc.discover(*patients(*null("even", seed, 50, width), noise, seed), cluster=cluster)
        assert found.table.empty
        assert "50 clusters" in found.notes[0]
        assert set(found.held_out.reshape(50, 40).sum(axis=1)) == {0, 40}


def test_copies_neither_hide_a_shortcut_nor_narrow_its_intervals():
    x, y, _ = planted([4], 0, 600)
    tables = [sc.discover(*data).table for data in ((x, y), patients(x, y, 0.1, 0, copies=8))]
    alone, copied = ((table.predictivity_high - table.predictivity_low).item() for table in tables)
    assert copied == pytest.approx(alone, rel=0.2)


@pytest.mark.parametrize("width", [2, 8, 64])
def test_tight_groups_are_not_taken_for_copies(width):
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=2000)
    colour = np.where(rng.random(2000) < 0.9, y, rng.integers(5, size=2000))
    examples = Examples(20 * rng.normal(size=(5, width))[colour] + rng.normal(size=(2000, width)), y)
    assert len(set(examples.clusters)) > 1980


def test_all_zero_embeddings_are_counted_and_make_no_second_candidate():
    x, y, _ = planted([4], 0)
    x += 5
    x[::20] = 0
    found = sc.discover(x, y)
    assert len(found.table) == 1
    assert "100" in found.notes[0]
    assert np.isnan(found.scores[::20]).all()


def test_a_model_is_not_judged_on_its_training_rows(study):
    table, x, words = study
    guess = np.where(table.fold == "test", np.where(table["my site"], "ill", "=well"), table.Diagnosis)
    table.assign(guess=guess).to_csv("my rows.csv", index=False)
    (entry,) = json.loads(run("discover", *words, "--prediction", "guess", "--json"))["candidates"]
    assert entry["accuracy_disagreeing"] < 0.02
    found = sc.discover(x, table.Diagnosis, prediction=guess, metadata=table)
    assert found.table.accuracy_disagreeing.item() < 0.02


@pytest.fixture
def repair(tmp_path, monkeypatch):
    """Repair a table of `y`, `site` and `split`, and give the JSON."""
    monkeypatch.chdir(tmp_path)

    def repaired(table, x, *options):
        table.to_csv("t.csv", index=False)
        np.save("x.npy", x)
        words = ["repair", "t.csv", "--label", "y", "--embeddings", "x.npy", "--split", "split", "--out", "r.csv"]
        result = json.loads(run(*words, *options, "--json", "--report", "r.html"))
        return result | {"next": following(BeautifulSoup((tmp_path / "r.html").read_text(), "html.parser").pre.text)}

    return repaired


def sites(rows=3000, predictivity=0.9):
    x, y, (site,) = planted([4], 0, rows, predictivity=predictivity)
    return pd.DataFrame({"y": y, "site": site, "split": np.resize(["train", "train", "val", "test", "test"], rows)}), x


def went(result, name):
    figure = result[name]
    low, high = figure["change_interval"]
    return "{before:.3f} to {after:.3f}, a change of {change:+.3f} [{:+.3f}, {:+.3f}]".format(low, high, **figure)


def test_the_headline_gives_the_cost_beside_the_gain(repair):
    result = repair(*sites(), "--attribute", "site")
    assert result["accuracy"]["change_interval"][1] < 0 < result["worst_group_accuracy"]["change_interval"][0]
    assert went(result, "accuracy") in result["verdict"]
    assert went(result, "worst_group_accuracy") in result["verdict"]
    assert "helped" not in result["verdict"]


def test_a_layer_on_shuffled_embeddings_is_no_better_than_chance(repair):
    table, x = sites()
    result = repair(table.assign(guess=table.site), x[::-1], "--attribute", "site", "--prediction", "guess")
    assert result["worst_group_accuracy"]["change_interval"][0] > 0
    assert "no better than chance" in result["verdict"]


@pytest.mark.parametrize("dropped", ["y != site", "y == 0", "y > site and index > 100"])
def test_a_repair_cannot_be_judged_on_groups_that_the_test_rows_lack(repair, dropped):
    table, x = sites()
    table.loc[table.eval(f"split == 'test' and {dropped}"), "split"] = "train"
    verdict = repair(table, x, "--attribute", "site")["verdict"]
    assert verdict.startswith("Cannot tell")
    assert ("y = 0, site = 1" if dropped == "y == 0" else "y = 1, site = 0") in verdict
    assert "100" in verdict


def test_many_small_groups_do_not_hide_a_gain(repair):
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=2400)
    split = np.resize(["train", "train", "train", "test"], 2400)
    site = np.where((rng.random(2400) < 0.8) & (split == "train"), y, rng.integers(10, size=2400))
    x = rng.normal(size=(2400, 20)) + 8 * np.eye(20)[site] + 2.5 * np.eye(20)[10 + y]
    result = repair(pd.DataFrame({"y": y, "site": site, "split": split}), x, "--attribute", "site")
    assert result["verdict"].startswith("The repair raised accuracy")
    assert went(result, "accuracy") in result["verdict"]


def test_the_layer_to_beat_has_the_same_rows_and_balanced_classes(repair):
    table, x = sites()
    table["site"] = np.random.default_rng(1).integers(2, size=len(table))  # so that balancing it does nothing
    x[table.split == "train", :2] *= -1
    kept = (table.y == 0) | (table.index % 4 == 0)
    result = repair(table[kept], x[kept], "--attribute", "site")
    assert result["worst_group_accuracy"]["before"] > 0.8
    assert result["verdict"].startswith("No clear change")


@pytest.mark.parametrize("leak", ["copies", "near-copies", "patients"])
def test_neither_the_repair_nor_its_audit_judges_a_row_that_was_fitted(repair, leak):
    table, x = sites()
    val = np.flatnonzero(table.split == "val")[:300]
    test = np.flatnonzero(table.split == "test")[:300]
    table["patient"] = table.index
    table.loc[test, :"site"] = table.loc[val, :"site"].to_numpy()
    options = []
    if leak == "patients":
        table.loc[test, "patient"] = val
        options = ["--cluster", "patient"]
    else:
        x[test] = x[val] + (leak == "near-copies") * np.random.default_rng(0).normal(0, 0.05, (300, 32))
    result = repair(table, x, "--attribute", "site", *options)
    audit = json.loads(run(*result["next"], "--json"))
    assert result["judged_rows"] == audit["judged_rows"] == 900
    assert any("300" in note for note in result["notes"])
    assert audit["attributes"]["site"]["worst_group_accuracy"] == pytest.approx(result["worst_group_accuracy"]["after"])


def test_a_gain_that_a_plain_refit_gives_too_is_not_put_down_to_the_groups(repair):
    table, x = sites()
    table = table.assign(site=np.random.default_rng(1).integers(2, size=len(table)), guess=0)
    result = repair(table, x, "--attribute", "site", "--prediction", "guess")
    assert result["worst_group_accuracy"]["change_interval"][0] > 0.5
    assert "plain layer" in result["verdict"]
    assert "helped" not in result["verdict"]


def test_clusters_widen_a_repairs_intervals_and_must_not_span_the_splits(repair):
    table, x = sites(500, 0.7)
    x, _ = patients(x, table.y, 0.7, 0, copies=6)
    table = table.loc[table.index.repeat(6)].reset_index(names="patient")
    alone, clustered = (
        np.ptp(repair(table, x, "--attribute", "site", *options)["accuracy"]["after_interval"])
        for options in ([], ["--cluster", "patient"])
    )
    assert clustered > 1.3 * alone
    with pytest.raises(ValueError, match="No test row is left"):
        repair(table.assign(patient=table.index // 100), x, "--attribute", "site", "--cluster", "patient")


def test_every_attribute_is_balanced(repair):
    x, y, (site, ward) = planted([4, 4], 0, 4000, predictivity=0.8)
    table = pd.DataFrame({"y": y, "site": site, "ward": ward, "split": np.resize(["train", "test"], 4000)})
    result = repair(table, x, "--attribute", "site", "--attribute", "ward")
    assert len(result["groups"]) == 8
    assert result["worst_group_accuracy"]["after"] > 0.7
    assert set(json.loads(run(*result["next"], "--json"))["attributes"]) == {"site", "ward"}


@pytest.mark.parametrize("name", ["r.csv", "r.weights.npz", "r.html"])
def test_a_users_file_is_replaced_only_on_request(repair, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="--overwrite"):
        repair(*sites(500), "--attribute", "site")
    assert (tmp_path / name).read_text() == "mine"
    repair(*sites(500), "--attribute", "site", "--overwrite")
    assert (tmp_path / name).read_bytes() != b"mine"


def test_the_repaired_table_keeps_every_cell_even_of_columns_named_as_its_own(repair):
    table, x = sites(500)
    table = table.assign(repaired_score="a", previous_score="b", phone="+49 30 1234")
    repair(table, x, "--attribute", "site")
    assert pd.read_csv("r.csv").iloc[:, :6].to_numpy().tolist() == table.to_numpy().tolist()


def test_a_ruler_at_the_edge_is_found_and_broken_images_are_listed(tmp_path):
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[32], depths=[1], layer_type="basic")
    transformers.ResNetForImageClassification(config).save_pretrained(tmp_path / "model")
    cropping = {"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 32}, "crop_pct": 0.875}
    (tmp_path / "model/preprocessor_config.json").write_text(json.dumps(cropping))
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    table = pd.DataFrame({"y": y, "ruler": y ^ (rng.random(400) < 0.2), "photo": [f"{row}.png" for row in range(400)]})
    for label, ruler, name in table.itertuples(index=False):
        pixels = rng.integers(90, 110, size=(48, 64, 3), dtype=np.uint8)
        pixels[16:32, 24:40, 0] += 10 * label
        pixels[:, :6] += 140 * ruler
        Image.fromarray(pixels).save(tmp_path / name)
    (tmp_path / "7.png").write_text("no picture")
    (tmp_path / "8.png").unlink()
    table.to_csv(tmp_path / "t.csv", index=False)
    words = ["discover", tmp_path / "t.csv", "--label", "y", "--images", "photo", "--backbone", tmp_path / "model"]
    result = json.loads(run(*words, "--device", "cpu", "--json"))
    assert result["candidates"][0]["resembles"] == "ruler"
    assert all(name in " ".join(result["notes"]) for name in ("7.png", "8.png"))
    with pytest.raises(ValueError, match="device"):
        run(*words, "--device", "abacus")
