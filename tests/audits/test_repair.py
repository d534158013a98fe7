import json
import shlex

import numpy as np
import pandas as pd
import pytest
import torch
from bs4 import BeautifulSoup
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.utils.data import DataLoader, TensorDataset
from typer.testing import CliRunner

import shortcut as sc
from shortcut.audits.discovery.examples import Examples
from shortcut.audits.repair import last_layer
from shortcut.audits.repair.groups import by_attributes, likely_sides
from shortcut.cli import app
from shortcut.experiments.discovery.simulated import planted

HOSTILE = "<script>alert(1)</script>"


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def few_penalties(monkeypatch):
    """Cross-validation takes most of a repair's time, and two penalties still leave it a choice."""
    monkeypatch.setattr(last_layer, "INVERSE_PENALTIES", (1.0, 100.0))


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A shortcut that holds in the training and validation rows, and not in the test rows."""
    monkeypatch.chdir(tmp_path)
    parts = [planted([4], 0, 1800, 8), planted([4], 1, 600, 8, predictivity=0.5)]
    x, y, site = (
        np.vstack([part[0] for part in parts]),
        *(np.hstack([part[k] for part in parts]).ravel() for k in (1, 2)),
    )
    table = pd.DataFrame({"Diagnosis": np.where(y, "ill", "=well"), "my site": site, "note": HOSTILE})
    table["fold"] = np.repeat(["train", "val", "test"], [1000, 800, 600])
    table.to_csv("my rows.csv", index=False)
    np.save("x.npy", x)
    return table, x, ["my rows.csv", "--label", "Diagnosis", "--embeddings", "x.npy"]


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
    layer = last_layer.refit(
        examples, np.ones(6000, bool), 0, by_attributes(examples, [pd.Series(colour, name="colour")])
    )
    assert layer.rows <= 1200
    assert np.mean((layer.predict(examples.matrix)[0] == y)[colour != y]) > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--split", "Fould"], "nearest is 'fold'"),
        (["--split", "my site"], "marks the train rows"),
        (["--split", "fold", "--test-value", "holdout"], "'holdout'"),
        (["--split", "fold", "--candidate", "40"], "no candidate 40"),
        (["--split", "fold", "--attribute", "note"], "nothing to balance"),
        (["--split", "fold", "--out", "my rows.csv"], "would be overwritten"),
    ],
)
def test_a_repair_that_cannot_be_made_says_why_and_writes_nothing(study, tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        run("repair", *study[2], *options, *["--out", "new.csv"] * ("--out" not in options))
    assert not list(tmp_path.glob("new*"))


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
    assert json.loads(run(*following(repaired), "--json"))["judged_rows"] == 599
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
    x = np.repeat(x, 6, axis=0) + 0.7 * np.random.default_rng([0, 3]).normal(size=(3000, 32))
    table = table.loc[table.index.repeat(6)].reset_index(names="patient")
    alone, clustered = (
        np.ptp(repair(table, x, "--attribute", "site", *options)["accuracy"]["after_interval"])
        for options in ([], ["--cluster", "patient"])
    )
    assert clustered > 1.3 * alone
    with pytest.raises(ValueError, match="No test row is left"):
        repair(table.assign(patient=table.index // 100), x, "--attribute", "site", "--cluster", "patient")


def test_the_audit_that_a_repair_suggests_allows_for_near_copies_as_the_repair_did(repair):
    table, x = sites(500, 0.7)
    x = np.repeat(x, 4, axis=0) + 0.01 * np.random.default_rng(0).normal(size=(2000, 32))
    result = repair(table.loc[table.index.repeat(4)].reset_index(drop=True), x, "--attribute", "site")
    audit = json.loads(run(*result["next"], "--json"))
    interval = audit["attributes"]["site"]["accuracy_interval"]
    assert interval == pytest.approx(result["accuracy"]["after_interval"])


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


def coloured(classes, seed=0, rows=1500):
    """Classes whose colour is their own in most training rows, and any in the test rows."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=2 * rows)
    split = np.repeat(["train", "test"], rows)
    colour = np.where((rng.random(2 * rows) < 0.9) & (split == "train"), y, rng.integers(classes, size=2 * rows))
    return rng.normal(size=(2 * rows, 32)) + 3 * np.eye(32)[y] + 8 * np.eye(32)[10 + colour], y, split, colour


