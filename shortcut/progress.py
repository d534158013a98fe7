"""Progress and time left, in the terminal even when the work runs in a notebook's kernel."""

import contextlib
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

QUIET_SECONDS = 2
SCREEN_SECONDS = 0.5
LOG_SECONDS = 8
FORMAT = "{desc}: {percentage:.0f}% done in {elapsed}, {remaining} left"


def tell(text: str, end: str = "\n") -> None:
    """Write to the terminal. A kernel replaces stderr with the cell's output, so go around that."""
    terminal = _kernel_terminal()
    with contextlib.suppress(OSError):
        if terminal is None:
            print(text, end=end, file=sys.stderr, flush=True)
        else:
            os.write(terminal, (text + end).encode())


def _kernel_terminal() -> int | None:
    if not type(sys.stderr).__module__.startswith("ipykernel"):
        return None
    return getattr(sys.stderr, "_original_stdstream_copy", None) or 2


class Progress:
    """One line rewritten in a terminal, a line every few seconds in a log, one output in a notebook.

    Training does not depend on tqdm: where it is not installed, nothing is shown.
    """

    def __init__(self, total: int, title: str = "") -> None:
        self._meters: list[Any] = []
        self._output: Any = None
        if not find_spec("tqdm"):
            return
        title, terminal = title or f"Training {total:,} run{'' if total == 1 else 's'}", _kernel_terminal()
        if sys.stderr.isatty() if terminal is None else os.isatty(terminal):
            self._meters.append(_meter(total, title, SCREEN_SECONDS, lambda text: tell(text, end="")))
        else:
            self._meters.append(_meter(total, title, LOG_SECONDS, _by_line(tell)))
        if terminal is not None:
            from IPython.display import display

            self._output = display({"text/plain": title}, raw=True, display_id=True)
            self._meters.append(_meter(total, title, SCREEN_SECONDS, _by_line(self._show_in_notebook)))

    def _show_in_notebook(self, line: str) -> None:
        self._output.update({"text/plain": line}, raw=True)

    def advance(self, count: float) -> None:
        """Count runs as trained. A stack that is under way counts fractions of its runs."""
        for meter in self._meters:
            meter.update(min(count, meter.total - meter.n))  # runs that start again are counted twice

    def close(self) -> None:
        """End the line, and leave nothing in the notebook."""
        for meter in self._meters:
            meter.close()
        if self._output:
            self._show_in_notebook("")


def _meter(total: int, title: str, seconds: float, write: Callable[[str], None]) -> Any:
    from tqdm import tqdm

    # Stacks end in bursts, so the time left comes from the mean rate.
    pace = {"delay": QUIET_SECONDS, "mininterval": seconds, "miniters": 0, "smoothing": 0}
    screen = SimpleNamespace(write=write, flush=lambda: None)
    return tqdm(total=total, desc=title, file=screen, bar_format=FORMAT, position=0, **pace)


def _by_line(show: Callable[[str], None]) -> Callable[[str], None]:
    """Take off the characters with which tqdm rewrites a terminal's line, and its repeat of the last one."""
    last = ""

    def write(text: str) -> None:
        nonlocal last
        if text.strip() not in ("", last):
            last = text.strip()
            show(last)

    return write
