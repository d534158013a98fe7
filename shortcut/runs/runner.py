"""The one way from runs to their records: look them up, train what is missing, and store it."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from shortcut.learners import devices
from shortcut.runs import behaviour, cluster, cost, workers
from shortcut.runs.run import Run
from shortcut.runs.stacks import Failure
from shortcut.runs.store.shards import Record, Store
from shortcut.runs.tracking import Tracker
from shortcut.runs.workers import train


class RunTraceback(Exception):
    """Where a run failed, perhaps in another process."""


class Runner:
    """Where runs are kept and trained. It remembers every record that it has read or made.

    Args:
        store: takes new runs. None keeps nothing.
        recorded: is read first, and never written.
        device, workers, client: as for `sc.sweep`.
    """

    def __init__(
        self,
        store: Store | None = None,
        recorded: Store | None = None,
        device: str = "auto",
        workers: int | None = None,
        client: Any = None,
    ) -> None:
        devices.check(device, remote=client is not None)
        self.store, self.device, self.workers, self.client = store, device, workers, client
        self.stores = [one for one in (recorded, store) if one]
        self._records: dict[str, Record] = {}
        self._behaviour = behaviour.Behaviour()
        self._stale: dict[str, str] = {}  # why a stored record was passed over, by key

    def _lacking(self, runs: Iterable[Run]) -> dict[str, Run]:
        found: dict[str, Run] = {}
        for run in runs:
            record = self._records.get(run.key)
            if record is None or run.measures.keys() - record.get("own", {}).keys():
                others = found[run.key].measures if run.key in found else {}
                found[run.key] = replace(run, measures={**others, **run.measures}) if others else run
        return found

    def _keep(self, record: Record) -> None:
        """The first record of a run stands. A later one only adds a user's measures."""
        first = self._records.setdefault(record["key"], record)
        if "own" in record:
            first["own"] = record["own"] | first.get("own", {})

    def missing(self, runs: Iterable[Run]) -> list[Run]:
        """The runs that no store holds with all their measures and as their code now behaves, each once."""
        wanted = self._lacking(runs)
        for store in self.stores:
            for record, _ in store.read(wanted):
                if parts := self._behaviour.changed(wanted[record["key"]], record.get("check", {})):
                    self._stale[record["key"]] = behaviour.in_words(parts)
                if behaviour.only_measures(parts):
                    own = record.get("own", {})
                    self._keep(record | {"own": {name: own[name] for name in own if f"measure {name}" not in parts}})
        return list(self._lacking(wanted.values()).values())

    def check(self, runs: Sequence[Run]) -> None:
        """Fail now on what would stop these runs: a store that cannot be written, an unreadable file, a bad measure."""
        if self.store:
            self.store.check_writable()
        for run in {(id(run.task), run.seed): run for run in runs}.values():
            if callable(check := getattr(run.task, "check", None)):
                check(run.seed)
        for run in {id(run.measures): run for run in runs if run.measures}.values():
            self._behaviour.of(run)

    def records(self, runs: Sequence[Run]) -> dict[str, Record]:
        """Every run's record, by key. Those that are missing train, and each stack is stored as it finishes.

        If some runs raise, the others are finished and stored, and then the first is raised again by name.
        """
        if missing := self.missing(runs):
            self.check(missing)
            for reason, count in Counter(self._stale.pop(run.key, "") for run in missing).items():
                if reason:
                    message = f"Retraining {count:,} stored runs. Each has the same key as before, but {reason} now."
                    warnings.warn(message, stacklevel=3)
            self._make({run.key: run for run in missing})
        return {run.key: self._records[run.key] for run in runs}

    def _make(self, runs: dict[str, Run]) -> None:
        pending, failures = dict(runs), list[Failure]()
        with cluster.connect(self.client) as client, closing(Tracker(cost.by_training([*runs.values()]))) as tracker:
            # A worker may hold an older version of a user's module. New workers may too, if the file is not as loaded.
            for place, processes in ((client, self.workers), (None, self.workers), (None, 1)):
                if not (reason := self._train(pending, failures, place, processes, tracker)):
                    break
                warnings.warn(
                    f"A worker has another version of your code: there, {reason}. Its runs were not stored, and the "
                    "rest train afresh on this machine. On a cluster, update the workers' files and restart them.",
                    stacklevel=4,
                )
                workers.dismiss()
        if failures:
            places = {key: place for place, key in enumerate(runs)}
            key, kind, message, trace = min(failures, key=lambda failure: places[failure.key])
            others = f", and {len(failures) - 1:,} more failed" if len(failures) > 1 else ""
            kept = " Every other run is stored." if self.store and len(failures) < len(runs) else ""
            raise kind(f"{message.rstrip('.')}. That was {runs[key]}{others}.{kept}") from RunTraceback(f"\n{trace}")

    def _train(
        self, pending: dict[str, Run], failures: list[Failure], client: Any, processes: int | None, tracker: Tracker
    ) -> str | None:
        """Train and store what is pending. Stop, and say why, at a stack whose code behaved otherwise than here."""
        runs = list(pending.values())
        if client:
            stacks = cluster.train(runs, devices.named(self.device), client, tracker.folder)
        else:
            stacks = train(runs, devices.every(self.device), processes, tracker.folder)
        with closing(stacks):
            for records, origin, failed in stacks:
                for record in records:
                    run = pending[record["key"]]
                    if (theirs := record.pop("check", None)) and (parts := self._behaviour.changed(run, theirs)):
                        return behaviour.in_words(parts)
                    if self.store and (check := self._behaviour.of(run)):
                        record["check"] = check
                if self.store and records:
                    self.store.write_or_rescue(records, origin)
                for record in records:
                    self._keep(record)
                failures += failed
                ended = {record["key"] for record in records} | {failure.key for failure in failed}
                tracker.finish(pending.pop(key).key for key in ended)
        return None
