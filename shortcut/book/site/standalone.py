"""A chapter's text away from its book: in Markdown that Jupyter reads, with no reference left dangling."""

import re
from pathlib import Path
from typing import Any

from nbformat.v4 import new_markdown_cell
from pybtex.database import parse_file
from pybtex.richtext import Text
from pybtex.style.formatting.plain import Style

from shortcut import __version__
from shortcut.book.outputs import note_of

TO_RUN = (
    f"> **To run this notebook,** install version {__version__} or later of the book's `shortcut` package. It is not "
    'on PyPI: in a copy of the book\'s repository, run `pip install ".[pretrained]" jupyterlab`, with Python 3.11 or '
    "newer. Then run all cells, in any folder. To change the experiment, edit the first code cell."
)
ROLE = re.compile(r"\{\{?(cite(?::\w+)?|numref|eq|ref|doc)\}\}?`(?:([^`<]*?) *<)?([^`>]+)>?`")
EQUATION = re.compile(r"\s*\$\$ \(([\w-]+)\)$", re.MULTILINE)
LINK_IN_BOOK = re.compile(r"(?<![!\w\])])\[([^\[\]\n]*\n?[^\[\]\n]*)\]\((?:#[\w-]+|[\w./-]+\.(?:py|md)(?:#[\w-]+)?)\)")
DIRECTIVE = re.compile(r"^(```+|:::+) ?\{([\w-]+)\} *(.*)\n(?::[\w-]+:.*\n)*((?:.*\n)*?)\1$", re.MULTILINE)


def home_of(target: str, root: Path) -> Path | None:
    """The source of the page that has this name, or that defines this label."""
    label = re.escape(target.removeprefix("claim-"))
    paths = sorted([*root.glob("notebooks/*.py"), *root.glob("book/**/*.md")])
    named = (path for path in paths if path.relative_to(root).with_suffix("").as_posix() == target)
    defines = re.compile(rf"""[("']{label}[)"']|:(name|label): {label}$""".encode(), re.MULTILINE)
    return next(named, None) or next((path for path in paths if defines.search(path.read_bytes())), None)


def title_of(page: Path) -> str | None:
    """The first heading in a page's source."""
    heading = r"^# # (.+)" if page.suffix == ".py" else r"^# (.+)"
    title = re.search(heading, page.read_text("utf-8-sig"), re.MULTILINE)
    return title[1] if title else None


def elsewhere(role: str, home: Path | None) -> str:
    """Words in place of a reference to another page."""
    title = title_of(home) if home else None
    page = f"“{title}”" if title else "another chapter"
    return {"numref": f"a figure of {page}", "eq": f"(in {page})"}.get(role, page)


def rewrite(notebook: Any, executed: Any, root: Path) -> None:
    """Change a chapter's notebook in place. Its `executed` copy tells which cell draws which figure."""
    ran = [cell for cell in executed.cells if "injected-parameters" not in cell.metadata.get("tags", [])]
    code = [[cell for cell in cells if cell.cell_type == "code"] for cells in (notebook.cells, ran)]
    names: dict[str, str] = {}
    for cell, done in zip(*code, strict=True):
        drawn = [note["figure"]["name"] for note in map(note_of, done.outputs) if "figure" in note]
        names |= {name: f"Figure {number}" for number, name in enumerate(drawn, len(names) + 1)}
        if drawn and not cell.source.startswith("%%"):
            cell.source = f"# {', '.join(names[name] for name in drawn)}\n{cell.source}"
    prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    equations = [label for cell in prose for label in EQUATION.findall(cell.source)]
    names |= {label: f"({number})" for number, label in enumerate(equations, 1)}
    works = {key: work for file in root.glob("book/*.bib") for key, work in parse_file(file).entries.items()}
    cited: dict[str, Any] = {}

    def role(match: re.Match[str]) -> str:
        kind, words, target = match.groups()
        if not kind.startswith("cite"):
            return words if words and kind != "numref" else names.get(target) or elsewhere(kind, home_of(target, root))
        keys = [key for key in map(str.strip, target.split(",")) if key in works]
        cited.update({key: works[key] for key in keys})
        form = "{} ({})" if kind.startswith("cite:t") else "{}, {}"
        text = "; ".join(form.format(_authors(works[key]), works[key].fields.get("year", "no date")) for key in keys)
        return (text or target) if kind.startswith("cite:t") else f"({text or target})"

    for cell in notebook.cells:
        if "parameters" not in cell.metadata.get("tags", []):
            cell.source = LINK_IN_BOOK.sub(r"\1", ROLE.sub(role, cell.source))
    for cell in prose:
        text = EQUATION.sub(lambda match: f" \\tag{{{names[match[1]].strip('()')}}}\n$$", cell.source)
        text = DIRECTIVE.sub(lambda match: f"**{match[3] or match[2].capitalize()}**\n\n{match[4].strip()}", text)
        cell.source = re.sub(r"^\([\w-]+\)=\n", "", text, flags=re.MULTILINE)
    if notebook.cells and notebook.cells[0].cell_type == "markdown":
        notebook.cells[0].source += f"\n\n{TO_RUN}"
    else:
        notebook.cells.insert(0, new_markdown_cell(TO_RUN))
    if cited:
        listed = (f"- {entry.text.render_as('text')}" for entry in Style().format_entries(cited.values()))
        notebook.cells.append(new_markdown_cell("## References\n\n" + "\n".join(listed)))


def _authors(work: Any) -> str:
    people = work.persons.get("author") or work.persons.get("editor", [])
    names = [Text.from_latex(" ".join(one.prelast_names + one.last_names)).render_as("text") for one in people]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
