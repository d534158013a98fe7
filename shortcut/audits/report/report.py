"""What every report can do: print itself, show itself in a notebook, and be saved."""

import html
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from shortcut.audits.inputs.quoting import visible
from shortcut.audits.report.blocks import Block, NextStep
from shortcut.audits.report.terminal import as_text
from shortcut.audits.statistics.paired import Change
from shortcut.checks import tidy
from shortcut.data.cells import as_csv
from shortcut.measures import Interval
from shortcut.writing import Outputs

SUFFIXES = (".html", ".htm", ".json", ".csv")
# How an audit's or a discovery's page, JSON and CSV begin, so that a script can be rerun over what it saved anywhere.
MARK = (
    rb"<title>(Shortcut audit of|Candidate shortcuts for) "
    rb'|^\{\s*"rows": \d+,\s*"(train|held_out)_rows"'
    rb"|^(\xef\xbb\xbf)?\"?(attribute\W+measure\W+of|row,held_out)\b"
)
TEMPLATES = Environment(
    loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
TEMPLATES.filters["visible"] = visible


def as_fields(value: Any) -> Any:
    """Return some fields as JSON has them: an estimate becomes a number or null, with `<name>_interval` beside it."""
    if isinstance(value, list):
        return list(map(as_fields, value))
    if isinstance(value, Change):
        value = value._asdict()
    if not isinstance(value, dict):
        return value.item() if isinstance(value, np.generic) else value
    fields: dict[str, Any] = {}
    for name, item in value.items():
        if isinstance(item, Interval):
            # Rounded, so that the order of the rows leaves no trace.
            number, *limits = map(tidy, item[:3])
            fields[name] = number if item.known else None
            fields[f"{name}_interval"] = limits if item.known else None
        else:
            fields[name] = as_fields(item)
    return fields


def check_suffix(path: Path | None, *suffixes: str) -> None:
    """Refuse a name that ends otherwise, by default than a report's. A command calls this before it starts its work."""
    suffixes = suffixes or SUFFIXES
    if path and path.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot save {path}. That file needs a name ending in {' or '.join(suffixes)}")


class Report:
    """A result for people and for programs. A subclass gives its `blocks`, its `fields` and its `to_frame`."""

    command = "audit"  # the one that makes such reports, and so may replace one

    def blocks(self) -> Iterable[Block]:
        """Return what the terminal and the page show, starting with a heading of level 1."""
        raise NotImplementedError

    def fields(self) -> Mapping[str, Any]:
        """Return what the JSON holds."""
        raise NotImplementedError

    def to_frame(self) -> pd.DataFrame:
        """Return what the CSV file holds."""
        raise NotImplementedError

    def __repr__(self) -> str:
        # A terminal is read from its end, so there the next step comes last.
        blocks = sorted(self.blocks(), key=lambda block: isinstance(block, NextStep))
        return "\n\n".join(filter(None, map(as_text, blocks)))

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's stay apart.
        page = html.escape(self.to_html())
        return f'<iframe title="Report" sandbox srcdoc="{page}" style="width:100%;height:44em;border:0"></iframe>'

    def to_json(self) -> str:
        """Return the report as JSON."""
        return json.dumps(self.fields(), indent=1, allow_nan=False)

    def to_html(self) -> str:
        """Return the report as one page, which has no script and loads nothing."""
        return TEMPLATES.get_template("page.html.jinja").render(blocks=list(self.blocks()))

    def content(self, path: Path) -> bytes:
        """Return the bytes of a file of this name: the page, the JSON or the CSV, as its ending says."""
        check_suffix(path)
        if path.suffix.lower() == ".csv":
            return as_csv(self.to_frame())
        text = self.to_json() if path.suffix.lower() == ".json" else self.to_html()
        return text.encode()

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the report to a file.

        Args:
            path: A name that ends in `.html`, `.json` or `.csv`.
            overwrite: Whether to replace any file of that name. By default only an earlier report is replaced.
        """
        path = Path(path)
        Outputs(self.command, [path], overwrite=overwrite, mark=MARK).write(path, self.content(path))
