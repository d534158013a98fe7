"""`shortcut record`: bringing the runs that ship with the book up to date with its chapters."""

from collections import defaultdict
from json import dumps, loads
from typing import Any

from shortcut import checks
from shortcut.book.execution.jobs import assign
from shortcut.book.project import Project
from shortcut.book.settings import PATHS
from shortcut.progress import tell
from shortcut.runs.runner import Runner
from shortcut.runs.store import keys
from shortcut.runs.store.shards import Store

RUNS_PER_SHARD = 1000


def record(project: Project, device: str, paths: dict[str, str]) -> int:
    """Record the runs of the standard book, and return how many they are.

    Recorded runs that no chapter uses move to the user's own store. To train runs on real data, give its `paths`.
    """
    if project.visitor:
        raise ValueError("Record in the book's own folder. `shortcut init DIR` makes a copy that is yours.")
    for name in paths:
        checks.choice("path", name, PATHS)
    recorded = Store(project.recorded)
    staging = Store(project.work / "recording")
    runs = []
    for job in assign(project, project.chapters(), paths | {"store": str(staging.folder)}):
        for plan in job.chapter.plans if job.chapter else []:
            if not plan.live and any(asset.stands_in for asset in plan.assets):
                raise ValueError(
                    f"{job.source.name} would be recorded on the stand-in. Give -p NAME PATH for its data."
                )
        runs += job.runs
    with project.inside():
        records = Runner(staging, recorded, device).records(runs).values()
    wanted = {record["key"] for record in records}
    _copy(staging, recorded, wanted)
    everything = [record for record, _ in recorded.read()]
    if lost := _data_of(everything) - _data_of(records):
        raise ValueError(f"This would drop the recorded runs on {', '.join(sorted(lost))}. Give -p NAME PATH for each.")
    if unused := {record["key"] for record in everything} - wanted:
        _copy(recorded, Store(project.store()), unused)
        _remove(recorded, unused)
        tell(f"No chapter uses {len(unused):,} of the recorded runs, so they were moved to {project.store()}.")
    return len(wanted)


def _data_of(records: Any) -> set[str]:
    """The names of the data sets and weights behind some records."""
    return {asset.name for record in records for part in ("task", "learner") for asset in keys.assets_in(record[part])}


def _copy(source: Store, target: Store, wanted: set[str]) -> None:
    """Copy the wanted runs that the target lacks. Shards that were made alike on one day are joined."""
    lacking = wanted - {record["key"] for record, _ in target.read(wanted)}
    by_origin: dict[str, dict] = defaultdict(dict)
    for record, origin in source.read(lacking):
        day = origin["created"][:10]
        by_origin[dumps(origin | {"created": day})][record["key"]] = record
    for shared, by_key in by_origin.items():
        records = list(by_key.values())
        for start in range(0, len(records), RUNS_PER_SHARD):
            target.write(records[start : start + RUNS_PER_SHARD], loads(shared))


def _remove(store: Store, unused: set[str]) -> None:
    for path in store.shards():
        held = store.read_shard(path)
        staying = [record for record, _ in held if record["key"] not in unused]
        if len(staying) < len(held):
            if staying:
                store.write(staying, held[0][1])
            path.unlink()
