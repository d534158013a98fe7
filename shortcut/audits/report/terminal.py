"""A report's blocks as text for a terminal."""

import textwrap

from shortcut.audits.inputs.quoting import visible
from shortcut.audits.report import blocks

WIDTH = 100  # of a paragraph
NAME_WIDTH = 44  # the least for a table's first column, so that most tables line up with each other


def as_text(block: blocks.Block) -> str:
    """Write one block. One that only a page shows gives nothing."""
    match block:
        case blocks.Heading(text) | blocks.Verdict(text):
            return visible(text)
        case blocks.Paragraph(text):
            return textwrap.fill(visible(text), WIDTH, break_on_hyphens=False)
        case blocks.Notes(texts):
            return "\n".join(f"- {visible(text)}" for text in texts)
        case blocks.NextStep(advice, command):
            return f"{as_text(blocks.Paragraph(advice))}\n  {command}".rstrip()
        case blocks.Plane(_, ranking):
            return as_text(ranking)
        case blocks.Grid(heads, rows):
            cells = [list(map(visible, row)) for row in [heads, *rows]]
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            return "\n".join("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
        case blocks.Table(title, measure, lines, count_heads):
            width = max(NAME_WIDTH, *(len(line.name) for line in lines))
            above = "".join(f"{head:>11}" for head in count_heads)
            written = [f"{title:<{width + 2}}{above}   {measure}"]
            for line in lines:
                mark = ">" if line.marked else " "
                counts = "".join(f"{count:>11,}" for count in line.counts)
                figure = line.figure if measure else ""
                written.append(f"{mark} {line.name:<{width}}{counts}   {figure}")
            return "\n".join(f"  {visible(row)}".rstrip() for row in written)
    return ""
