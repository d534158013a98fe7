"""A whole store as a table, with no need to repeat the sweeps that filled it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from json import dumps, loads
from typing import Any, NamedTuple

import pandas as pd

from shortcut.learners.learner import training_of
from shortcut.runs import sweep
from shortcut.runs.behaviour import differing, only_measures
from shortcut.runs.run import Run
from shortcut.runs.store import keys
from shortcut.runs.store.shards import Record, Store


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
    found = [
        (origin["created"], path.stat().st_mtime_ns, record)
        for path in store.shards()
        for record, origin in store.read_shard(path)
    ]
    versions: dict[str, list[Record]] = defaultdict(list)
    for *_, record in sorted(found, key=lambda item: item[:2]):
        known = versions[record["key"]]
        parts = differing(known[-1].get("check", {}), record.get("check", {})) if known else set()
        if known and only_measures(parts):
            known[-1] |= {"own": known[-1].get("own", {}) | record.get("own", {})}
        else:
            known.append(record)

    @cache
    def rebuilt(text: str) -> tuple[Any, keys.Description]:
        given = loads(text)
        value = keys.rebuild(given)
        return (Own(given["name"], given["fingerprint"]), given) if value is None else (value, keys.describe(value))

    def of(record: Record, superseded: bool) -> Held:
        (task, of_task), (learner, of_learner) = (rebuilt(dumps(record[part])) for part in ("task", "learner"))
        seed, epoch = record["seed"], record.get("epoch")
        run = Run(task, learner, seed, of_task, of_learner, keys.key(of_task, of_learner, seed, epoch), epoch)
        return Held(run, record, superseded or run.key != record["key"])

    def order(one: Held) -> tuple[Any, ...]:
        return dumps(one.record["task"]), dumps(one.record["learner"]), one.run.seed, one.record.get("epoch", 1e9)

    return sorted((of(record, record is not known[-1]) for known in versions.values() for record in known), key=order)


def stored(store: sweep.Folder, decisions: bool = False) -> pd.DataFrame:
    """Every run in a store, with the columns of `sweep`. Nothing is trained.

    A user's own task or learner has its name and a `fingerprint` of its code, in place of its settings.
    `outdated` marks runs that an earlier version of one of our methods made, or that were retrained because the
    user's code had come to behave otherwise.

    Args:
        store: the folder.
        decisions: add a column with each run's ±1 decisions on the probes.
    """
    found = held(Store(store))
    if not found:
        raise ValueError(f"There are no runs in {store}")
    runs = [replace(one.run, key=str(row)) for row, one in enumerate(found)]
    if any(run.epoch is not None for run in runs):
        ends = [getattr(training_of(run.learner), "epochs", None) for run in runs]
        runs = [replace(run, epoch=end) if run.epoch is None else run for run, end in zip(runs, ends, strict=True)]
    table = sweep.table(runs, {run.key: one.record for run, one in zip(runs, found, strict=True)}, decisions)
    own = [{name.rpartition(":")[0]: value for name, value in one.record.get("own", {}).items()} for one in found]
    measured = pd.DataFrame(own, table.index, dtype=float)
    table = table.join(measured.rename(columns=lambda name: f"measure_{name}" if name in table else name))
    return table.assign(outdated=[one.outdated for one in found])
