"""What a chapter shows. Each output reads well in Jupyter, and carries a note for `pages` to lay it out."""

import base64
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from shortcut.data.cells import as_csv

NOTE = "shortcut"
MOST_FRAMES = 64


def _show(data: dict[str, str], **note: Any) -> None:
    text = data.get("text/markdown")
    if not InteractiveShell.initialized():  # a chapter that is run as a script
        print(text or "", end="\n\n" if text else "")
        return
    display(data, raw=True, metadata={NOTE: note})


def note_of(output: Any) -> Any:
    """The note that a cell's output carries. It is empty unless the output is one of ours."""
    return output.get("metadata", {}).get(NOTE, {})


def notes(notebook: Any, kind: str) -> Iterator[Any]:
    """The notes of one kind in an executed notebook."""
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            if kind in (note := note_of(output)):
                yield note[kind]


def plain(value: object) -> str:
    """A value as Markdown that stays text."""
    if isinstance(value, list | tuple):
        return ", ".join(f"({plain(item)})" if isinstance(item, list | tuple) else plain(item) for item in value)
    text = f"{value:.10g}" if isinstance(value, float) else str(value)
    return re.sub(r"([\\`*_{}\[\]<>|$&#~:!@])", r"\\\1", " ".join(text.split()))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells of Markdown as a table."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def count(number: int, noun: str) -> str:
    """A number and a regular noun that agrees with it."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def spread(seeds: int) -> str:
    """A caption's words for what is drawn of this many seeds."""
    return "one seed, so with no intervals" if seeds == 1 else f"means and 95% intervals over {seeds} seeds"


def _without_nan(text: str) -> str:
    return re.sub(r"\bnan\b%?", "n/a", text)


def say(text: str, **note: Any) -> None:
    """Prose that depends on the run, in Markdown. A number that diverged runs could not give reads "n/a"."""
    _show({"text/markdown": _without_nan(text)}, prose=True, **note)


def equation(*sides: Any) -> None:
    """A displayed equation between LaTeX strings and sympy expressions."""
    from sympy import latex

    say("$$\n" + " = ".join(side if isinstance(side, str) else latex(side) for side in sides) + "\n$$", numbered=True)


def box(title: str, body: str, style: str, **note: Any) -> None:
    """Markdown that the book sets in a box; `style` is its CSS classes."""
    _show({"text/markdown": f"**{title}**\n\n{body}"}, box={"title": title, "body": body, "style": style}, **note)


def fold(box: Mapping[str, str]) -> tuple[str, str]:
    """A claim's box as the line that a page shows, which is its title and first paragraph, and what that folds away."""
    first, _, rest = box["body"].partition("\n\n")
    return " ".join(f"**{box['title']}.** {first}".split()), rest.strip() or "There is nothing to test."


def table(frame: pd.DataFrame, digits: int = 3) -> None:
    """A small table. Its text is taken as Markdown, so that it can hold maths."""

    def cell(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        tiny = 0 < abs(value) < 10**-digits
        return "–" if pd.isna(value) else format(value, ".1e" if tiny else f".{digits}f").replace("-", "−")

    say(markdown_table(list(map(str, frame.columns)), ([*map(cell, row)] for row in frame.itertuples(False))))


def _svg(drawn: Any, name: str) -> str:
    import matplotlib.pyplot as plt
    from matplotlib.backends.backend_svg import FigureCanvasSVG

    from shortcut.plots import fitting

    fitting.for_page(drawn)
    plt.close(drawn)
    svg, engine, dpi = io.StringIO(), drawn.get_layout_engine(), drawn.dpi
    with plt.rc_context({"svg.hashsalt": name}):  # the same figure gives the same file
        if engine:  # left to itself, savefig would draw everything twice
            engine.execute(FigureCanvasSVG(drawn).figure)
            drawn.set_layout_engine(None)
        drawn.savefig(svg, format="svg", dpi=200, facecolor="white", metadata={"Date": None, "Creator": None})
    drawn.set(dpi=dpi, layout_engine=engine)
    return re.sub(r"\s*\n\s*", " ", svg.getvalue())  # its indents would be a tenth of a page's weight


def figure(drawn: Any, name: str, caption: str, alt: str, **note: Any) -> None:
    """A figure as SVG, whatever the backend. `name` is its label in the book; `alt` says what it plots.

    One that began as `sc.plots.panels` has its legends set above the data, and is drawn again for phones.
    """
    import matplotlib.pyplot as plt

    from shortcut.plots import fitting
    from shortcut.plots.grids import readouts

    plt.close(drawn)  # or pyplot would adopt its copy
    if "slider" not in note and (narrow := fitting.for_phone(drawn)):
        note["phone"] = {"svg": _svg(narrow, name), "cells": readouts(narrow, drawn)}
    svg, caption = _svg(drawn, name), _without_nan(caption)
    _show({"image/svg+xml": svg}, figure={"name": name, "caption": caption, "alt": alt}, cells=readouts(drawn), **note)
    _show({"text/markdown": caption}, jupyter_only=True)


def slider(
    draw: Callable[..., Any],
    stops: Iterable[tuple[Any, ...]],
    labels: Sequence[str],
    name: str,
    caption: str,
    alt: str,
    start: tuple[Any, ...] | None = None,
) -> None:
    """A figure with a slider for each label. `draw(*stop)` makes each frame now, so the page needs no server.

    Jupyter and the PDF show only `start`, by default the first stop. Past 64 stops, every other value of a
    slider is left out.
    """
    stops = list(stops)
    while len(stops) > MOST_FRAMES:
        values = [list(dict.fromkeys(column)) for column in zip(*stops, strict=True)]
        longest = max(range(len(values)), key=lambda index: len(values[index]))
        stops = [stop for stop in stops if stop[longest] in values[longest][::-2]]
    first = stops.index(start) if start in stops else 0
    controls = {
        "labels": list(labels),
        "stops": [[f"{value:g}" if isinstance(value, float) else str(value) for value in stop] for stop in stops],
        "start": first,
    }
    frames = [_svg(draw(*stop), name) for stop in stops]
    caption += " On the web page, sliders step through the frames."
    figure(draw(*stops[first]), name, caption, alt, slider=controls, frames=frames)


def download(frame: pd.DataFrame, name: str) -> None:
    """A link to a table as CSV."""
    encoded = base64.b64encode(as_csv(frame)).decode()
    label = f"Download {name}.csv ({len(frame):,} rows)"
    link = f'<a download="{name}.csv" href="data:text/csv;base64,{encoded}">{label}</a>'
    _show({"text/html": f"<p>{link}</p>"}, download=f"{name}.csv")
