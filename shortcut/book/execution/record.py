"""`shortcut record`: bringing the runs that ship with the book up to date with its chapters."""

import json

from shortcut import checks
from shortcut.book.execution.jobs import assign
from shortcut.book.project import Project
from shortcut.book.settings import PATHS
from shortcut.progress import tell
from shortcut.runs.runner import Runner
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
    held = {record["key"] for record, _ in recorded.read()}
    _move(wanted - held, staging, recorded)
    if unused := held - wanted:
        _move(unused, recorded, Store(project.store()))
        tell(f"No chapter uses {len(unused):,} of the recorded runs, so they were moved to {project.store()}.")
    return len(wanted)


def _move(keys: set[str], source: Store, target: Store) -> None:
    """Move the runs with these keys. Shards that were made in the same way on one day are joined."""
    by_origin: dict[str, dict] = {}
    for record, origin in source.read(keys):
        shared = json.dumps(origin | {"created": origin["created"][:10]})
        by_origin.setdefault(shared, {})[record["key"]] = record
    for shared, by_key in by_origin.items():
        records = list(by_key.values())
        for start in range(0, len(records), RUNS_PER_SHARD):
            target.write(records[start : start + RUNS_PER_SHARD], json.loads(shared))
    for path in source.shards():
        held = source.read_shard(path)
        staying = [record for record, _ in held if record["key"] not in keys]
        if len(staying) < len(held):
            if staying:
                source.write(staying, held[0][1])
            path.unlink()
