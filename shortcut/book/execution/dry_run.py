"""What `--dry-run` says: how many runs each chapter lacks, and how long they would train on this machine."""

from typing import Any

from shortcut.book.execution.jobs import Job
from shortcut.book.project import Project
from shortcut.learners import devices
from shortcut.runs import cost
from shortcut.runs.run import Run


def estimate(project: Project, jobs: list[Job]) -> None:
    """Print the estimate."""
    with project.inside():
        _estimate([job.chapter for job in jobs if job.chapter])


def _estimate(chapters: list[Any]) -> None:
    lacking = {}
    seen: dict[str, Run] = {}  # a run that two chapters share trains once
    for chapter in chapters:
        if runs := [run for run in chapter.missing() if run.key not in seen]:
            lacking[chapter.name] = runs
            seen |= {run.key: run for run in runs}
            device = "auto" if chapter.scheduler else chapter.settings.device
    if not seen:
        print("0 runs are missing.")
        return
    times = cost.seconds(list(lacking.values()), devices.every(device))
    for name, seconds in zip(lacking, times, strict=True):
        print(f"{name}: {len(lacking[name]):,} runs, {_duration(seconds)}")
    print(f"{len(seen):,} runs are missing. Estimated time to train them on this machine: {_duration(sum(times))}.")
    for line in cost.fallbacks(list(seen.values()), devices.resolve(device)):
        print(line)
    if not all(map(cost.is_timed, seen.values())):
        print("The time of runs on images is only a rough figure, from their arithmetic.")
    print("Executing a chapter and drawing its figures takes about 20 s more.")


def _duration(seconds: float) -> str:
    if seconds < 300:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