def test_ten_classes_do_better_than_by_balanced_weights_and_the_table_says_how_well():
    x, y, split, colour = coloured(10)
    train = split == "train"
    fixed = sc.repair(x, y, split, attributes={"colour": colour})
    groups = (10 * y + colour)[train]
    theirs = LogisticRegression(max_iter=500).fit(x[train], y[train], len(groups) / 100 / np.bincount(groups)[groups])
    ours = fixed.table.loc["the repaired layer"]
    assert ours.accuracy == pytest.approx(np.mean(fixed.predict(x[~train]) == y[~train]))
    assert ours.accuracy > theirs.score(x[~train], y[~train]) + 0.03
    for model, column in {"the plain layer": "plain_score_", "the repaired layer": "repaired_score_"}.items():
        shares = torch.tensor(fixed.to_frame().filter(like=column).to_numpy()).softmax(1)[~train]
        assert fixed.table.auroc[model] == pytest.approx(roc_auc_score(y[~train], shares, multi_class="ovr"), abs=1e-4)


def test_seven_attributes_are_removed_although_their_groups_are_tiny():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    split = np.repeat(["train", "test"], [2000, 1000])
    marks = np.where((split == "train") & (rng.random((7, 3000)) < 0.6), y, rng.integers(2, size=(7, 3000))).T
    x = rng.normal(size=(3000, 8)) + np.column_stack([2 * y, 4 * marks])
    plain, repaired = sc.repair(x, y, split, pd.DataFrame(marks)).table.accuracy
    assert plain < 0.7 < 0.82 < repaired  # the label's own column gives 0.84


def test_a_sticker_that_only_one_class_has_stops_counting_for_it():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1200)
    sticker = (y == 1) & (rng.random(1200) < 0.2)
    x = rng.normal(size=(1200, 16)) + 2 * np.outer(y, np.eye(16)[0]) + 8 * np.outer(sticker, np.eye(16)[1])
    fixed = sc.repair(x, y, attributes={"sticker": sticker})
    stuck = x[y == 0] + 8 * np.eye(16)[1]
    assert LogisticRegression().fit(x, y).predict(stuck).mean() > 0.5
    assert fixed.predict(stuck).mean() < 0.3


def test_nothing_is_erased_where_the_attribute_lies_along_the_label():
    rng = np.random.default_rng(0)
    y, site = rng.integers(2, size=(2, 900))
    x = rng.normal(size=(900, 4)) + np.outer(5 * y + site, np.eye(4)[0])
    assert sc.repair(x, y, attributes={"site": site}).table.accuracy.min() > 0.95


def test_python_repairs_the_candidates_that_were_shown():
    x, y, (site,) = planted([4], 0, 900)
    ward = np.where(np.random.default_rng(0).random(900) < 0.97, y, 1 - y)
    found = sc.discover(x, y, metadata={"ward": ward})
    assert found.table.column[0] == "ward"
    marks = sc.repair(x, y, candidates=[0, 1], found=found).to_frame()
    assert abs(np.corrcoef(marks.has_candidate_1 == "True", ward)[0, 1]) == pytest.approx(1)
    assert abs(np.corrcoef(marks.has_candidate_2 == "True", site)[0, 1]) > 0.95
    with pytest.raises(ValueError, match="other rows"):
        sc.repair(x, 1 - y, found=found)
    latest = sc.repair(x, y, candidates=[0]).to_frame()
    assert latest.has_candidate_1.equals(marks.has_candidate_1)
    anew = sc.repair(2 * x, y, candidates=[0]).to_frame()  # other vectors may be other rows with the same labels
    assert abs(np.corrcoef(anew.has_candidate_1 == "True", site)[0, 1]) > 0.95
    sc.discover(None, y, metadata={"ward": ward})
    assert sc.repair(2 * x, y, candidates=[0]).to_frame().has_candidate_1.equals(marks.has_candidate_1)


def test_with_nothing_picked_the_kinds_of_a_class_are_not_taken_for_a_shortcut():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=900)
    kind = y * rng.integers(4, size=900)
    x = rng.normal(size=(900, 8)) + 8 * np.eye(8)[kind] * (kind > 0)[:, None] + 2 * np.outer(y, np.eye(8)[7])
    found = sc.discover(x, y)
    assert "group" in found.table.kind.tolist()
    fixed = sc.repair(x, y, found=found)
    assert fixed.verdict.text.startswith("No candidate was safe")
    assert fixed.to_frame().eval("plain_score == repaired_score").all()


