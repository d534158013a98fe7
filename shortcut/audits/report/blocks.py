"""The blocks that a report is made of. `terminal.py` writes them as text, and `page.html.jinja` draws them.

Give them plain strings. A user's words are escaped when a block is shown.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from shortcut.audits.statistics.paired import Change
from shortcut.measures import Interval


class Heading(NamedTuple):
    """A heading. A report starts with one of level 1, which is its title."""

    text: str
    level: int = 2


class Paragraph(NamedTuple):
    """Some sentences."""

    text: str


class Verdict(NamedTuple):
    """A conclusion, which a page sets apart. Its `tone` is "bad", "warning", "good" or "neutral"."""

    text: str
    tone: str = "neutral"


class Notes(NamedTuple):
    """A list of remarks. An empty one shows nothing."""

    texts: Sequence[str]


class Line(NamedTuple):
    """A row of a table: its name, an estimate that may be unknown, and its counts. A `marked` row is highlighted."""

    name: str
    estimate: Interval
    counts: Sequence[int] = ()
    marked: bool = False

    @property
    def figure(self) -> str:
        """The value and its interval."""
        if not self.estimate.known:
            return "none"
        value, low, high, _ = self.estimate
        largest = max(-low, high)
        style = ".2e" if largest >= 1000 or 0 < largest < 0.001 else "z.3f"
        return f"{value:{style}} [{low:{style}}, {high:{style}}]"


def title_of(field: str) -> str:
    """Spell a field of the JSON as words, so that a figure has one name in every form of a report."""
    return field.replace("_", " ").capitalize().replace("Auroc", "AUROC")


class Table(NamedTuple):
    """Figures with their intervals, which a page also plots.

    Args:
        title: The heading of the lines' names.
        measure: The heading of their figures. If it is empty there are none, and a page plots the counts.
        lines: The rows.
        counts: The heading of each of their counts.
        span: Two values that the plot's axis must reach. It reaches every interval too.
        marks: Values at which the plot draws a rule, such as chance.
    """

    title: str
    measure: str
    lines: Sequence[Line]
    counts: Sequence[str] = ()
    span: tuple[float, float] = (0, 1)
    marks: Sequence[float] = ()

    def ticks(self) -> Sequence[float]:
        """Return round numbers for the plot's axis, which runs from the first to the last."""
        from matplotlib.ticker import MaxNLocator

        values = list(self.span)
        for line in self.lines:
            if line.estimate.known:
                values += line.estimate[1:3]
        return MaxNLocator(4, steps=[1, 2, 2.5, 5]).tick_values(min(values), max(values))


def change_table(changes: Mapping[str, Change], first: str, second: str) -> Table:
    """Lay out what `paired.compare` found, with a line for each figure. `first` and `second` name the models."""
    lines = []
    for key, (before, after, change) in changes.items():
        lines.append(Line(f"{title_of(key)}: from {before.mean:.3f} to {after.mean:.3f}", change))
    return Table(f"From {first} to {second}", "Change", lines, span=(-1, 1), marks=(0,))


class Grid(NamedTuple):
    """A plain table of words and figures, with a row of `heads` over its `rows`."""

    heads: Sequence[str]
    rows: Sequence[Sequence[object]]


class Plane(NamedTuple):
    """A ranking, beside which a page plots some `points`, each a name, an availability and a predictivity."""

    points: Sequence[tuple[int, float, float]]
    ranking: Grid


class Folded(NamedTuple):
    """Details, which a terminal leaves out. A page shows them on a click, or at once if they are `opened`."""

    title: str
    blocks: Iterable["Block"]
    opened: bool = False


class Example(NamedTuple):
    """One row of a user's data: where it is, its words, and its picture as a `data:` address."""

    caption: str
    text: str = ""
    picture: str = ""
    stressed: str = ""  # a part of the text, which a page marks


class Gallery(NamedTuple):
    """Some examples side by side. Only a page shows them, so a generator makes no picture for a terminal."""

    title: str
    examples: Iterable[Example]


class Terms(NamedTuple):
    """What a report's words mean. Only a page shows them."""

    definitions: Mapping[str, str]


class NextStep(NamedTuple):
    """What to do next, and the command that does it if there is one, as `quoting.command` writes it."""

    advice: str
    command: str = ""


Block = Heading | Paragraph | Verdict | Notes | Table | Grid | Plane | Folded | Gallery | Terms | NextStep
