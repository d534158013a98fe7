"""The real chapters, run in this process on recorded, falsified and invented results."""

import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import matplotlib.pyplot as plt
import numpy as np
import pytest

import shortcut as sc
from shortcut.book import chapter, ledger, outputs, settings
from shortcut.book.design import Design
from shortcut.book.plans import Part
from shortcut.book.project import Project
from shortcut.runs.runner import Runner
from shortcut.runs.store import shards

PROJECT = Project(Path(__file__).parents[2])
TRAINED = "availability architecture nesting footprint natural_images manipulations forecast dynamics mitigations"
TRAINED += " causes components"
TRAINED += " bend theorem"
TRAINED += " law_predictions"
TRAINED += " remedies remedy_comparison"
TRAINED += " textures"
UNDECIDED = {"inconclusive", "not run"}


@pytest.fixture(scope="module")
def parsed():
    """Read a shard as the store does, but parse each only once."""
    parse = shards._parse

    @cache
    def by_key(path):
        return {found[0]["key"]: found for found in parse(path, None, b"")}

    def read_shard(store, path, keys=None, mentioning=b""):  # which only saves time
        return [found for key, found in by_key(path).items() if keys is None or key in keys]

    return read_shard


@pytest.fixture
def read(tmp_path, monkeypatch, parsed):
    """A chapter's claims, prose and downloads, up to the first cell that holds `until`. Drawing is the slow part."""
    monkeypatch.chdir(PROJECT.root)
    monkeypatch.setattr(shards.Store, "read_shard", parsed)
    # Running the design again for each changed parameter moves no verdict, and test_design.py checks it.
    monkeypatch.setattr(Design, "_replay", lambda *_: [])

    def run(name, draw=False, until="\0", edit=("", ""), **overrides):
        page, source = SimpleNamespace(claims={}, text=[], tables={}), PROJECT.chapter(name)
        overrides = {
            n: v for n, v in {"train": False, "store": str(tmp_path)}.items() if n in source.parameters
        } | overrides

        def figure(drawn, label, caption, alt, rows=None, **note):
            plt.close("all")
            page.text.append(caption)
            if rows is not None:
                page.tables[label] = rows

        with monkeypatch.context() as patch:
            patch.setattr(outputs, "slider", lambda *_, **__: None)
            patch.setattr(outputs, "download", lambda table, name: page.tables.update({name: table}))
            patch.setattr(outputs, "figure", figure)
            patch.setattr(outputs, "say", lambda text, **_: page.text.append(text))
            patch.setattr(
                outputs, "box", lambda *_, claim=None, **__: claim and page.claims.update({claim["id"]: claim})
            )
            if not draw:
                for plot in sc.plots.__all__:
                    patch.setattr(sc.plots, plot, MagicMock())
                sc.plots.panels.side_effect = lambda count=1, *_, **__: (MagicMock(), [MagicMock()] * count)
            namespace = {"In": []}
            for cell in source.notebook(**overrides).cells:
                if until in cell.source:
                    break
                if cell.cell_type == "code":
                    namespace["In"].append(cell.source.replace(*edit))
                    exec(namespace["In"][-1], namespace)
        page.verdicts = {id: claim["verdict_here"] for id, claim in page.claims.items()}
        page.decided = {id for id, verdict in page.verdicts.items() if verdict not in UNDECIDED}
        page.text = " ".join(page.text)
        return page

    return run


@pytest.fixture
def invent(monkeypatch):
    """Give every run the result of a linear rule that leans on the shortcut, or a divergence, with no training."""

    def record(run, diverged):
        z = run.task.latents.probe_grid() if hasattr(run.task, "latents") else np.zeros((4, 2))
        optimal = {f"optimal_{name}": 0.0 for name in ("reliance", "congruent_accuracy", "incongruent_accuracy")}
        if diverged:
            return {"status": "diverged", "probes": len(z), "decisions": None, "measures": optimal}
        found = dict.fromkeys(["reliance", "angle", "val_accuracy"], 0.9 + run.seed / 1000)
        return {"status": "ok", "probes": len(z), "decisions": "/" * len(z), "measures": optimal | found}

    def install(diverged, keep=False):
        """With `keep`, only in place of runs that are not recorded."""

        def records(runner, runs):
            absent = runner.missing(runs) if keep else runs
            return true(runner, [run for run in runs if run not in absent]) | {
                run.key: record(run, diverged) for run in absent
            }

        monkeypatch.setattr(Runner, "records", records)

    true = Runner.records
    return install


