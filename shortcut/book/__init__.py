"""What a chapter imports, and the machinery that executes chapters (`execution`) and makes a book of them (`site`)."""

import gc
import sys

# Where to train is no parameter of a chapter: it reaches every kernel, and leaves no trace in a page.
SCHEDULER_VARIABLE = "SHORTCUT_SCHEDULER"


class ChapterFailed(Exception):
    """A cell raised. The arguments are the chapter's name, the cell's number, its code and the error."""

    def __str__(self) -> str:
        chapter, cell, code, error = self.args
        first_line = code.strip().partition("\n")[0][:80]
        return f"Chapter {chapter} failed in cell {cell} (`{first_line}`):\n{error}"


def speed_up_imports() -> None:
    """Save some seconds at the start of a process. This changes global state, so it is only for our own processes."""
    # If this package can be imported, jsonschema builds a parser of web addresses that no notebook needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Imports and figures make millions of objects, which the garbage collector would keep scanning.
    gc.set_threshold(50_000)
