"""A chapter to take away from its book: in Markdown that Jupyter reads, with no reference left dangling."""

import re
from typing import Any

import jupytext
import nbformat
from nbformat.v4 import new_markdown_cell
from pybtex.database import parse_file
from pybtex.style.formatting.plain import Style

from shortcut import __version__
from shortcut.book.execution.execute import KERNELSPEC, with_fixed_ids
from shortcut.book.execution.jobs import Job
from shortcut.book.outputs import note_of
from shortcut.book.project import tagged
from shortcut.book.settings import OPERATION
from shortcut.book.site.pages.references import elsewhere, home_of

TO_RUN = (
    f"> **To run this notebook,** install version {__version__} or later of the book's `shortcut` package. It is not "
    'on PyPI: in a copy of the book\'s repository, run `pip install ".[pretrained]" jupyterlab`, with Python 3.11 or '
    "newer. Then run all cells, in any folder. To change the experiment, edit the first code cell."
)
CITATION = re.compile(r"\{\{?cite(:\w+)?\}\}?`([^`]+)`")
REFERENCE = re.compile(r"\{\{?(numref|eq|ref|doc)\}\}?`(?:([^`<]*?) *<)?([^`>]+)>?`")
EQUATION = re.compile(r"\s*\$\$ \(([\w-]+)\)$", re.MULTILINE)
LINK_IN_BOOK = re.compile(r"(?<![!\w\])])\[([^\[\]\n]*\n?[^\[\]\n]*)\]\((?:#[\w-]+|[\w./-]+\.(?:py|md)(?:#[\w-]+)?)\)")
DIRECTIVE = re.compile(r"^(```+|:::+) ?\{([\w-]+)\} *(.*)\n(?::[\w-]+:.*\n)*((?:.*\n)*?)\1$", re.MULTILINE)


def downloads(job: Job, executed: Any) -> dict[str, bytes]:
    """A job's chapter, with its parameters, as `.ipynb` and as `.py`. The `executed` notebook locates the figures."""
    root = job.project.root
    notebook = job.source.notebook(**_portable(job.overrides))
    notebook.metadata.setdefault("kernelspec", KERNELSPEC)
    cells = notebook.cells
    names = _number_figures(cells, executed) | _simplify_prose(cells)
    works = {key: work for file in root.glob("book/*.bib") for key, work in parse_file(file).entries.items()}
    cited = {}

    def refer(match: re.Match[str]) -> str:
        role, words, target = match.groups()
        if words and role != "numref":
            return words
        return names.get(target) or elsewhere(role, home_of(root, target))

    def cite(match: re.Match[str]) -> str:
        found = {key: works[key] for key in map(str.strip, match[2].split(",")) if key in works}
        cited.update(found)
        in_sentence = match[1] in (":t", ":ts")
        form = "{} ({})" if in_sentence else "{}, {}"
        text = "; ".join(form.format(_authors(work), work.fields.get("year", "no date")) for work in found.values())
        return (text or match[2]) if in_sentence else f"({text or match[2]})"

    for cell in cells:
        if cell not in tagged(notebook, "parameters"):  # its text may be the user's
            text = CITATION.sub(cite, REFERENCE.sub(refer, cell.source))
            cell.source = LINK_IN_BOOK.sub(r"\1", text)
    if cells and cells[0].cell_type == "markdown":
        cells[0].source += f"\n\n{TO_RUN}"
    else:
        cells.insert(0, new_markdown_cell(TO_RUN))
    if cited:
        listed = (f"- {entry.text.render_as('text')}" for entry in Style().format_entries(cited.values()))
        cells.append(new_markdown_cell("## References\n\n" + "\n".join(listed)))
    with_fixed_ids(notebook)
    return {".ipynb": nbformat.writes(notebook).encode(), ".py": jupytext.writes(notebook, "py:percent").encode()}


def _portable(overrides: dict[str, Any]) -> dict[str, Any]:
    """Leave out the parameters that belong to this machine, also among those that the ledger passes on."""
    portable = {}
    for name, value in overrides.items():
        if name == "scale" or name not in OPERATION:
            portable[name] = _portable(value) if name == "overrides" else value
    return portable


def _number_figures(cells: list[Any], executed: Any) -> dict[str, str]:
    """Start each cell that draws with a comment that numbers its figures. Return those numbers by label."""
    names: dict[str, str] = {}
    injected = tagged(executed, "injected-parameters")
    for cell, done in zip(cells, [cell for cell in executed.cells if cell not in injected], strict=True):
        labels = [note["figure"]["name"] for note in map(note_of, done.get("outputs", [])) if "figure" in note]
        for label in labels:
            names[label] = f"Figure {len(names) + 1}"
        if labels and not cell.source.startswith("%%"):  # a cell magic must come first
            cell.source = f"# {', '.join(names[label] for label in labels)}\n{cell.source}"
    return names


def _simplify_prose(cells: list[Any]) -> dict[str, str]:
    """Rewrite MyST's directives, targets and labelled equations. Return the equations' numbers by label."""
    names: dict[str, str] = {}

    def number(match: re.Match[str]) -> str:
        names[match[1]] = f"({len(names) + 1})"
        return f" \\tag{{{len(names)}}}\n$$"

    for cell in cells:
        if cell.cell_type == "markdown":
            text = EQUATION.sub(number, cell.source)
            text = DIRECTIVE.sub(lambda match: f"**{match[3] or match[2].capitalize()}**\n\n{match[4].strip()}", text)
            cell.source = re.sub(r"(?m)^\([\w-]+\)=\n", "", text)
    return names


def _authors(work: Any) -> str:
    people = work.persons.get("author") or work.persons.get("editor", [])
    names = [" ".join(map(str, one.rich_prelast_names + one.rich_last_names)) for one in people]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
