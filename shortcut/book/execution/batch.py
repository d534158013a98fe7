"""Executing several chapters. All are checked before any trains, and those that the cache holds are skipped."""

from collections.abc import Sized
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import joblib

from shortcut.book.execution import cache, cost
from shortcut.book.execution.execute import execute
from shortcut.book.execution.jobs import Job, lacking
from shortcut.book.execution.kernels import Kernels
from shortcut.book.plans import seed_counts
from shortcut.progress import tell
from shortcut.runs.store import keys
from shortcut.runs.training import workers

MAX_KERNELS = 4  # each takes up to a gigabyte
FEW_JOBS = 2  # that are quicker if each imports only what it needs
MOST_LISTED = 20  # of a chapter's settings that lack runs


def run(jobs: list[Job]) -> list[Any]:
    """The executed notebook of each job. The jobs are of one book, in the order that `assign` gives."""
    if not jobs:
        return []
    count = count_kernels(jobs)
    gathered = [job for job in jobs if not job.source.gathers]
    # If a chapter fails or the user interrupts, the kernels are killed first, and that ends the threads.
    with (
        ThreadPoolExecutor(count) as pool,
        Kernels(jobs[0].project, count, preload=len(gathered) > FEW_JOBS) as kernels,
    ):
        notebooks = _run(gathered, pool, kernels, [])
        return notebooks + _run(jobs[len(notebooks) :], pool, kernels, notebooks)


def count_kernels(jobs: Sized) -> int:
    """How many of these jobs execute at once."""
    return min(MAX_KERNELS, len(jobs), joblib.cpu_count()) or 1


def _run(jobs: list[Job], pool: ThreadPoolExecutor, kernels: Kernels, gathered: list[Any]) -> list[Any]:
    import nbformat  # slow, and every chapter's kernel imports this module with the ledger

    shared = jobs and cache.digest(cache.software(), gathered)
    entries = {job: _entry(job, shared) for job in jobs}
    notebooks = {job: None if job.anew else cache.load(entries[job]) for job in jobs}
    if stale := [job for job in jobs if notebooks[job] is None]:
        with stale[0].project.inside():
            _train(stale)
    # The longest chapters go first, so that no core waits for one at the end.
    stale.sort(key=lambda job: -job.source.path.stat().st_size)
    futures = {pool.submit(execute, job, entries[job], kernels): job for job in stale}
    for future in as_completed(futures):
        notebooks[futures[future]] = future.result()
    return list(map(nbformat.from_dict, notebooks.values()))


def _entry(job: Job, shared: Any) -> Path:
    """Where the cache keeps a job's notebook."""
    source = job.source
    # The kernel cannot see what compiled code reads, so any data beside the chapter counts as read. Nor does it see
    # matplotlib read its settings, if that was imported before the fork.
    beside = source.path.parent.rglob("[!.]*")
    data = [path for path in beside if path.is_file() and path.suffix not in (".py", ".pyc", ".ipynb")]
    key = [shared, cache.stamps([source.path, job.project.home / "matplotlibrc", *data]), job.changes, source.defaults]
    return cache.locate(job.project, key, _digest_of_runs(job, key))


def _digest_of_runs(job: Job, key: list[Any]) -> str:
    """A digest of the keys of a job's runs, which change with the content of a user's data and with their code.

    Designs take seconds, so it is cached if the runs use neither. Then only the stores can change what is planned.
    """
    entry = cache.locate(job.project, key, cache.stamps(job.stores))
    if digest := cache.load(entry):
        return digest
    runs = job.runs
    digest = cache.digest([run.key for run in runs])
    parts = {id(part): part for run in runs for part in (run.task, run.learner)}.values()
    if all(map(keys.is_plain, parts)) and not any(asset.location for asset in keys.assets(*parts)):
        cache.save(entry, digest, {})
    return digest


def _train(jobs: list[Job]) -> None:
    """Train what the jobs lack, once none is refused. One set of workers does it, and not one for each kernel."""
    missing = lacking(jobs)
    forbidden = []
    for job, runs in missing.items():
        if not job.chapter.settings.train:
            lines = [f"{count:>5} seeds, starting with {first}" for first, count in seed_counts(runs).items()]
            print(f"{job.name}: {cost.count(runs)} missing, including", *lines[:MOST_LISTED], sep="\n")
            forbidden += runs
    if forbidden:
        raise ValueError(f"Training is off, with {cost.count(forbidden)} missing.")
    for job, runs in missing.items():
        job.chapter.runner.preflight(runs)
        tell(f"{job.name}: {cost.count(runs)} to train{cost.in_words(runs)}")
    for job in missing:
        try:
            job.chapter.train_missing()
        except Exception as error:
            raise ValueError(f"Chapter {job.name} failed in training:\n{type(error).__name__}: {error}") from None
    workers.dismiss()  # the kernels need their memory
