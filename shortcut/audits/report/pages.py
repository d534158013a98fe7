"""What every report shares: a page that has no script and loads nothing, and users' words kept as text."""

import shlex
import unicodedata
from typing import Any


def visible(text: object) -> str:
    """Text with its control characters spelt out, so that it cannot move a cursor or reorder a line."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp") else c for c in str(text)
    )


def command(*words: object) -> str:
    """A command for a POSIX shell, in which each word stays one word whatever it holds."""
    return shlex.join(map(str, words))


def render(template: str, **values: Any) -> str:
    """A template of this folder. One that extends `base.html.jinja` may be given `terms` and `next_step`."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("shortcut.audits.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["visible"] = visible
    return environment.get_template(template).render({"terms": {}, "next_step": None} | values)
