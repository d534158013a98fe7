"""Executing several chapters under one set of overrides, all checked before any is run."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import closing
from dataclasses import is_dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from jupyter_core.utils import ensure_event_loop

from shortcut import checks
from shortcut.book import ChapterFailed, parameters
from shortcut.book.chapter import Chapter
from shortcut.book.execution import preflight
from shortcut.book.project import Project, Source
from shortcut.book.settings import OPERATION, PATHS, shipped
from shortcut.book.site.execute import digest, execute, kill_kernels, place, reusable
from shortcut.learners import devices
from shortcut.progress import tell
from shortcut.runs import cost, workers
from shortcut.runs.run import Run
from shortcut.runs.store import keys
from shortcut.runs.store.shards import UnreadableShard

MOST_KERNELS = 2  # each takes up to a gigabyte

Job = tuple[Source, dict[str, Any]]
Jobs = list[Job]


class Executed(NamedTuple):
    """A job's notebook, and where it is kept. If it is `settled`, no run of it is keyed by a user's data or code."""

    notebook: Any
    saved: Path
    settled: bool


def absolute(project: Project, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Overrides with their paths made absolute, since chapters run in the book's folder and not the caller's."""
    result = dict(overrides)
    if result.get("store"):
        result["store"] = str(project.store(result["store"]))
    for name in PATHS:
        if result.get(name) and Path(result[name]).expanduser().exists():
            result[name] = str(Path(result[name]).expanduser().resolve())
    return result


def assign(project: Project, sources: Sequence[Source], overrides: Mapping[str, Any]) -> Jobs:
    """Give each chapter the overrides that it declares. One that no chapter declares is refused."""
    if any(source.gathers for source in sources):
        needed = [s for s in project.chapters() if not s.gathers and s not in sources]
        sources = [*needed, *sources]
    known = {name: parameter for source in sources for name, parameter in source.parameters.items()}
    overrides = absolute(project, overrides)
    for name in overrides:
        checks.choice("parameter", name, [*known, *OPERATION])
    jobs = []
    for source in sorted(sources, key=lambda source: source.gathers):
        own = parameters.check({n: v for n, v in overrides.items() if n in source.parameters}, source.parameters)
        if source.gathers:
            rest = {n: known[n].read(v) for n, v in overrides.items() if n not in own and n in known}
            own["overrides"] = own.get("overrides", {}) | rest
        elif source.name not in shipped():
            for name in sorted((overrides.keys() - own.keys()) & (OPERATION.keys() - PATHS)):
                tell(f"{source.name} ignores `{name}`, since its parameters cell does not declare it.")
        jobs.append((source, own))
    return jobs


def survey(chapters: Sequence[Chapter]) -> list[Chapter]:
    """Those that lack runs, once their stores and data have been checked."""
    with warnings.catch_warnings():
        if all(chapter.settings.train for chapter in chapters):
            warnings.simplefilter("ignore", UnreadableShard)  # the chapter itself will name it
        lacking = [(chapter, runs) for chapter in chapters if (runs := chapter.missing())]
    forbidden = [(chapter, runs) for chapter, runs in lacking if not chapter.settings.train]
    for chapter, runs in forbidden:
        print(f"{chapter.name}: {len(runs):,} runs missing", *preflight.describe_missing(runs), sep="\n")
    if forbidden:
        total = len({run.key for _, runs in forbidden for run in runs})
        raise ValueError(f"Training is off, and {total:,} runs are missing.")
    for chapter, runs in lacking:
        chapter.runner.check(runs)
        tell(f"{chapter.name}: {len(runs):,} runs to train{cost.in_words(runs)}")
    return [chapter for chapter, _ in lacking]


def dry_run(project: Project, jobs: Jobs) -> list[str]:
    """Lines that say how many runs each chapter lacks, and how long they would train on this machine."""
    with project.inside():
        chapters = [chapter for job in jobs if (chapter := preflight.design(*job, project.scheduler))]
        lacking: dict[str, list[Run]] = {}
        seen: dict[str, Any] = {}
        for chapter in chapters:
            if runs := [run for run in chapter.missing() if run.key not in seen]:  # a shared run trains once
                lacking[chapter.name] = runs
                seen |= {run.key: run for run in runs}
        if not lacking:
            return ["0 runs are missing."]
        device = "auto" if chapters[0].scheduler else chapters[0].settings.device
        times = cost.seconds(list(lacking.values()), devices.every(device))
    lines = [
        f"{name}: {len(runs):,} runs, {_duration(time)}"
        for (name, runs), time in zip(lacking.items(), times, strict=True)
    ]
    lines.append(
        f"{len(seen):,} runs are missing. Estimated time to train them on this machine: {_duration(sum(times))}."
    )
    lines += cost.fallbacks(list(seen.values()), devices.resolve(device))
    if not all(map(cost.is_timed, seen.values())):
        lines.append("The time of runs on images is only a rough figure, from their arithmetic.")
    return [*lines, "Executing a chapter and drawing its figures takes about 20 s more."]


