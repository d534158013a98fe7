"""An audit's result, as a dict, a terminal table, JSON, CSV or one self-contained page."""

import csv
import html
import io
import json
import os
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

from shortcut.audits.audit import guidance, layout
from shortcut.audits.report.pages import render, visible
from shortcut.data.cells import inert
from shortcut.writing import write_atomically

WIDTH = 100
SUFFIXES = (".html", ".htm", ".json", ".csv")


def check_destination(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a place that a report cannot, or must not, be saved in."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is an input of this audit, and would be overwritten. Choose another name.")
    if path.suffix.lower() not in SUFFIXES or (path.exists() and not path.is_file()):
        raise ValueError(f"A report is saved as a file ending in .html, .json or .csv, not as {path}")


def paragraph(text: str) -> str:
    """Some words, wrapped for a terminal."""
    return textwrap.fill(visible(text), WIDTH, break_on_hyphens=False)


class Report(dict[str, Any]):
    """The fields of `shortcut audit --json`. Beside them, `files` names its inputs and `next_step` what to run."""

    files: Mapping[str, str] = MappingProxyType({})
    next_step: tuple[str, str] | None = None

    @property
    def title(self) -> str:
        """A heading that names the table's file."""
        return f"Shortcut audit of {self.files.get('table', 'a DataFrame')}"

    @property
    def other_files(self) -> str:
        """A sentence for each other file that was read."""
        return " ".join(f"The {what} are from {name}." for what, name in self.files.items() if what != "table")

    def __str__(self) -> str:
        parts = [paragraph(layout.summary(self)), *map(visible, self["notes"])]
        parts += [f"\n{visible(sentence)}" for _, sentence in layout.verdicts(self)]
        for section in layout.sections(self):
            parts += ["", visible(section.heading), *layout.as_text(section.tables)]
            if section.remarks:
                parts += ["", *(f"  {visible(text)}" for text in section.remarks)]
        return "\n".join(parts + [f"\n{paragraph(text)}" for text in self["assumptions"]])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's stay apart.
        page = html.escape(self.to_html())
        return f'<iframe title="Audit" sandbox srcdoc="{page}" style="width:100%;height:44em;border:0"></iframe>'

    def to_json(self) -> str:
        """The report as JSON."""
        return json.dumps(self, indent=1, allow_nan=False)

    def to_html(self) -> str:
        """A page with plots, which has no script and loads nothing."""
        return render(
            "report.html.jinja", report=self, layout=layout, terms=guidance.terms(self), next_step=self.next_step
        )

    def to_csv(self) -> str:
        """A row for each figure."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        end = None if self["comparison"] else -1  # one model needs no column
        writer.writerow(["attribute", "measure", "of", "train_rows", "rows", "value", "low", "high", "model"][:end])
        for section in layout.sections(self):
            for table in section.tables:
                for line in table.lines:
                    words = (section.attribute, table.measure or "Count", line.name, section.model)
                    *names, model = (inert(visible(word).strip()) for word in words)
                    figures = (*(None, None, *line.counts)[-2:], line.value, *(line.interval or [None] * 2))
                    writer.writerow([*names, *figures, model][:end])
        return text.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page, JSON or CSV, as the name's ending says."""
        target = Path(path).expanduser()
        check_destination(target)
        suffix = target.suffix.lower()
        text = self.to_json() if suffix == ".json" else self.to_csv() if suffix == ".csv" else self.to_html()
        # The mark tells Excel that a CSV file is UTF-8.
        write_atomically(target, text.encode("utf-8-sig" if suffix == ".csv" else "utf-8"))