def shuffled(runs, level):
    """Each run gets another's results, so no setting has any effect. A claim about a `level` needs that gone too."""
    order = np.random.default_rng(0).permutation(len(runs))
    results = runs.columns[runs.columns.get_loc("seed") + 1 :].drop("epoch", errors="ignore")
    runs = runs.assign(**{name: runs[name].to_numpy()[order] for name in results})
    biases = runs.filter(["bias", "bias_on_data"])
    return runs.assign(**(biases - biases.mean())) if level else runs


def average(rows, formula):
    return lambda runs: runs.query(rows).eval(formula).mean()


def difference(rows, column, level, baseline, measure="bias"):
    return lambda runs: runs.query(rows).groupby(column)[measure].mean()[[baseline, level]].diff().iloc[-1]


def forecast_error(settings):
    return (settings.measured - settings.forecast).abs().mean()


# A claim of each chapter, and its first test's number by plain pandas from the download.
BY_HAND = {
    "availability": (
        "prefers-available",
        average("experiment == 'grid' and ratio > 1 and shortcut_predictivity == 0.9", "reliance"),
    ),
    "architecture": ("nonlinearity", difference("experiment == 'activation'", "activation", "relu", "linear")),
    "nesting": ("nesting", difference("experiment == 'grid, second sample'", "core_nesting", 8, 0)),
    "footprint": ("footprint", difference("experiment == 'area, second sample'", "ratio", 5, 1)),
    "textures": ("textures-ratio", difference("network == 'Deep' and slowdown == 1 and epoch == 16", "ratio", 16, 8)),
    "natural_images": (
        "waterbirds",
        difference("experiment == 'birds'", "shortcut_predictivity", 0.9, 0.5, "congruent_accuracy"),
    ),
    "manipulations": (
        "bird-size",
        difference(
            "learner == 'resnet' and manipulation == 'bird_size'", "bird_size", 0.8, 0.2, "incongruent_accuracy"
        ),
    ),
    "forecast": ("forecast-size", forecast_error),
    "law_predictions": ("law-predicts", average("measure == 'bias'", "abs(mean - predicted)")),
    "causes": ("number-not-size", difference("network == 'Deep'", "recipe", "Usual", "More steps")),
    "bend": (
        "cross-entropy-tanh",
        difference("experiment == 'losses' and activation == 'tanh'", "loss", "mse", "cross_entropy"),
    ),
    "theorem": (
        "points-add-bias",
        difference("experiment == 'theorem' and targets == '±1' and not bias_terms", "covariance", 0.0625, 1),
    ),
    "components": ("dropout", difference("chosen and experiment == 'variants'", "variant", "Dropout", "Plain")),
    "dynamics": ("linear-early", average("experiment == 'time' and activation == 'linear' and epochs == 25", "bias")),
    "remedies": (
        "schedule-lowers-bias",
        difference("experiment == 'schedules'", "recipe", "Constant", "Cosine, twice the rate"),
    ),
    "remedy_comparison": ("jtt", difference("experiment == 'JTT, second sample' and chosen", "remedy", "Plain", "JTT")),
    "mitigations": (
        "birds-target",
        difference("experiment == 'birds' and chosen", "remedy", "Balancing", "Plain", "worst_group_accuracy"),
    ),
}


