"""Which rows an audit judges, and whether its verdict and its next step tell the whole truth."""

import html
import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_expit
from typer.testing import CliRunner

import shortcut as sc
from shortcut.cli import app
from shortcut.experiments.audit import ROLES, planted

TABLE = planted(2, 1000, 0)
JUDGED = TABLE.split == "test"


def audit(table, attributes="a", **options):
    return sc.audit(table, "y", attributes, **(ROLES | options))


def entry(table, **options):
    return audit(table, **options)["attributes"]["a"]


def embeddings(table):
    return np.random.default_rng(0).normal(size=(len(table), 8)) + table[["y", "a"] * 4].to_numpy()


SCORES = {
    "logit": lambda logit: logit,
    "probability": expit,
    "log-probability": log_expit,
    "confidence": lambda logit: expit(logit.abs()),
    "percent confidence": lambda logit: 100 * expit(logit.abs()),
    "clipped": lambda logit: logit.clip(-7, 7),
}


@pytest.mark.parametrize("form", SCORES)
def test_one_wild_score_moves_no_figure(form):
    words = {-1: "land", 1: "water"}
    clean = TABLE.assign(y=TABLE.y.map(words), prediction=TABLE.prediction.map(words), score=SCORES[form](TABLE.score))
    expected = entry(clean)
    for wild in (99999, -99999, np.inf, -np.inf, 1e300, 0, -1):
        table = clean.copy()
        table.loc[table.index[JUDGED & (table.prediction == ("land" if wild > 0 else "water"))][0], "score"] = wild
        report = audit(table)
        assert report["positive"] == "water", wild
        for figure in ("auroc", "weight_ratio", "worst_group_accuracy"):
            assert report["attributes"]["a"][figure] == pytest.approx(expected[figure], rel=0.04), wild


