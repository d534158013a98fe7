"""What was discovered, and the examples at each candidate's two ends."""

import base64
import io
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import ImageOps

from shortcut.audits.discovery.examples import Examples, as_column
from shortcut.audits.report.blocks import (
    Block,
    Example,
    Gallery,
    Heading,
    Line,
    NextStep,
    Notes,
    Paragraph,
    Table,
    Terms,
    Verdict,
)
from shortcut.audits.report.report import Report
from shortcut.data.pictures import Pictures
from shortcut.measures import CONFIDENCE

AT_EACH_END = 6
CLASSES_SHOWN = 3
CANDIDATES_SHOWN = 8
THUMBNAIL = (144, 144)
EXCERPT = 200  # characters from each end of a long text, since a signature is often at the very end
CAUTION = (
    "The method cannot know which feature is the right one. A candidate is easy to read and predicts the label, "
    "and so may be just what you want a model to use. Look at its two ends before you call it a shortcut."
)
NO_ALL_CLEAR = (
    "This is no all-clear. A shortcut is missed if it never disagrees with the label in these rows, if it is no "
    "easier to read than the real evidence, or if the embeddings hold nothing else."
)
SHARES = {
    "predictivity": "Predictivity",
    "other_evidence": "Other evidence where it disagrees",
    "resemblance": "Resemblance to that column",
    "accuracy_agreeing": "Your model's accuracy where it agrees",
    "accuracy_disagreeing": "Your model's accuracy where it disagrees",
}
TERMS = {
    "Candidate": "A score along one direction of the embeddings, cut into two sides. One side stands for a class.",
    "Disagreeing row": "A row whose side contradicts its label. Rows are counted from 0.",
    "Availability": "Half the distance between the two sides within a class, in the embeddings' units. "
    "Models learn the more available features first.",
    "Predictivity": "How often the side agrees with the label, with the classes weighted equally. Chance is 0.5.",
    "Other evidence": "On the disagreeing rows, how well the rest of the embedding still tells the label, as an "
    "AUROC. At 0.5 nothing remains, and those rows are merely hard or mislabelled.",
    "Your model": "Its accuracy on each kind of row. A gap shows that it fails where the candidate does. Where the "
    "sides overlap, the disagreeing rows include the hard ones, so any model shows some gap.",
    "Resemblance": "The correlation, within a class, between the score and a column of your table.",
}


