"""Making the runs that ship with the book."""

from collections import defaultdict
from collections.abc import Mapping
from json import dumps, loads

from shortcut import checks
from shortcut.book.execution import preflight
from shortcut.book.project import Project
from shortcut.book.settings import PATHS
from shortcut.book.site import batch
from shortcut.progress import tell
from shortcut.runs.runner import Runner
from shortcut.runs.store import keys
from shortcut.runs.store.shards import Store

RUNS_PER_SHARD = 1000


def record(project: Project, device: str, paths: Mapping[str, str] | None = None) -> int:
    """Train the standard book's runs that are not recorded, drop those it no longer uses, and count them.

    Runs on real data need its `paths`. Without them they are kept, for as long as no setting has changed.
    """
    if project.visitor:
        raise ValueError("Record in the book's own folder. `shortcut init DIR` makes a copy that is yours.")
    for name in paths or {}:
        checks.choice("path", name, PATHS)
    unfinished = Store(project.work / "recording")
    jobs = batch.assign(project, project.chapters(), {**(paths or {}), "store": str(unfinished.folder)})
    with project.inside():
        return _record(jobs, Store(project.recorded), unfinished, device)


def kept(recorded: Store) -> set[str]:
    """The keys of runs that stay though no chapter uses them, since a released notebook does."""
    file = recorded.folder / "kept.txt"
    return set(file.read_text().split()) if file.exists() else set()


def _record(jobs: batch.Jobs, recorded: Store, unfinished: Store, device: str) -> int:
    chapters = [chapter for source, own in jobs if (chapter := preflight.design(source, own))]
    used = {asset for chapter in chapters for plan in chapter.plans for asset in plan.assets}
    spared = kept(recorded)
    records = (record for record, _ in recorded.read() if record["key"] not in spared)
    described = {dumps(record[part]) for record in records for part in ("task", "learner")}
    held = {asset.name for asset in keys.assets(*(keys.rebuild(loads(text)) for text in described))}
    if lost := held - {asset.name for asset in used}:
        raise ValueError(f"This would drop the recorded runs on {', '.join(sorted(lost))}. Give -p NAME PATH for each.")
    for chapter in chapters:
        if any(asset.stands_in for plan in chapter.plans if not plan.live for asset in plan.assets):
            raise ValueError(f"{chapter.name} would be recorded on the stand-in. Give -p NAME PATH for its data.")
    wanted = set()
    for chapter in chapters:
        own = {run.key for run in chapter.runs}
        wanted |= own
        runner = Runner(unfinished, recorded, device)
        tell(f"{chapter.name}: {len(runner.missing(chapter.runs)):,} runs to train")
        runner.records(chapter.runs)
        _move(unfinished, recorded, own)
    _prune(recorded, wanted | spared)
    return len(wanted)


def _move(source: Store, target: Store, wanted: set[str]) -> None:
    """Copy the wanted runs that the target lacks, joining small shards that differ only in their time."""
    wanted = wanted - {record["key"] for record, _ in target.read(wanted)}
    alike = defaultdict(list)
    for record, origin in source.read(wanted):
        if record["key"] in wanted:
            wanted = wanted - {record["key"]}
            alike[dumps(origin | {"created": None})].append((record, origin))
    for group in alike.values():
        group.sort(key=lambda item: dumps([item[0]["learner"], item[0]["task"], item[0]["seed"]]))
        origin = max((origin for _, origin in group), key=lambda origin: origin["created"])
        for start in range(0, len(group), RUNS_PER_SHARD):
            target.write([record for record, _ in group[start : start + RUNS_PER_SHARD]], origin)


def _prune(store: Store, wanted: set[str]) -> None:
    for path in store.shards():
        held = store.read_shard(path)
        staying = [record for record, _ in held if record["key"] in wanted]
        if len(staying) < len(held):
            if staying:
                store.write(staying, held[0][1])
            path.unlink()
