"""The IPython extension in a live page's kernel, and the two questions that the page puts to it."""

import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shortcut import checks
from shortcut.book import parameters
from shortcut.book.outputs import NOTE, count
from shortcut.book.project import PACKAGE
from shortcut.book.site.live.layout import as_html

STOPPED = "Stopped; finished runs are kept."
ASK_SECONDS = 180
FEW_RUNS = 20


def load_ipython_extension(shell: Any) -> None:
    """Lay outputs out as the book does, and give a stop or a refusal one line."""
    shell.display_pub.register_hook(_lay_out)
    shell.set_custom_exc((KeyboardInterrupt, ValueError, OSError), _show_error)


def _lay_out(message: dict[str, Any]) -> dict[str, Any] | None:
    content = message["content"]
    if NOTE not in content.get("metadata", {}):
        return message
    text = as_html(content["data"], content["metadata"][NOTE])
    content.update(data={"text/html": text}, metadata={})
    return message if text else None


def _show_error(shell: Any, kind: type, error: BaseException, trace: Any, tb_offset: int | None = None) -> None:
    if isinstance(error, KeyboardInterrupt):
        shell._showtraceback(kind, error, [STOPPED])
    elif Path(traceback.extract_tb(trace)[-1].filename).is_relative_to(PACKAGE):
        shell._showtraceback(kind, error, [str(error)])
    else:  # the reader's own code, where the line matters
        shell.showtraceback((kind, error, trace), tb_offset=tb_offset)


def check_parameters(edited: str, original: str) -> None:
    """Refuse a `parameters` cell with a name that the chapter would ignore, or a value of the wrong type."""
    known = parameters.declared(original)
    try:
        given = parameters.declared(edited)
    except SyntaxError as error:
        raise ValueError(f"Line {error.lineno} is not Python: {error.msg}") from None
    for name, parameter in given.items():
        known[checks.choice("parameter", name, known)].read(parameter.default)
    if lost := [parameter for name, parameter in known.items() if name not in given]:
        raise ValueError(f"The chapter needs the line `{lost[0].name}: {lost[0].type} = {lost[0].default!r}`")


def state_cost(namespace: Mapping[str, Any]) -> None:
    """Print what the planned runs would cost, if that is more than a few minutes."""
    from shortcut.book.chapter import Chapter
    from shortcut.learners import devices
    from shortcut.runs import cost

    chapter = next((value for value in namespace.values() if isinstance(value, Chapter)), None)
    if not chapter or not chapter.settings.train:
        return
    runs = chapter.missing()
    lacking = f"These settings need {count(len(runs), 'new run')}"
    if arithmetic := cost.in_words(runs):
        print(f"{lacking}{arithmetic}.")
    elif len(runs) > FEW_RUNS:  # a small network takes far longer than its arithmetic, which only a trial shows
        (seconds,) = cost.seconds([runs], devices.every(chapter.settings.device))
        if seconds > ASK_SECONDS:
            print(f"{lacking} (about {seconds / 60:,.0f} minutes on this machine).")