@pytest.mark.parametrize("name", TRAINED.split())
def test_no_claim_holds_on_falsified_runs_and_the_download_gives_the_pages_numbers(read, monkeypatch, name):
    table = chapter.table
    level = name in ("footprint", "dynamics", "remedy_comparison")
    monkeypatch.setattr(chapter, "table", lambda *given, **options: shuffled(table(*given, **options), level))
    fresh = Part.with_fresh_seeds
    monkeypatch.setattr(Part, "with_fresh_seeds", lambda part, count: fresh(part, min(count, 30)))  # some have hundreds
    claim, recompute = BY_HAND[name]
    if name == "forecast":  # a longer draw extends a shorter one, so these runs are recorded
        page = read(name, until="A harder", judged_settings=30)
        offered = page.tables["fig-forecast"]
    else:
        page = read(name)
        offered = page.tables["fig-law-predictions" if name == "law_predictions" else name]
    for id in ("width-on-data", "estimates-on-data"):  # one claims no effect, and one compares a run with itself
        page.verdicts.pop(id, None)
    assert "reproduced" not in page.verdicts.values(), page.verdicts
    assert recompute(offered) == pytest.approx(page.claims[claim]["tests"][0]["mean"])


def test_the_same_route_finds_the_true_verdicts_and_keeps_the_worked_example_apart(read):
    page = read("footprint")
    assert page.verdicts["footprint"] == "reproduced"
    assert set(page.tables["footprint"].base_width) == {16}


@pytest.mark.usefixtures("whole")
@pytest.mark.parametrize(
    "name", ["availability", "architecture", "nesting", "footprint", "dynamics", "remedy_comparison"]
)
def test_the_later_form_of_reliance_changes_one_verdict_as_the_errata_say(read, name):
    signed, absolute = read(name), read(name, reliance_form="absolute")
    assert absolute.verdicts == signed.verdicts | ({"linear-unbiased": "partly"} if name == "architecture" else {})
    if name == "dynamics":
        whose = {id: claim["whose"] for id, claim in signed.claims.items()}
        assert {id for id in whose if whose[id] == "papers"} == {"only-the-ratio", "linear-in-the-end"}
        assert "| The papers', at full settings | 1 | – | 1 |" in ledger.counts(signed.claims.values())


# What can still be decided when every grid has only its first value.
WITHOUT_COMPARISON = {
    "architecture": {
        "nonlinearity",
        "one-layer-at-0.05",
        "nonlinearity-on-data",
        "linear-on-data",
        "estimates-on-data",
    },
    "bend": {"cross-entropy-tanh", "remainder-needs-terms", "tanh-remainder"}
    | {"remainder-needs-terms-on-data", "tanh-remainder-on-data"},
    "theorem": {"targets-add-bias", "lazy-is-kernel"},
    "footprint": {"footprint-less-predictive", "footprint-overrides"},
    "dynamics": {"linear-early", "only-the-ratio"},
    "manipulations": {"greyscale"},
    "textures": {"textures-seen", "textures-bias", "textures-steps", "textures-depth", "heads-excess", "heads-steps"},
    "remedy_comparison": {"worst-group-price"},
    "mitigations": {"birds-target", "birds-path", "published-resnet", "published-dinov2"},
}


@pytest.mark.parametrize("name", sorted({*TRAINED.split(), "attribution"} - {"forecast", "causes", "remedies"}))
def test_a_grid_of_one_value_decides_no_claim_about_a_trend(read, invent, name):
    source = PROJECT.chapter(name)
    values = settings.shipped()[name]["standard"]["values"]
    grids = [
        n for n, one in source.parameters.items() if one.type.startswith("list") and n != "attributes" and values[n]
    ]
    first = {n: values[n][:1] for n in grids if n not in ("step_sizes", "upweights", "readout_decays")}
    first |= {"input_noise": 0} if name == "remedy_comparison" else {}  # with noise, only the loud ratio is recorded
    invent(diverged=True, keep=True)  # for a worked example that is not recorded at these values
    page = read(name, draw=True, seeds=3, train=name != "attribution", **first)
    assert page.decided <= WITHOUT_COMPARISON.get(name, set())
    assert not re.search("no finished run|nothing to compare", page.text)


@pytest.mark.parametrize("name", TRAINED.split())
def test_nothing_is_decided_or_quoted_as_a_number_when_the_only_seed_diverges(read, invent, name):
    invent(diverged=True)
    few = {"judged_settings": 2, "varied_settings": 2, "loud_settings": 3} if name == "forecast" else {}
    page = read(name, draw=True, scale="quick", seeds=1, train=True, **few)
    assert not page.decided
    assert not re.search(r"\b1 (seed|network|run|epoch)s\b|intervals over 1\b", page.text)


