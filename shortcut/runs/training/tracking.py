"""Progress from inside stacks. Each one under way keeps a small file up to date, whichever process it is in."""

import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from shortcut.learners import pulse
from shortcut.progress import Progress

SECONDS = 0.5
OVERHEAD = 5e9  # operations that are as slow as the sampling, steps and measures of even the smallest run


@contextmanager
def reporting(folder: str | None, name: str, count: int) -> Iterator[None]:
    """Write how many of a stack's runs are done, in fractions. A worker on another machine has no such folder."""
    done = 0.0
    due = time.monotonic() + SECONDS

    def listen(runs: float) -> None:
        nonlocal done, due
        done += runs
        if folder and time.monotonic() > due:
            due = time.monotonic() + SECONDS
            with suppress(OSError):
                Path(folder, name).write_text(str(min(done, 0.99 * count)))  # a remedy may train twice

    token = pulse.listener.set(listen)
    try:
        yield
    finally:
        pulse.listener.reset(token)
        if folder:
            Path(folder, name).unlink(missing_ok=True)


class Tracker:
    """Shows the progress of the stacks that report to `folder`. `work` is each training's, by its first run's key."""

    def __init__(self, work: Mapping[str, float]) -> None:
        # Runs count by their work, or a sweep that starts with its largest would seem to need hours.
        if not all(work.values()):
            work = dict.fromkeys(work, 0)
        mean = OVERHEAD + sum(work.values()) / len(work)
        self._weights = {key: (OVERHEAD + own) / mean for key, own in work.items()}
        self._finished = 0.0
        self._shown = 0.0
        self.folder = tempfile.mkdtemp(prefix="shortcut-progress-")
        self._progress = Progress(len(work))
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def finish(self, key: str) -> None:
        """Count a run as done."""
        self._finished += self._weights.get(key, 0)

    def _watch(self) -> None:
        while not self._closed.wait(SECONDS):
            self._show()

    def _show(self) -> None:
        done = self._finished
        for file in Path(self.folder).glob("*"):
            with suppress(OSError, ValueError):  # it is being written, or has just gone
                done += float(file.read_text()) * self._weights.get(file.name, 0)
        if done > self._shown:
            self._progress.advance(done - self._shown)
            self._shown = done

    def close(self) -> None:
        """Stop showing it."""
        self._closed.set()
        self._thread.join()
        self._show()
        self._progress.close()
        shutil.rmtree(self.folder, ignore_errors=True)