def _duration(seconds: float) -> str:
    if seconds < 300:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


def run(project: Project, jobs: Jobs) -> dict[str, Any]:
    """The executed notebooks by chapter."""
    return {source.name: done.notebook for (source, _), done in zip(jobs, executed(project, jobs), strict=True)}


def executed(project: Project, jobs: Jobs, anew: Job | None = None, optional: Job | None = None) -> list[Executed]:
    """Each job's result. `anew` is executed even if nothing has changed; `optional` may fail, with no notebook."""
    places: dict[int, Path] = {}

    def reuse(number: int, *inputs: Any) -> Any:
        places[number] = place(project, *jobs[number], [[run.key for run in runs[number]], *inputs])
        return None if jobs[number] is anew else reusable(places[number])

    def make(number: int, threads: int | None = None) -> Any:
        try:
            return execute(project, *jobs[number], places[number], threads)
        except ChapterFailed as error:
            if jobs[number] is not optional:
                raise
            tell(str(error))

    with project.inside():
        designs = [preflight.design(*job, project.scheduler) for job in jobs]
        runs = [[run for plan in chapter.plans for run in plan.runs] if chapter else [] for chapter in designs]
        done = {number: reuse(number) for number, job in enumerate(jobs) if not job[0].gathers}
        stale = [number for number, notebook in done.items() if notebook is None]
        lacking = survey([chapter for number, chapter in enumerate(designs) if chapter and not done.get(number)])
        at_once = min(MOST_KERNELS, len(stale), joblib.cpu_count())
        if at_once > 1 and _train_ahead(lacking):
            threads = joblib.cpu_count() // at_once  # two kernels with a thread a core would take twice as long
            done |= _side_by_side({number: partial(make, number, threads) for number in stale}, at_once)
        else:
            done |= {number: make(number) for number in stale}
        for number in (number for number, job in enumerate(jobs) if job[0].gathers):
            done[number] = reuse(number, digest(list(done.values()))) or make(number)
    return [Executed(done[number], places[number], _is_settled(runs[number])) for number in range(len(jobs))]


def _is_settled(runs: Sequence[Run]) -> bool:
    def is_settled(value: Any) -> bool:
        if keys.is_plain(value):
            return not any(asset.location for asset in keys.assets(value))
        if is_dataclass(value) and type(value).__module__.startswith("shortcut."):  # such as the audit's learners
            return all(map(is_settled, vars(value).values()))
        return value is None or isinstance(value, str | float | int)

    return all(map(is_settled, {id(value): value for run in runs for value in (run.task, run.learner)}.values()))


def _train_ahead(chapters: Sequence[Chapter]) -> bool:
    """Make their runs on one set of workers, which leaves each kernel a core's worth of work. False if that fails."""
    try:
        for chapter in chapters:
            with warnings.catch_warnings(action="ignore", category=UnreadableShard):
                chapter.train_missing()
    except (OSError, ValueError) as error:
        raise (error if isinstance(error, OSError) else ValueError(f"Chapter {chapter.name}: {error}")) from None
    except Exception:
        return False  # the chapter will meet the same fault, and name its cell
    finally:
        workers.dismiss()
    return True


def _side_by_side(work: Mapping[int, Callable[[], Any]], at_once: int) -> dict[int, Any]:
    def in_thread(call: Callable[[], Any]) -> Any:
        with closing(ensure_event_loop()):  # Jupyter makes one for each thread, and would leave it open
            return call()

    with ThreadPoolExecutor(at_once) as pool:
        futures = {pool.submit(in_thread, call): number for number, call in work.items()}
        try:
            return {futures[future]: future.result() for future in as_completed(futures)}
        except BaseException:
            running = [future for future in futures if not future.cancel()]
            while wait(running, timeout=0.2).not_done:
                kill_kernels()
            raise