@pytest.mark.parametrize(("predictivity", "wins"), [(0.85, True), (0.95, False)])
def test_only_a_worse_shortcut_can_show_that_a_worse_feature_wins(read, invent, predictivity, wins):
    invent(diverged=False)
    page = read("availability", scale="quick", predictivities=[predictivity], train=True)
    assert ("A worse feature can win" in page.text) == wins
    assert ("overrides-predictivity" in page.decided) == wins


@pytest.mark.parametrize(
    ("name", "chosen", "column", "line"),
    [
        ("components", "variants", "variant", '"Added": {"learning_rate": 0.001, "optimizer": "rmsprop"},'),
        ("remedy_comparison", "remedies", "remedy", '"Added": ("none", [sc.Averaged(model)]),'),
    ],
)
def test_one_line_adds_a_condition_that_can_be_run_alone(read, invent, name, chosen, column, line):
    invent(diverged=False)
    edit = (' = {\n    "Plain"', f' = {{\n    {line}\n    "Plain"')
    page = read(name, scale="quick", train=True, edit=edit, **{chosen: ["added"]})
    assert set(page.tables[name][column]) == {"Plain", "Added"}
    assert not page.decided


@pytest.mark.parametrize(
    ("name", "chosen", "line"),
    [
        ("causes", "recipes", '"Added": Recipe(chapter.training(momentum=0.5)),'),
        ("bend", "networks", '"Added": {"depth": 2, "activation": "elu"},'),
    ],
)
def test_one_line_adds_a_network_or_a_recipe(read, invent, name, chosen, line):
    invent(diverged=False)
    opening = f"{chosen.upper()} = {{"
    page = read(name, scale="quick", train=True, edit=(opening, f"{opening}\n    {line}"), **{chosen: ["added"]})
    assert "Added" in set(page.tables[name][chosen.removesuffix("s")])


def test_no_prediction_is_counted_as_decided_while_its_claim_cannot_be(read, invent):
    invent(diverged=False)  # every variant then has the same bias, so each test by itself fails
    page = read("components", scale="quick", train=True)
    assert any(test["outcome"] == "fail" for claim in page.claims.values() for test in claim["tests"])
    assert not page.decided
    assert not re.search(r"[1-9]\d* (passed|failed)", page.text)


@pytest.mark.parametrize(
    ("name", "overrides", "claims"),
    [
        ("dynamics", {"activation": "linear", "long_durations": [400]}, {"bias-remains", "bias-remains-on-data"}),
        ("dynamics", {"other_amplifications": [0.101]}, {"only-the-ratio"}),
        ("architecture", {"activations": ["linear"]}, {"nonlinearity", "one-relu-layer"}),
    ],
)
def test_a_claim_is_not_decided_by_runs_that_do_not_bear_on_it(read, invent, name, overrides, claims):
    invent(diverged=False)
    page = read(name, scale="quick", train=True, **overrides)
    assert claims <= page.verdicts.keys() - page.decided


@pytest.mark.parametrize(
    ("seeds", "width", "verdict"), [(1, 32, "inconclusive"), (1, 256, "inconclusive"), (60, 256, "reproduced")]
)
def test_a_loose_tolerance_confirms_nothing(read, seeds, width, verdict):
    page = read("wide_networks", until="## What follows", seeds=seeds, kernel_widths=[width])
    assert page.verdicts["wide-networks"] == verdict


def test_shuffled_runs_show_no_effect_of_depth_on_the_data_and_none_at_other_correlations(read, monkeypatch):
    table = chapter.table
    monkeypatch.setattr(chapter, "table", lambda *given, **options: shuffled(table(*given, **options), False))
    page = read("cost")
    assert page.verdicts["depth-on-data"] != "reproduced"
    assert read("generator").verdicts["any-correlation"] != "reproduced"
    by_hand = difference("experiment == 'size'", "depth", 1, 8, "bias_on_data")(page.tables["cost"])
    assert by_hand == pytest.approx(page.claims["depth-on-data"]["tests"][1]["mean"])


def test_the_chapter_on_cost_decides_nothing_when_every_run_diverges(read, invent):
    invent(diverged=True)
    assert not read("cost", draw=True, scale="quick", train=True).decided
