"""An executed notebook, laid out as a page: code folded, and prose, boxes and figures set as the book's own."""

import base64
import html
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from shortcut.book.outputs import fold, note_of

HIDDEN = {"parameters", "injected-parameters"}  # one table shows the values in effect instead
END_OF_RESULTS = '<div class="end-of-results"></div>'  # tells a live page which prose a cell wrote
FOR_APPENDIX = '<div hidden class="for-appendix"></div>'  # tells the PDF to move the section that holds it
TOOLBAR = '<div class="chapter-tools">\n{links}{live}\n</div>'
# A browser shows a file of a folder instead of saving it, so there the link takes the content that it carries.
DOWNLOAD = (
    '<a download="{file}" href="../downloads/{address}" data-content="data:application/octet-stream;base64,{content}" '
    """onclick="if (location.protocol === 'file:') this.href = this.dataset.content">{label}</a>"""
)
GO_LIVE = '\n<span class="go-live">To edit and run cells here, start <code>shortcut serve</code>.</span>'


@dataclass
class Page:
    """`files` go by their paths in the built book. `excerpts` are Markdown, for a page that names them."""

    notebook: Any
    files: dict[str, bytes] = field(default_factory=dict)
    excerpts: dict[str, str] = field(default_factory=dict)


def lay_out(notebook: Any, name: str, live: bool = True, downloads: Mapping[str, bytes] | None = None) -> Page:
    """The page of the chapter `name`, with `downloads` by suffix. `live` says whether `serve` can run its cells."""
    page = Page(new_notebook(metadata=notebook.metadata))
    cells = page.notebook.cells
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if HIDDEN & set(tags):
            continue
        if cell.cell_type != "code":
            cells.append(cell)
            if "appendix" in tags:
                cells.append(new_markdown_cell(FOR_APPENDIX))
            continue
        folded = [] if "show-input" in tags else ["hide-input"]
        code = new_code_cell(cell.source, metadata={**cell.metadata, "tags": sorted({*tags, *folded})})
        if folded and cells and "hide-input" in cells[-1].metadata.get("tags", []) and not cells[-1].outputs:
            code.source = f"{cells.pop().source}\n\n{code.source}"  # one fold, not two in a row
        cells.append(code)
        for output in filter(_belongs_on_page, cell.outputs):
            note = note_of(output)
            if "excerpt" in note:
                page.excerpts[note["excerpt"]] = _excerpt(output, note)
            elif "numbered" in note:  # Sphinx numbers the equations that have a label
                cells.append(new_markdown_cell(f"{output.data['text/markdown']} (eq-{name}-{len(cells)})"))
            elif note:
                cells += _cells_of(output, note, page.files)
            elif cells[-1] is code:
                code.outputs.append(output)
            else:
                cells.append(_output_cell(output, {}))
        if cells[-1] is not code:
            cells.append(new_markdown_cell(END_OF_RESULTS))
    links: list[str] = []
    for suffix, content in (downloads or {}).items():
        page.files[f"downloads/{name}{suffix}"] = content
        file, label = name + suffix, suffix if links else f"Download {suffix}"
        encoded = base64.b64encode(content).decode()
        links.append(DOWNLOAD.format(file=html.escape(file), address=quote(file), content=encoded, label=label))
    cells.insert(1, new_markdown_cell(TOOLBAR.format(links=" ".join(links), live=GO_LIVE if live else "")))
    return page


def _belongs_on_page(output: Any) -> bool:
    """Warnings carry paths of this machine, and belong with progress in the terminal."""
    spent_progress = output.get("data") == {"text/plain": ""}
    return not (output.get("name") == "stderr" or spent_progress or "jupyter_only" in note_of(output))


def _cells_of(output: Any, note: dict[str, Any], files: dict[str, bytes]) -> list[Any]:
    """The cells that show one of our outputs. What they link to is added to `files`."""
    if "prose" in note:
        return [new_markdown_cell(output.data["text/markdown"])]
    if "box" in note:
        return [new_markdown_cell(_admonition(note))]
    if "download" in note:
        before, encoded, after = re.split(r'data:text/csv;base64,([^"]*)', output.data["text/html"])
        files[f"tables/{note['download']}"] = base64.b64decode(encoded)
        return [new_markdown_cell(f"{before}../tables/{note['download']}{after}")]
    about = note["figure"]
    layout = {"figure": {"caption": about["caption"], "name": about["name"]}, "image": {"alt": about["alt"]}}
    files |= {f"frames/{about['name']}/{n}.svg": svg.encode() for n, svg in enumerate(note.get("frames", []))}
    address = ""
    if "phone" in note:
        files[f"frames/{about['name']}/phone.svg"] = note["phone"]["svg"].encode()
        address = f"../frames/{quote(about['name'])}/phone.svg"
    return [_output_cell(new_output("display_data", output.data), layout), new_markdown_cell(_marker(note, address))]


def extras(note: Mapping[str, Any], phone: str = "") -> dict[str, Any]:
    """What the page's script adds to a figure. Its form for phones is embedded, unless it has the address `phone`."""
    found = {key: note[key] for key in ("cells", "slider") if note.get(key)}
    if "phone" in note:
        found["phone"] = {"address": phone or embedded(note["phone"]["svg"]), "boxes": note["phone"]["cells"]}
    return found


def embedded(svg: str) -> str:
    """A picture as an address."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _marker(note: Mapping[str, Any], phone: str = "") -> str:
    content = html.escape(json.dumps(extras(note, phone)))
    return f'<div hidden data-figure="{note["figure"]["name"]}" data-extras="{content}"></div>'


def _output_cell(output: Any, layout: dict[str, Any]) -> Any:
    # myst-nb skips a cell with no source, outputs and all.
    return new_code_cell("pass", outputs=[output], metadata={"tags": ["remove-input"], "mystnb": layout})


def _admonition(note: dict[str, Any]) -> str:
    box = note["box"]
    target = f":name: claim-{note['claim']['id']}\n" if "claim" in note else ""
    if "claim" in box["style"].split():
        line, tests = fold(box)
        return f"~~~~{{dropdown}} {line}\n:class-container: {box['style']}\n{target}\n{tests}\n~~~~"
    return f"````{{admonition}} {box['title']}\n:class: {box['style']}\n{target}\n{box['body']}\n````"


def _excerpt(output: Any, note: dict[str, Any]) -> str:
    if "figure" not in note:
        return _admonition(note) if "box" in note else str(output.data["text/markdown"])
    about, picture = note["figure"], embedded(output.data["image/svg+xml"])
    options = f":name: {about['name']}\n:alt: {about['alt']}"
    marker = _marker(note | {"slider": None})  # its frames stay with its chapter
    return f"````{{figure}} {picture}\n{options}\n\n{about['caption']}\n````\n\n{marker}\n"
