"""Many runs in, one table out, through a store."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.learners.learner import Learner, declared, name_of, training_of
from shortcut.learners.mlp import MLP
from shortcut.learners.training import MAX_EPOCHS, Training, required
from shortcut.runs import cautions
from shortcut.runs.measuring import MEASURES, decisions_of, measures_of
from shortcut.runs.run import Measure, Run, check_task, early_epoch
from shortcut.runs.runner import Runner
from shortcut.runs.store import columns, keys
from shortcut.runs.store.shards import Record, Store
from shortcut.tasks.randomness import MAX_SEED
from shortcut.tasks.sample import Sample, Task

MAX_RUNS = 100_000
ADDED = {field.name for kind in (MLP, Training) for field in fields(kind) if field.kw_only}

Folder = str | os.PathLike[str]


def sweep(
    tasks: Iterable[Task] | Task,
    learners: Iterable[Learner] | Learner | Any,
    seeds: int | Iterable[int] = 10,
    store: Folder | None = None,
    *,
    recorded: Folder | None = None,
    device: str = "auto",
    workers: int | None = None,
    decisions: bool = False,
    client: Any = None,
    checkpoints: Iterable[int] | None = None,
    measures: Mapping[str, Callable[[Any, Sample], Any]] | None = None,
) -> pd.DataFrame:
    """Train every learner on every task at every seed, and return a row per run, in that order.

    Args:
        tasks: objects with `sample(seed)`.
        learners: such as `MLP`, `Network`, your own `Learner` or a scikit-learn classifier.
        seeds: a count, or the seeds themselves. A sweep has at most 100,000 runs.
        store: a folder that keeps finished runs, so that only missing ones train. None keeps nothing.
        recorded: a second store that is read and never written.
        device: "auto", "cpu", "cuda" (every GPU), "cuda:N" or "mps".
        workers: processes to train in; by default one for each core, or for each GPU.
        decisions: add a column with each run's ±1 decisions on the probes.
        client: a `distributed.Client`, or its scheduler's address, to train on that cluster.
        checkpoints: epochs, from 0. One training then gives a row for each, with its `epoch`.
        measures: more columns by name, each a function of the trained model, on the CPU, and its sample.
    """
    runs = plan(tasks, learners, seeds, checkpoints, measures, lasting=store is not None)
    writable, readable = (None if folder is None else Store(folder) for folder in (store, recorded))
    runner = Runner(writable, readable, device, workers, client)
    cautions.warn_of_twins(runs)
    found = runner.records(runs)
    cautions.warn_of_unsigned_scores(runs, found)
    return table(runs, found, decisions)


def _several(name: str, values: Any, check: Callable[[Any], Any]) -> list[Any]:
    one = (
        not isinstance(values, Iterable)
        or isinstance(values, str)
        or hasattr(values, "forward")
        or hasattr(values, "fit")
    )
    items = [values] if one else list(islice(values, MAX_RUNS + 1))
    if not items:
        raise ValueError(f"{name} is empty")
    for item in items:
        check(item)
    return items


def _distinct(name: str, values: Any, most: int) -> list[int]:
    found = [int(value) for value in _several(f"{name}s", values, lambda value: checks.whole(name, value, 0, most))]
    if len(set(found)) < len(found):
        raise ValueError(f"{name}s has repeats, which would count one run as several")
    return found


def plan(
    tasks: Any, learners: Any, seeds: Any, checkpoints: Any = None, measures: Any = None, lasting: bool = True
) -> list[Run]:
    """Check a sweep, and list its runs. Keys that need not be `lasting` ask for no `version`."""
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        seeds = range(checks.whole("seeds", seeds, 1, MAX_RUNS))
    seeds = _distinct("seed", seeds, MAX_SEED)
    tasks, learners = _several("tasks", tasks, check_task), _several("learners", learners, declared)
    epochs = [None] if checkpoints is None else _checkpoints(checkpoints, learners)
    if len(tasks) * len(learners) * len(seeds) * len(epochs) > MAX_RUNS:
        more = f" × {len(epochs):,} checkpoints" if len(epochs) > 1 else ""
        raise ValueError(
            f"A sweep has at most {MAX_RUNS:,} runs, and this one has at least {len(tasks):,} tasks × "
            f"{len(learners):,} learners × {len(seeds):,} seeds{more}. Split it; the parts can share a store."
        )
    own = {} if measures is None else _measures(measures, [*tasks, *learners], lasting)
    described_tasks, described_learners = ([(v, keys.describe(v, lasting)) for v in vs] for vs in (tasks, learners))
    runs = []
    for task, about_task in described_tasks:
        for learner, about_learner in described_learners:
            for seed, epoch in product(seeds, epochs):
                key = keys.key(about_task, about_learner, seed, early_epoch(learner, epoch))
                runs.append(Run(task, learner, seed, about_task, about_learner, key, epoch, own))
    return runs


def _checkpoints(checkpoints: Any, learners: list[Any]) -> list[Any]:
    epochs = sorted(_distinct("checkpoint", checkpoints, MAX_EPOCHS))
    for learner in learners:
        training = required(training_of(learner), "checkpoints need epochs", name_of(learner))
        if epochs[-1] > training.epochs:
            raise ValueError(
                f"The checkpoint {epochs[-1]} is past the last epoch of {name_of(learner)!r}, {training.epochs}"
            )
    return epochs


def _measures(measures: Any, values: list[Any], lasting: bool) -> dict[str, Measure]:
    if not isinstance(measures, Mapping):
        raise ValueError(f'measures must give each function a name, as in {{"size": size}}, not be {measures!r}')
    taken = {"task", "learner", "seed", "epoch", "status", "decisions", *MEASURES}
    taken |= {column for value in values for column in columns.settings(value)}
    for name, function in measures.items():
        if checks.instance("A measure's name", name, str) in taken:
            raise ValueError(f"The measure {name!r} has the name of another column. Choose another.")
        checks.takes(function, 2, f"The measure {name!r} must be a function of (model, sample)")
    return {f"{name}:{keys.digest(f, lasting)}": Measure(name, f) for name, f in measures.items()}


def table(runs: Sequence[Run], records: dict[str, Record], decisions: bool = False) -> pd.DataFrame:
    """A row per run: names, settings, seed, measures and status."""
    settings = _settings([value for run in runs for value in (run.task, run.learner)])
    given, measured = [], []
    for run in runs:
        record = records[run.key]
        result: dict[str, Any] = {} if run.epoch is None else {"epoch": run.epoch}
        result["seed"] = run.seed
        own = {measure.name: record["own"][name] for name, measure in run.measures.items()}
        result |= measures_of(record) | {name: np.nan if value is None else value for name, value in own.items()}
        result["status"] = record["status"]
        if decisions:
            result["decisions"] = decisions_of(record)
        # A user's setting may have the name of another column. It then gets a prefix, unless ours came later.
        of_task, of_learner = settings[id(run.task)], settings[id(run.learner)]
        row = {"task": name_of(run.task), "learner": name_of(run.learner)}
        yielding = result.keys() | (ADDED & of_task.keys())
        of_learner = {f"learner_{n}" if n in yielding else n: value for n, value in of_learner.items()}
        taken = {*row, *result, *of_learner}
        given.append(row | {f"task_{n}" if n in taken else n: value for n, value in of_task.items()} | of_learner)
        measured.append(result)
    return pd.concat([pd.DataFrame(given), pd.DataFrame(measured)], axis="columns")


# The first release's three steps to a table, which its `fit_forecast.py` takes. A `Runner` now takes them all.
def lookup(runs: Sequence[Run], stores: Sequence[Store]) -> dict[str, Record]:
    """The records that the stores hold for these runs, by key. An earlier store wins."""
    wanted = {run.key for run in runs}
    held = [record for store in stores for record, _ in store.read(wanted)]
    return {record["key"]: record for record in reversed(held)}


def missing(runs: Iterable[Run], found: dict[str, Record]) -> list[Run]:
    """The runs that have no record, each once."""
    return list({run.key: run for run in runs if run.key not in found}.values())


def make(
    runs: Sequence[Run], store: Store | None, device: str, workers: int | None = None, client: Any = None
) -> dict[str, Record]:
    """Train these runs, and store them."""
    return Runner(store, None, device, workers, client).records(runs)


def _settings(values: list[Any]) -> dict[int, dict[str, Any]]:
    """Each value's columns, by its id. A keyword that only others were given has this one's default."""
    distinct = {id(value): value for value in values}
    shown = {column for value in distinct.values() for column in columns.settings(value)}
    return {
        identity: {name: given for name, given in columns.settings(value, defaults=True).items() if name in shown}
        for identity, value in distinct.items()
    }