@dataclass(eq=False, repr=False)
class Discovery(Report):
    """What `discover` found. It prints as a report, and can be saved.

    Attributes:
        table: A row for each candidate, best first, with `_low` and `_high` beside each figure.
        scores: Rows × candidates, positive where a row looks like the candidate's `class`.
        disagrees: Rows × candidates, true where that contradicts the row's label.
        held_out: The rows that the figures come from. The candidates were fitted on the other labelled ones.
        set_aside: As `table`, for the directions that did not count, each with its `reason`.
        notes: What was assumed or left out.
    """

    command = "discover"

    table: pd.DataFrame
    scores: np.ndarray
    disagrees: np.ndarray
    held_out: np.ndarray
    set_aside: pd.DataFrame
    examples: Examples
    notes: list[str]
    texts: pd.Series | None = None
    pictures: Pictures | None = None
    next_step: NextStep | None = None

    @property
    def verdict(self) -> str:
        """How many candidates there are, and what that does not mean."""
        if count := len(self.table):
            return f"Found {count} candidate{'s' * (count > 1)}. {CAUTION}"
        reasons = [f"The most available direction does not count: {reason}." for reason in self.set_aside.reason[:1]]
        return " ".join(["Found no candidate.", *reasons, NO_ALL_CLEAR])

    def save(self, path: str | Path, overwrite: bool = False, *, texts: Any = None, images: Any = None) -> None:
        """Write the page (.html), the figures (.json) or each row's scores (.csv).

        Args:
            path: The file.
            overwrite: Whether to replace any file of that name. By default only an unedited report is replaced.
            texts: Each row's text, for the page to show at a candidate's two ends.
            images: Each row's image file, for the same.
        """
        shown = replace(self)
        if texts is not None:
            shown.texts = as_column(texts, "text", len(self.scores))
        if images is not None:
            paths = as_column(images, "image", len(self.scores)).map(str).map(os.path.abspath)
            shown.pictures = Pictures(Path(Path.cwd().anchor), paths)
        Report.save(shown, path, overwrite)

    def fields(self) -> dict[str, Any]:
        """Return the figures, and each candidate's disagreeing rows."""
        rows = [np.flatnonzero(column) for column in self.disagrees.T]
        return {
            "rows": len(self.scores),
            "held_out_rows": int(self.held_out.sum()),
            "confidence": CONFIDENCE,
            "label": self.examples.name,
            "verdict": self.verdict,
            "notes": self.notes,
            "candidates": json.loads(self.table.assign(disagreeing_rows=rows).to_json(orient="records")),
            "set_aside": json.loads(self.set_aside.to_json(orient="records")),
        }

    def to_frame(self) -> pd.DataFrame:
        """Return each row's scores."""
        frame = pd.DataFrame({"row": range(len(self.scores)), "held_out": self.held_out})
        for number in self.table.candidate:
            frame[f"score_{number}"] = self.scores[:, number - 1]
            frame[f"disagrees_{number}"] = self.disagrees[:, number - 1]
        return frame

    def describe(self, place: int) -> str:
        """Put one candidate into words."""
        entry = self.table.iloc[place]
        shape = "forms two clusters" if entry.two_clusters else "has sides that overlap, so it may blend features"
        like = "" if pd.isna(entry.resembles) else f" It most resembles the column {entry.resembles!r}."
        return (
            f"It points to {self.examples.name} = {entry['class']}, disagrees with the label on "
            f"{entry.disagreeing:,} rows, and {shape}.{like}"
        )

    def blocks(self) -> Iterator[Block]:
        """Yield the verdict, and then each candidate with its figures and its examples."""
        yield Heading(f"Candidate shortcuts for {self.examples.name}", 1)
        yield Paragraph(
            f"{len(self.scores):,} rows read, with embeddings of width {self.examples.matrix.width:,}. Figures come "
            f"from {self.held_out.sum():,} held-out rows, and brackets hold {CONFIDENCE:.0%} intervals."
        )
        yield Verdict(self.verdict)
        yield Notes(self.notes)
        for place, entry in self.table.iterrows():
            yield Heading(f"Candidate {entry.candidate}")
            yield Paragraph(self.describe(place))
            yield Table("In the embeddings", "Distance", [_line(entry, "availability", "Availability")], span=(0, 0))
            lines = [_line(entry, figure, title) for figure, title in SHARES.items() if pd.notna(entry[figure])]
            yield Table("In the rows", "From 0 to 1", lines, marks=(0.5,))
            if place < CANDIDATES_SHOWN:
                yield from self._ends(place, entry["class"])
        yield Terms(TERMS)
        if self.next_step:
            yield self.next_step

    def _ends(self, place: int, target: str) -> Iterator[Gallery]:
        """Yield the held-out rows of the lowest and highest scores, in the classes that it misleads most."""
        names = self.examples.class_names
        classes = self.examples.classes
        misled = np.bincount(classes[self.disagrees[:, place]], minlength=len(names))
        order = np.argsort(self.scores[:, place])
        for code in np.argsort(-misled)[:CLASSES_SHOWN]:
            rows = order[self.held_out[order] & (classes[order] == code)]
            for end, shown in (("least", rows), ("most", rows[::-1])):
                title = f"Where {self.examples.name} = {names[code]}, the rows {end} like {target}"
                yield Gallery(title, map(self._example, shown[:AT_EACH_END]))

    def _example(self, row: int) -> Example:
        text = "" if self.texts is None else " ".join(str(self.texts.iat[row]).split())
        if len(text) > 2 * EXCERPT:
            text = f"{text[:EXCERPT]} … {text[-EXCERPT:]}"
        if not self.pictures:
            return Example(f"row {row}", text)
        name = self.pictures.names[row]
        content = io.BytesIO()
        try:
            ImageOps.pad(self.pictures.open(name), THUMBNAIL, color="white").save(content, "JPEG", quality=80)
        except ValueError as error:  # the figures stand without the picture
            return Example(str(error), text)
        address = "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
        return Example(Path(name).name, text, address)


def _line(entry: pd.Series, figure: str, title: str) -> Line:
    return Line(title, (), entry[figure], (entry[f"{figure}_low"], entry[f"{figure}_high"]))