def test_the_few_positive_logits_of_a_rare_class_are_not_taken_for_wild():
    table = TABLE.assign(score=TABLE.score - TABLE.score[JUDGED].quantile(0.995))
    assert audit(table)["judged_rows"] == 1000
    assert entry(table)["weight_ratio"] == pytest.approx(entry(TABLE)["weight_ratio"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("split", ["train", "val", "test"]),
        ("Fold", ["Training", "Validation", "Testing"]),
        ("split", [0, 1, 2]),
        ("set", ["tr", "va", "te"]),
        ("part", ["train2017", "val2017", "test2017"]),
        ("wilds", ["train", "id_val", "ood_test"]),
        ("use", ["Training set", "dev", "held-out"]),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_only_the_test_rows_are_judged(name, values, named):
    part = np.digitize(TABLE.index, [1000, 1400])
    memorised = TABLE.assign(prediction=TABLE.prediction.where(part == 2, TABLE.y)).drop(columns="split")
    report = audit(memorised.assign(**{name: np.take(values, part)}), split=name if named else None)
    assert (report["train_rows"], report["judged_rows"], report["columns"]["split"]) == (1000, 600, [name])
    assert report["attributes"]["a"] == entry(TABLE[part != 1])


def test_a_split_that_does_not_say_which_rows_are_the_test_is_asked_about():
    table = TABLE.assign(split=np.take(["train", "tune", "final"], np.digitize(TABLE.index, [1000, 1400])))
    for split in (None, "split"):
        with pytest.raises(ValueError, match="--test-value"):
            audit(table, split=split)
    assert audit(table, test_value="final")["judged_rows"] == 600
    assert audit(table, test_value=["tune", "final"])["judged_rows"] == 1000


@pytest.mark.parametrize("name", ["split", "part"])
def test_validation_rows_are_not_judged_where_there_are_no_training_rows(name):
    table = TABLE.drop(columns="split").assign(**{name: TABLE.split.replace("train", "val")})
    assert entry(table, split=None) == entry(TABLE[JUDGED], split=None)


def test_two_splits_or_two_test_sets_are_asked_about():
    table = TABLE.assign(old_split=TABLE.split[::-1].to_numpy())
    assert audit(table.iloc[:, ::-1], split=None)["columns"]["split"] == ["split"]
    with pytest.raises(ValueError, match="--split"):
        audit(table.rename(columns={"split": "new_split"}), split=None)
    table = TABLE.assign(split=np.take(["train", "id_test", "ood_test"], np.digitize(TABLE.index, [1000, 1400])))
    with pytest.raises(ValueError, match="--test-value"):
        audit(table, split=None)
    assert audit(table, split=None, test_value="ood_test")["judged_rows"] == 600


def test_a_patient_on_both_sides_of_the_split_is_not_judged():
    seen = TABLE.index >= 1700
    table = TABLE.assign(patient=TABLE.index - 1500 * seen, prediction=TABLE.prediction.mask(seen, TABLE.y))
    report = audit(table, cluster="patient")
    assert report["attributes"] == audit(table[~seen], cluster="patient")["attributes"]
    assert any("300" in note for note in report["notes"])
    with pytest.raises(ValueError, match="share their 'patient'"):
        audit(TABLE.assign(patient=TABLE.index % 1000), cluster="patient")


def test_test_rows_that_copy_fitted_rows_are_counted_and_left_out():
    copies = TABLE[:390].assign(split="test", prediction=TABLE.y)
    table = pd.concat([TABLE, copies], ignore_index=True)
    x = embeddings(TABLE)
    report = audit(table, embeddings=np.concatenate([x, x[:390]]))
    assert report["attributes"] == audit(TABLE, embeddings=x)["attributes"]
    assert any("390" in note for note in report["notes"])


def test_a_repaired_model_is_judged_on_the_repairs_own_test_rows_alone():
    parts = TABLE.split.mask(TABLE.index >= 1700, "left out")
    table = TABLE.assign(repaired_split=parts, repaired_prediction=TABLE.prediction.where(parts == "test", TABLE.y))
    assert entry(table, prediction="repaired_prediction", score=None) == entry(TABLE[:1700], score=None)
    assert audit(table)["judged_rows"] == 1000


def test_features_that_repeat_by_chance_are_no_copies():
    assert audit(TABLE, embeddings=np.sign(embeddings(TABLE)) / 3)["judged_rows"] == 1000


def test_embeddings_are_joined_by_id_and_unusable_ones_are_counted():
    table = TABLE.assign(id=[f"img{row}" for row in TABLE.index])
    x = embeddings(table)
    x[::20] = 0
    x[1, 0] = np.nan
    x[2, 0] = np.inf
    report = audit(table, embeddings=pd.DataFrame(x).add_prefix("e").assign(id=table.id).sample(frac=1, random_state=0))
    kept = np.isfinite(x).all(axis=1) & x.any(axis=1)
    expected = entry(table[kept], embeddings=x[kept])["availability"]
    assert report["attributes"]["a"]["availability"] == pytest.approx(expected, rel=1e-5)
    assert report["judged_rows"] == 1000
    assert any("102" in note for note in report["notes"])


FAIR = planted(0, 2000, 0)
COIN = np.random.default_rng(0).choice([-1, 1], len(FAIR))


@pytest.mark.parametrize(
    ("table", "options", "finding", "remedy"),
    [
        (FAIR.assign(a=FAIR.y), {}, "cannot tell", "label differ"),
        (FAIR.assign(a=10 * FAIR.y + COIN), {"score": None}, "cannot tell", "label differ"),
        (FAIR.assign(a=FAIR.y), {"score": None, "prediction": None}, "predictive", "label differ"),
        (TABLE.assign(a=TABLE.a.where(JUDGED, TABLE.y)), {}, "uses", "label differ"),
        (FAIR[1970:2030], {}, "too few rows", "100"),
        (FAIR[2000:2030], {"score": None, "prediction": None, "split": None}, "too few rows", "100"),
        (FAIR.assign(a=FAIR.a.mask(FAIR.index > 3996, 5)), {}, "too few rows", "100"),
        (FAIR.assign(prediction=1), {"score": None}, "constant", "Mend"),
        (TABLE.assign(prediction=1), {}, "over-reliant", "Mend"),
        (FAIR.assign(prediction=COIN), {"score": None}, "cannot tell", "right rows"),
        (FAIR.assign(prediction=-FAIR.prediction), {"score": None}, "below chance", "classes"),
        (FAIR, {"score": None, "prediction": None}, "predictive", "--prediction"),
    ],
)
def test_what_was_not_cleared_gets_its_remedy_and_no_command(table, options, finding, remedy):
    report = audit(table, **options)
    assert report["attributes"]["a"]["finding"] == finding
    assert remedy in report.next_step.advice
    assert not report.next_step.command


def test_a_search_for_other_shortcuts_is_suggested_only_once_every_attribute_is_cleared():
    assert "sc.discover" in audit(FAIR).next_step.advice
    step = audit(FAIR.assign(site=FAIR.y), ["a", "site"]).next_step
    assert "'site'" in step.advice and not step.command
    step = audit(TABLE.assign(site=TABLE.y), ["site", "a"]).next_step
    assert "'site'" in step.advice and "the groups of 'a' in balance" in step.advice


def test_seven_attributes_open_with_one_ranked_table():
    rng = np.random.default_rng(0)
    others = {f"noise {number}": rng.integers(2, size=len(TABLE)) for number in range(6)}
    report = audit(TABLE.assign(**others), [*others, "a"])
    lines = str(report).splitlines()
    assert lines[2].split()[:3] == ["#", "Attribute", "Finding"]
    assert lines[3].split()[:3] == ["1", "a", report["attributes"]["a"]["finding"]]
    assert len(lines) < 40
    assert all(found["verdict"] in html.unescape(report.to_html()) for found in report["attributes"].values())


@pytest.mark.parametrize("ratio", [1.5, 20])
@pytest.mark.parametrize("predictivity", [0.1, 1e-9])
@pytest.mark.parametrize("with_training", [True, False])
def test_a_model_that_fails_on_a_reversed_test_set_is_not_called_swapped(ratio, predictivity, with_training):
    table = planted(ratio, 2000, 0, predictivity).assign(ward=COIN)
    if not with_training:
        table = table[2000:].drop(columns="split")
    report = audit(table, ["ward", "a"], split=None)
    found = report["attributes"]["a"]
    assert found["accuracy"] < 0.4
    assert found["finding"] in (("uses", "over-reliant") if predictivity == 0.1 else ("cannot tell",))
    assert "uses" in found["verdict"] or "reliant" in found["verdict"]
    assert "wrong classes" not in str(report) and "--positive" not in str(report)


def test_a_comparison_gives_the_gain_and_the_cost_with_their_intervals():
    table = planted(1, 6000, 0, 0.9).assign(new=planted(0, 6000, 0, 0.9).prediction)
    compared = audit(table, prediction=["prediction", "new"], score=None)["comparison"]["attributes"]["a"]
    assert "Accuracy fell" in compared["verdict"] and "Worst group accuracy rose" in compared["verdict"]
    for change in compared["changes"].values():
        assert "[{:+.3f}, {:+.3f}]".format(*change["change_interval"]) in compared["verdict"]


@pytest.mark.parametrize("rare_rows", [0, 1])
def test_a_comparison_cannot_tell_of_a_worst_group_that_is_empty_or_tiny(rare_rows):
    table = TABLE.assign(new=planted(0, 1000, 0).prediction)
    table = table.drop(table.index[JUDGED & (table.y != table.a)][rare_rows:])
    verdict = audit(table, prediction=["prediction", "new"], score=None)["comparison"]["attributes"]["a"]["verdict"]
    assert "cannot tell" in verdict and "100" in verdict and "Accuracy fell" in verdict
    assert "Worst group accuracy" not in verdict


def test_out_replaces_its_own_report_and_any_other_file_only_with_overwrite(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv")
    out = tmp_path / "labels.json"
    out.write_text("mine")
    words = ["audit", str(tmp_path / "t.csv"), "--label", "y", "--attribute", "a", "--out", str(out)]
    assert CliRunner().invoke(app, words).exit_code and out.read_text() == "mine"
    for more in (["--overwrite"], ["--prediction", "prediction"]):
        assert not CliRunner().invoke(app, words + more).exit_code
    assert json.loads(out.read_text())["judged_rows"] == 1000


@pytest.mark.parametrize(("ratio", "saved"), [(2, "repaired.csv"), (0, "discovery.html")])
def test_the_suggested_command_runs_as_printed(tmp_path, monkeypatch, ratio, saved):
    monkeypatch.chdir(tmp_path)
    label = "بر\u200cچسب"
    table = planted(ratio, 600, 0)
    np.save("it's $x.npy", embeddings(table))
    table.rename(columns={"y": label, "a": "-a; b"}).to_csv("-t.csv")
    report = sc.audit("-t.csv", label, "-a; b", prediction="prediction", cluster="patient", embeddings="it's $x.npy")
    # A real shell splits the words, and the command then runs in this process.
    script = f"shortcut() {{ printf '%s\\0' \"$@\"; }}; {str(report).splitlines()[-1]}"
    words = subprocess.run(["sh", "-c", script], capture_output=True, check=True).stdout.decode().split("\0")[:-1]
    done = CliRunner().invoke(app, words)
    assert not done.exit_code, done.exception or done.output
    assert Path(saved).exists()


def test_validation_rows_stand_in_for_absent_test_rows_and_the_report_says_so():
    rows = np.arange(400)
    table = pd.DataFrame({"y": rows % 2, "site": rows // 2 % 2, "split": np.where(rows < 300, "train", "val")})
    table["guess"] = np.where(rows < 300, table.y, table.site)
    report = sc.audit(table, "y", ["site"], prediction="guess")
    assert report["attributes"]["site"]["worst_group_accuracy"] == 0
    assert "no test rows" in str(report)


def blind(seed, positive=0.5, values=30, harm=0):
    """A model that never sees `a`, of which two values are common. Its last one may make the class harder to see."""
    rng = np.random.default_rng(seed)
    y = 1 * (rng.random(3000) < positive)
    a = np.where(rng.random(3000) < 0.8, y, rng.integers(values, size=3000))
    evidence = rng.normal(size=3000) + (2 * y - 1) * (1 - harm * (a == values - 1))
    score = 2 * evidence + np.log(positive / (1 - positive))
    return pd.DataFrame({"y": y, "a": a, "score": score, "prediction": 1 * (score > 0)})


@pytest.mark.parametrize(
    ("design", "least", "most"),
    [({}, 0, 1), ({"positive": 0.05, "values": 2}, 0, 1), ({"values": 10, "harm": 1}, 17, 20)],
)
def test_small_groups_of_scores_raise_an_alarm_only_if_they_differ(design, least, most):
    findings = [entry(blind(seed, **design), split=None)["finding"] for seed in range(20)]
    assert least <= sum(finding in ("uses", "uneven") for finding in findings) <= most


def test_predictions_of_a_class_that_no_row_has_are_wrong():
    table = planted(1, 400, 0).query("split == 'test'").drop(columns=["split", "score"])
    table.loc[table.index[::8], "prediction"] = 7
    report = sc.audit(table, "y", "a", prediction="prediction")
    assert report["attributes"]["a"]["accuracy"] == pytest.approx(np.mean(table.y == table.prediction))
    assert any("count as wrong: 50" in note for note in report["notes"])


def test_bins_are_advised_only_for_numbers():
    table = planted(1, 400, 0).assign(day=pd.date_range("2020", periods=800).astype(str))
    with pytest.raises(ValueError, match=r"too many values.*coarser column"):
        audit(table, "day")
