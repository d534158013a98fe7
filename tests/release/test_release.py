"""Programs written against the first release keep working, and what they stored still opens.

`surface.json`, `store/`, `table.csv` and `first.tar.gz` were all made by that release. CI executes its notebooks whole.
"""

import json
import pkgutil
import runpy
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import shortcut as sc
from shortcut.book.project import Project
from shortcut.book.site import preflight
from shortcut.store import keys
from shortcut.store.shards import Store
from shortcut.studies import sweep

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "surface.json").read_text("utf-8"))
surface = runpy.run_path(str(HERE / "surface.py"))


@pytest.fixture(scope="module")
def first(root, tmp_path_factory):
    """A user's copy of the released notebooks, with today's recorded runs."""
    folder = tmp_path_factory.mktemp("first")
    shutil.unpack_archive(HERE / "first.tar.gz", folder)
    shutil.copytree(root / "book/runs", folder / "book/runs")
    return folder


@pytest.fixture
def program(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    yield pkgutil.resolve_name("program")
    del sys.modules["program"]


def test_every_name_takes_its_arguments_in_the_same_places_with_the_same_defaults():
    for name, old in RELEASED["names"].items():
        new = surface["arguments"](pkgutil.resolve_name(name))
        placed = [argument for argument, kind, _ in old if kind == "POSITIONAL_OR_KEYWORD"]
        assert [argument for argument, *_ in new[: len(placed)]] == placed, name
        defaults = {argument: default for argument, kind, default in new if not kind.startswith("VAR")}
        for argument, kind, default in old:
            assert kind.startswith("VAR") or defaults.pop(argument) == default or not default, (name, argument)
        assert all(defaults.values()) or not old, name


def test_the_paths_that_the_released_benchmarks_import_remain():
    assert pkgutil.resolve_name("shortcut.studies.store:Store") is Store
    assert pkgutil.resolve_name("shortcut.studies.runs:Run") is pkgutil.resolve_name("shortcut.running.runs:Run")


def test_the_released_steps_to_a_table_give_that_of_a_sweep(tmp_path):
    task, model, store = sc.Vectors(train_size=64), sc.MLP(1, 4, training=sc.Training(epochs=1)), Store(tmp_path)
    runs = sweep.plan(task, model, 2)
    sweep.make(runs[:1], store, "cpu")
    found = sweep.lookup(runs, [store])
    assert sweep.missing(runs * 2, found) == runs[1:]
    table = sweep.table(runs, found | sweep.make(runs[1:], store, "cpu"))
    pd.testing.assert_frame_equal(table, sc.sweep(task, model, 2, tmp_path))


def test_every_flag_and_notebook_parameter_remains(root):
    flags, parameters = surface["flags"](), surface["parameters"](root)
    for command, old in RELEASED["flags"].items():
        assert set(old) <= set(flags[command]), command
    for chapter, old in RELEASED["parameters"].items():
        assert old.items() <= parameters[chapter].items(), chapter


def test_every_recorded_key_is_still_recorded_and_still_current(root, first):
    records = {record["key"]: record for record, _ in Store(root / "book/runs").read()}
    released = (first / "keys.txt").read_text().split()
    assert len(released) == 7655
    assert set(released) <= set(records)
    described = {json.dumps(records[key][part]) for key in released for part in ("task", "learner")}
    for description in map(json.loads, described):
        if value := keys.rebuild(description):
            assert json.loads(json.dumps(keys.describe(value))) == description


def test_the_released_notebooks_find_all_their_runs(first, monkeypatch):
    monkeypatch.chdir(first)
    chapters = [preflight.design(source, {}) for source in Project(first).chapters()]
    assert [chapter.name for chapter in chapters if chapter.missing() or chapter.changed] == []
    assert {run.key for chapter in chapters for run in chapter.runs} == set((first / "keys.txt").read_text().split())


def test_a_released_store_opens_whole():
    found, expected = sc.stored(HERE / "store"), pd.read_csv(HERE / "table.csv")
    assert sorted(found.train_mse) == pytest.approx(sorted(expected.train_mse), rel=1e-12)
    assert not found.outdated.any()


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the keys of a user's code follow the version of Python")
def test_a_released_program_retrains_nothing(program, tmp_path, trained):
    shutil.copytree(HERE / "store", tmp_path / "store")
    assert len(program.study(tmp_path / "store")) == 18
    assert not trained


def test_a_released_program_trains_to_the_same_table(program):
    expected = pd.read_csv(HERE / "table.csv")
    found = program.study(None)[expected.columns]
    assert found.select_dtypes("number").shape[1] > 25
    for column in ("task", "learner", "status"):
        assert found[column].tolist() == expected[column].tolist()
    for column in ("train_mse", "length", "factor", "optimal_reliance"):
        assert found[column].tolist() == pytest.approx(expected[column].tolist(), rel=1e-3, nan_ok=True)
