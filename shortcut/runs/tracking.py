"""Progress from inside stacks. Each one under way keeps a small file up to date, whichever process it is in."""

import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from shortcut.learners import pulse
from shortcut.progress import Progress

SECONDS = 0.5


@contextmanager
def reporting(folder: str | None, name: str, count: int) -> Iterator[None]:
    """Write how many of a stack's runs are done, in fractions. A worker on another machine has no such folder."""
    done, due = 0.0, time.monotonic() + SECONDS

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
        mean, all_known = sum(work.values()) / len(work), all(work.values())
        self._weights = {key: own / mean if all_known else 1.0 for key, own in work.items()}
        self._finished = self._shown = 0.0
        self._folder = tempfile.TemporaryDirectory(prefix="shortcut-progress-", ignore_cleanup_errors=True)
        self.folder, self._progress, self._closed = self._folder.name, Progress(len(work)), threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def finish(self, keys: Iterable[str]) -> None:
        """Count these runs as done."""
        self._finished += sum(self._weights.get(key, 0) for key in keys)

    def _watch(self) -> None:
        while not self._closed.wait(SECONDS):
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
        self._progress.advance(max(0, self._finished - self._shown))
        self._progress.close()
        self._folder.cleanup()
