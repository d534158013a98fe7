"""A whole store as a table, with no need to repeat the sweeps that filled it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from json import dumps, loads
from os.path import getmtime
from typing import Any, NamedTuple

import pandas as pd

from shortcut.learners.learner import training_of
from shortcut.runs.run import Run
from shortcut.runs.store import keys
from shortcut.runs.store.shards import Folder, Record, Store
from shortcut.runs.table import result_row, with_settings
from shortcut.runs.training.behaviour import differing, only_measures


@dataclass(frozen=True)
class Own:
    """All that a store knows of a user's own task or learner."""

    name: str
    fingerprint: str


class Held(NamedTuple):
    """A record, its run as today's library would make it, and whether anything has superseded it."""

    run: Run
    record: Record
    outdated: bool


def held(store: Store) -> list[Held]:
    """A store's runs in order. Records of one run are joined, unless its code behaved otherwise for them."""
    as_written = chain(*map(store.read_shard, sorted(store.shards(), key=getmtime)))
    versions: dict[str, list[Record]] = defaultdict(list)
    latest: dict[str, str] = {}  # the version of each of a user's measures that was used last
    for record, _ in sorted(as_written, key=lambda item: item[1]["created"]):
        latest |= {name.rpartition(":")[0]: name for name in record.get("own", {})}
        known = versions[record["key"]]
        if known and only_measures(differing(known[-1].get("check", {}), record.get("check", {}))):
            known[-1]["own"] = known[-1].get("own", {}) | record.get("own", {})
        else:
            known.append(record)

    @cache
    def rebuilt(text: str) -> tuple[Any, keys.Description]:
        given = loads(text)
        value = keys.rebuild(given)
        if value is None:
            return Own(given.get("name", given["kind"]), given.get("fingerprint", "")), given
        return value, keys.describe(value)

    names = {version: name for name, version in latest.items()}
    found = []
    for known in versions.values():
        for record in known:
            record["own"] = {names.get(version, version): value for version, value in record.get("own", {}).items()}
            task, task_description = rebuilt(dumps(record["task"]))
            learner, learner_description = rebuilt(dumps(record["learner"]))
            run = Run(task, learner, record["seed"], task_description, learner_description, record.get("epoch"))
            found.append(Held(run, record, outdated=record is not known[-1] or run.key != record["key"]))
    return sorted(found, key=_order)


def _order(one: Held) -> tuple[Any, ...]:
    return dumps(one.record["task"]), dumps(one.record["learner"]), one.run.seed, one.record.get("epoch", 1e9)


def stored(store: Folder, decisions: bool = False) -> pd.DataFrame:
    """Every run in a store, with the columns of `sweep`. Nothing is trained.

    A user's own task or learner has its name and a `fingerprint` of its code, in place of its settings.
    `outdated` marks runs that an earlier version of one of our methods made, or that were retrained because the
    user's code had come to behave otherwise. If you have edited a measure, its column holds the version that you used
    last, and each other version has a column `NAME:HASH`.

    Args:
        store: the folder.
        decisions: add a column with each run's ±1 decisions on the probes.

    Example:
        >>> import shortcut as sc
        >>> model = sc.MLP(depth=1, training=sc.Training(epochs=2))
        >>> _ = sc.sweep(sc.Vectors(), model, seeds=2, store="my-runs", workers=1)
        >>> sc.stored("my-runs").seed.tolist()
        [0, 1]
    """
    found = held(Store(store))
    if not found:
        raise ValueError(f"There are no runs in {store}")
    has_checkpoints = any(one.run.epoch is not None for one in found)
    results = []
    for run, record, _ in found:
        if has_checkpoints and run.epoch is None:
            run = replace(run, epoch=getattr(training_of(run.learner), "epochs", None))
        results.append(result_row(run, record, decisions))
    table = with_settings([one.run for one in found], results)
    measured = pd.DataFrame([one.record["own"] for one in found], table.index, dtype=float)
    table = table.join(measured.rename(columns=lambda name: f"measure_{name}" if name in table else name))
    return table.assign(outdated=[one.outdated for one in found])