def small_transformer(names):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.ViTConfig(**sizes, image_size=4, patch_size=2, id2label=dict(enumerate(names)))
    return transformers.ViTForImageClassification(config)


def small_network(outputs):
    return nn.Sequential(nn.Flatten(), nn.Linear(48, 8), nn.Tanh(), nn.Dropout(), nn.Linear(8, outputs))


def logits(model, x):
    output = model(x)
    return getattr(output, "logits", output).detach().numpy()


@pytest.mark.parametrize(
    ("make", "labels", "outputs"),
    [
        (lambda: small_network(3), [0, 1, 2], [0, 1, 2]),
        (lambda: small_network(1), [0.0, 1.0], [0, 1]),
        (lambda: small_network(9), [7, 2], range(9)),
        (lambda: small_network(2), ["cat", "Dog"], ["Dog", "cat"]),
        (lambda: small_transformer(["yes", "no"]), ["no", "yes"], ["yes", "no"]),
    ],
)
def test_the_copy_of_a_model_predicts_as_the_repair_does(make, labels, outputs):
    torch.manual_seed(0)
    model = make()
    y = torch.arange(150) % len(labels)
    x = torch.randn(150, 3, 4, 4) + y[:, None, None, None]
    seen = sc.embed(DataLoader([(row, labels[k]) for row, k in zip(x, y, strict=True)], 64), model)
    fixed = sc.repair(seen.vectors, seen.labels, attributes={"bright": x[:, 0, 0, 0] > 0})
    new = logits(fixed.apply(model), x)
    chosen = (new[:, 0] > 0).astype(int) if new.shape[1] == 1 else new.argmax(axis=1)
    assert np.take(outputs, chosen).tolist() == fixed.predict(seen.vectors).tolist()
    assert np.mean(fixed.predict(seen.vectors) == seen.labels) > 0.6
    assert model.training
    assert logits(model.eval(), x) == pytest.approx(seen.scores, abs=1e-5)


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = nn.ModuleList([nn.Linear(32, 2), nn.Linear(32, 2)])

    def forward(self, x):
        return self.heads[0](x) + self.heads[1](x)


def test_a_layer_goes_only_where_it_is_known_to_belong():
    x, y, split, colour = coloured(2, rows=200)
    fixed = sc.repair(x, y, split, {"colour": colour})
    assert np.array_equal(logits(fixed.apply(nn.Linear(32, 2)), torch.tensor(x).float()).argmax(1), fixed.predict(x))
    watched = TwoHeads().double()
    for model in (TwoHeads(), small_network(2), nn.Sequential(nn.Conv2d(32, 2, 1))):
        with pytest.raises(ValueError, match="one linear layer of 32 inputs"):
            fixed.apply(model)
    assert sc.embed(DataLoader(TensorDataset(torch.tensor(x)), 400), watched).scores is None


def chain(*words):
    """Run a command, and then the one that each page ends with. Give the outputs by the commands' names."""
    outputs = {}
    while words[0] not in outputs:
        outputs[words[0]] = printed = run(*words)
        if not printed.splitlines()[-1].startswith("  shortcut "):
            break
        words = following(printed)
    return outputs


def test_a_few_hundred_rows_with_no_split_lead_from_page_to_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y, (site,) = planted([4], 0, 400, predictivity=0.8)
    pd.DataFrame({"y": y, "vector": x.round(3).tolist()}).to_csv("t.csv", index=False)
    words = ["t.csv", "--label", "y", "--embeddings", "vector", "--seed", 3]
    assert {"discover", "repair", "audit"} <= set(chain("discover", *words, "--out", "scores.csv"))
    shown = pd.read_csv("scores.csv").score_1 > 0
    assert np.mean(pd.read_csv("repaired.csv").has_candidate_1 == shown) > 0.98
    assert abs(np.corrcoef(shown, site)[0, 1]) > 0.9


