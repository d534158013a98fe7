"""What `--dry-run` says: how many runs each chapter lacks, and how long they would train on this machine."""

from shortcut.book.execution import cost
from shortcut.book.execution.jobs import Job
from shortcut.learners import devices


def estimate(jobs: list[Job]) -> None:
    """Print the estimate. This may try a user's learners, so call it inside the jobs' project."""
    lacking = {}
    seen: dict = {}  # a run that two chapters share trains once
    for job in jobs:
        chapter = job.chapter
        if chapter and (runs := [run for run in chapter.missing() if run.key not in seen]):
            lacking[chapter.name] = runs
            seen |= {run.key: run for run in runs}
            device = "auto" if chapter.scheduler else chapter.settings.device
    missing = list(seen.values())
    if not missing:
        print("0 runs are missing.")
        return
    times = cost.seconds(list(lacking.values()), devices.every(device))
    for name, seconds in zip(lacking, times, strict=True):
        print(f"{name}: {len(lacking[name]):,} runs, {_duration(seconds)}")
    print(f"{len(missing):,} runs are missing. Estimated time to train them on this machine: {_duration(sum(times))}.")
    for line in cost.fallbacks(missing, devices.resolve(device)):
        print(line)
    if not all(map(cost.is_timed, missing)):
        print("The time of runs on images is only a rough figure, from their arithmetic.")
    print("Executing a chapter and drawing its figures takes about 20 s more.")


def _duration(seconds: float) -> str:
    if seconds < 300:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
