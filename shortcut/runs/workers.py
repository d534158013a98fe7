"""Spreading runs over this machine: a process for each core or GPU, and a thread a process."""

import multiprocessing
import os
import pickle
import threading
import time
import warnings
from collections.abc import Generator, Sequence
from concurrent.futures.process import BrokenProcessPool

import joblib
from joblib.externals.loky import get_reusable_executor

from shortcut import checks
from shortcut.learners.learner import declared
from shortcut.progress import tell
from shortcut.runs.packing import Packer
from shortcut.runs.run import Run
from shortcut.runs.stacks import Finished, Stack, divide, obstacle, train_stack

PROCESSES_A_GPU = 4
RESTARTS = 2  # in a row with no stack finished between them


def count(devices: Sequence[str], workers: int | None = None, runs: Sequence[Run] = ()) -> int:
    """How many processes train: as many as asked for, else one for each core or GPU.

    A run that trains alone leaves most of a GPU idle, so several processes share each for such `runs`.
    """
    if workers is not None:
        return checks.whole("workers", workers, 1, 1024)
    if devices[0] == "cpu":
        return int(joblib.cpu_count())
    firsts = {id(run.learner): run for run in runs}.values() if devices[0].startswith("cuda") else ()
    alone = any(declared(run.learner).stack_size(devices[0]) == 1 or obstacle(run, devices[0]) for run in firsts)
    return len(devices) * (max(1, min(PROCESSES_A_GPU, joblib.cpu_count() // len(devices))) if alone else 1)


def train(
    runs: Sequence[Run], devices: Sequence[str], workers: int | None, folder: str | None = None
) -> Generator[Finished, None, None]:
    """Make the runs, and yield them a stack at a time, as they finish. `folder` is a `Tracker`'s."""
    workers, packer = count(devices, workers, runs), Packer(runs)
    pending = dict(enumerate(divide(runs, devices[0], workers)))
    alone = workers == 1 or len(pending) == 1
    if not alone and (reason := packer.obstacle()):
        warnings.warn(f"Training on one core, as other processes cannot be sent this: {reason}", stacklevel=2)
        alone = True
    if alone:
        yield from (train_stack(stack, devices[0], folder) for stack in pending.values())
        return
    deaths = 0
    while pending:
        results = _start(dict(pending), packer, devices, workers, folder)
        try:
            for place, finished in results:
                del pending[place]
                deaths = 0
                yield finished
        except BrokenProcessPool:
            deaths += 1
            if deaths > RESTARTS:
                raise OSError(
                    f"A worker process died {deaths} times in a row, as happens when memory runs out. Finished runs "
                    "are kept. Try fewer workers: workers=1, or LOKY_MAX_CPU_COUNT=1 for a command."
                ) from None
            tell("A worker process was killed. Starting its runs again.")
        finally:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # joblib remarks on the tasks that an interruption cancels
                results.close()


def dismiss() -> None:
    """Free the memory of the workers, which joblib would keep for the next sweep."""
    if multiprocessing.active_children():
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _start(
    stacks: dict[int, Stack], packer: Packer, devices: Sequence[str], workers: int, folder: str | None
) -> Generator[tuple[int, Finished], None, None]:
    # joblib keeps workers between sweeps, but not if these arguments change: none holds outdated code.
    # Other devices get a new pool too, since a worker that was replaced breaks the numbering that shares them out.
    arguments = (os.getpid(), [*packer.digests, *devices])
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_watch, initargs=arguments):
        pool = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
        return pool(joblib.delayed(_train_packed)(n, packer.pack(s), devices, folder) for n, s in stacks.items())


def _watch(parent: int, _identity: list[str]) -> None:
    """End this worker when its parent goes, even by `kill -9`."""

    def wait() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _train_packed(place: int, packed: bytes, devices: Sequence[str], folder: str | None) -> tuple[int, Finished]:
    # A pool numbers its workers one after another, so each keeps to a GPU of its own.
    number = multiprocessing.current_process().name.rpartition("-")[2]
    device = devices[int(number) % len(devices) if number.isdigit() else 0]
    return place, train_stack(pickle.loads(packed), device, folder, sent=True)