def test_a_folder_with_a_ruler_at_the_edge_leads_from_page_to_page(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    monkeypatch.chdir(tmp_path)
    transformers.set_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[32], depths=[1], layer_type="basic")
    transformers.ResNetForImageClassification(config).save_pretrained("model")
    cropping = {"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 32}, "crop_pct": 0.875}
    (tmp_path / "model/preprocessor_config.json").write_text(json.dumps(cropping))
    rng = np.random.default_rng(0)
    for row, label in enumerate(rng.integers(2, size=300)):
        ruler = label ^ (rng.random() < 0.2)
        pixels = rng.integers(70, 110, size=(48, 64, 3), dtype=np.uint8)
        pixels[16:32, 24:40, 0] += np.uint8(rng.integers(20) + 8 * label)
        pixels[:, :6] += np.uint8(140 * ruler)
        path = tmp_path / f"my scans/{'train' if row % 3 else 'test'}/{['ill', 'well'][label]}/{row}-{ruler}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    path.write_text("no picture")
    pages = chain("discover", "my scans", "--backbone", "model", "--out", "page.html", "--save-embeddings", "x.parquet")
    assert path.name in pages["discover"] and "Availability" in pages["audit"]
    table = pd.read_csv("repaired.csv").dropna()
    assert abs(table.file.str.endswith("-1.png").corr(table.has_candidate_1.astype(bool))) > 0.95
    assert table.repaired_split.equals(table.split)
    table[["file", "label"]].assign(file=table.file.str[:-4])[::-1].to_csv("my scans/ids.csv", index=False)
    saved, made = (
        json.loads(run("discover", "my scans/ids.csv", "--label", "label", "--images", "file", *options, "--json"))[
            "candidates"
        ]
        for options in (["--embeddings", "x.parquet"], ["--backbone", "model"])
    )
    assert saved[0]["availability"] == pytest.approx(made[0]["availability"])


@pytest.mark.parametrize("listed", [False, True])
def test_tensors_give_what_their_arrays_do(listed):
    x, y, (site,) = planted([3], 0, rows=400, width=4)
    vectors = torch.tensor(x, requires_grad=True).bfloat16()
    labels = list(torch.tensor(y)) if listed else torch.tensor(y)
    fixed = sc.repair(vectors, labels, attributes={"site": torch.tensor(site)})
    plain = vectors.detach().float().numpy()
    expected = sc.repair(plain, y, attributes={"site": site})
    assert fixed.table.equals(expected.table)
    assert fixed.predict(vectors).tolist() == expected.predict(plain).tolist()
    with pytest.raises(ValueError, match=r"of 400; its shape is \(400, 2\)"):
        sc.discover(x, np.eye(2)[y])


def test_one_column_that_is_all_shortcut_is_no_error():
    x, y, (site,) = planted([3], 0, rows=400)
    assert sc.repair(x[:, 1:2], y, attributes={"site": site}).table.group_mean_accuracy.max() < 0.6


def test_outputs_that_are_not_in_the_labels_sorted_order_are_never_reordered_in_silence():
    y = np.arange(300) % 3
    x = torch.tensor(5 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(300, 3))).float()
    model = nn.Linear(3, 3, bias=False)
    model.weight.data = torch.eye(3)
    for names, is_sorted in (["low", "mid", "high"], False), (["a", "b", "c"], True):
        labels = np.take(names, y)
        loader = DataLoader(list(zip(x, labels, strict=True)), 64)
        fixed = sc.repair(x, labels, attributes={"odd": np.arange(300) % 2})
        if is_sorted:
            assert np.mean(sc.embed(loader, model).prediction == labels) > 0.98
            assert np.mean(fixed.apply(model)(x).argmax(1).numpy() == y) > 0.98
            continue
        with pytest.warns(UserWarning, match="sorted order"):
            assert sc.embed(loader, model).prediction is None
        with pytest.raises(ValueError, match="number of its output"):
            fixed.apply(model)


def test_the_one_value_beside_a_given_test_value_marks_the_training_rows(tmp_path):
    x, y, (site,) = planted([3], 0, rows=400, width=4)
    np.save(tmp_path / "x.npy", x)
    year = 2019 + (np.arange(400) >= 250)
    pd.DataFrame({"y": y, "site": site, "year": year}).to_csv(tmp_path / "t.csv", index=False)
    options = ["--label", "y", "--attribute", "site", "--split", "year", "--test-value", 2020]
    run("repair", tmp_path / "t.csv", *options, "--embeddings", tmp_path / "x.npy", "--out", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").repaired_split.tolist() == ["train"] * 250 + ["test"] * 150
