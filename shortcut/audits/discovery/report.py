"""What was discovered: the ranked table, and examples with and without each candidate."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.discovery.examples import Examples
from shortcut.audits.discovery.naming import guesses
from shortcut.audits.discovery.search import clusters
from shortcut.audits.discovery.shown import Shown
from shortcut.audits.inputs.quoting import listed
from shortcut.audits.report.blocks import (
    Block,
    Folded,
    Gallery,
    Grid,
    Heading,
    Line,
    NextStep,
    Notes,
    Paragraph,
    Plane,
    Table,
    Terms,
    Verdict,
)
from shortcut.audits.report.report import Report
from shortcut.measures import CONFIDENCE, Interval

LISTED = 8  # candidates on the first screen, each of which is also shown
IN_GALLERY = 4
IN_GROUP = 8
MAIN_GROUPS = 10
EMBEDDED = ["group", "direction"]  # the kinds that are found in the embeddings
CAUTION = "No method can tell a shortcut from real evidence, so look at the examples before you call it one."
ORDER = (
    "The candidate that tells most of the label is first or second. Any other ranks high if it is seldom seen outside "
    "its class, stands apart from the other rows, and comes with no other evidence for the class. One with a star may "
    "yet be the class's own signal."
)
NO_ALL_CLEAR = (
    "This is no all-clear. A shortcut in the embeddings is missed if it never disagrees with the label, or does not "
    "stand out from the real evidence. With embeddings, the page still shows their main groups."
)
IN_PYTHON = NextStep(
    "If a candidate should not matter, refit without it. Python counts them from 0.",
    "sc.repair(vectors, labels, found=found, candidates=[0])",
)
SHARES = {
    "predictivity": "Predictivity",
    "other_evidence": "Other evidence where it disagrees",
    "accuracy_with": "Your model's accuracy in that class, with it",
    "accuracy_without": "Your model's accuracy in that class, without it",
    "accuracy_agreeing": "Your model's accuracy wherever it agrees",
    "accuracy_disagreeing": "Your model's accuracy wherever it disagrees",
}
TERMS = {
    "Candidate": "A set of rows that is commoner in some classes than in the others. It comes from a column, a "
    "property of the files, a word, a group of examples that look alike, or a direction of the embeddings.",
    "Inside, outside": "How common it is in its class, and in the other rows.",
    "Predictivity": "How often it agrees with the label, with the two sides weighted equally. Chance is 0.5.",
    "Availability": "Half the distance between the rows with and without it in one class, in the embeddings' units. "
    "Models learn the more available features first. It is unknown for a candidate that never varies in a class.",
    "Disagreeing row": "One that has the candidate and not its class, or the reverse. Rows are counted from 0.",
    "Other evidence": "On the disagreeing rows, how well the rest of the embedding still tells the label, as an "
    "AUROC. At 0.5 nothing remains, and those rows are merely hard or mislabelled.",
    "Your model": "Its accuracy on each kind of row. A gap shows that it fails where the candidate does. If the "
    "candidate is real evidence, any model shows a gap.",
}


@dataclass(eq=False, repr=False)
class Discovery(Report):
    """What `discover` found. It prints as a report, and can be saved.

    Attributes:
        table: A row for each candidate, best first, with `_low` and `_high` beside each figure.
        scores: Rows × candidates, positive where a row has the candidate, and so looks like its `class`.
        disagrees: Rows × candidates, true where that contradicts the row's label.
        held_out: The rows that the figures come from. The candidates were chosen on the other labelled ones.
        set_aside: As `table`, for the groups and directions that did not count, each with its `reason`.
        notes: What was assumed or left out.
        points: The held-out rows along the embeddings' main directions.
    """

    command = "discover"

    table: pd.DataFrame
    scores: np.ndarray
    disagrees: np.ndarray
    held_out: np.ndarray
    set_aside: pd.DataFrame
    examples: Examples
    notes: list[str]
    shown: Shown
    points: np.ndarray
    next_step: NextStep = IN_PYTHON

    @property
    def verdict(self) -> str:
        """The first candidate, anything that determines a class, and what neither means."""
        determining = self.table.query("determines == True")[:3].itertuples()
        sentences = [f"Candidate {one.candidate}, {one.name}, determines {self._classes(one)}." for one in determining]
        if self.set_aside.determines.any():
            sentences.append("The embeddings all but determine a class, so look at the main groups for the reason.")
        if self.table.empty:
            return " ".join(["Found no candidate.", *sentences, NO_ALL_CLEAR])
        first = self.table.iloc[0]
        count = f"Found {len(self.table)} candidate{'s' * (len(self.table) > 1)}."
        return " ".join([count, f"The first, {first['name']}, {self._spread(first)}", *sentences, CAUTION])

    def _classes(self, entry: Any) -> str:
        return f"{self.examples.name} = {listed(entry.classes, 3)}"

    def _spread(self, entry: pd.Series) -> str:
        inside = f"{entry.share_inside:.0%} of the rows where {self._classes(entry)}"
        doubt = "" if entry.incidental else " It may be the class's own signal."
        return f"marks {inside}, and {entry.share_outside:.1%} of the others.{doubt}"

    def describe(self, place: int) -> str:
        """Put one candidate into words."""
        entry = self.table.iloc[place]
        is_blurred = entry.kind == "direction" and not entry.two_clusters
        sentences = {
            f"It {self._spread(entry)}": True,
            "It determines the class.": entry.determines,
            f"Its availability is {entry.availability:.3g}.": entry.availability > 0,
            "No gap parts the rows with and without it, so it may blend several features.": is_blurred,
            f"It resembles {entry.resembles!r}.": entry.kind in EMBEDDED and pd.notna(entry.resembles),
            f"Much the same rows are marked by {listed(entry.also, 4)}.": entry.also,
            f"A model's guess at what it shows: {entry.guess}.": pd.notna(entry.guess),
        }
        return " ".join(filter(sentences.get, sentences))

    def guess_names(self, phrases: Sequence[str] | bool) -> None:
        """Fill in the table's `guess` for the first groups and directions, from the pictures of their own class."""
        pictures = self.shown.pictures
        places = []
        shown: list = []
        for place in np.flatnonzero(self.table.kind[:LISTED].isin(EMBEDDED)).tolist():
            having, lacking, *_ = self._ends(place).values()
            if len(having) and len(lacking):
                places.append(place)
                rows = np.resize(having, IN_GROUP), np.resize(lacking, IN_GROUP)
                shown += map(pictures.open, np.take(pictures.names, rows).flat)
        if places:
            self.table["guess"] = pd.Series(guesses(shown, len(places), phrases), places)

    def save(self, path: str | Path, overwrite: bool = False, *, texts: Any = None, images: Any = None) -> None:
        """Write the page (.html), the figures (.json) or each row's scores (.csv).

        Args:
            path: The file.
            overwrite: Whether to replace any file of that name. By default only an unedited report is replaced.
            texts: Each row's text, for the page to show, if `discover` was given neither texts nor images.
            images: Each row's image file, for the same.
        """
        shown = self.shown
        if texts is not None or images is not None:
            shown = Shown(len(self.scores), texts, images)
        Report.save(replace(self, shown=shown), path, overwrite)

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

    def blocks(self) -> Iterator[Block]:
        """Yield the verdict, the next step and the ranking, and then the examples behind them."""
        yield Heading(f"Candidate shortcuts for {self.examples.name}", 1)
        yield Verdict(self.verdict, "warning" if self.table.determines.any() else "neutral")
        yield self.next_step
        first = self.table[:LISTED]
        if len(first):
            points = first[["candidate", "availability", "predictivity"]].dropna()
            yield Plane(list(points.itertuples(index=False)), self._ranking(first))
            yield Paragraph(ORDER)
        if len(self.table) > LISTED:
            yield Folded(
                f"{len(self.table) - LISTED} more, which the JSON lists too", [self._ranking(self.table[LISTED:])]
            )
        for place, entry in first.iterrows():
            yield Folded(f"{entry.candidate}. {entry['name']}", self._details(place), opened=True)
        if self.points.size:
            yield Folded("The main groups", self._main_groups(), opened=True)
        yield Paragraph(
            f"{len(self.scores):,} rows were read. Figures come from {self.held_out.sum():,} held-out rows, and "
            f"brackets hold {CONFIDENCE:.0%} intervals."
        )
        yield Notes(self.notes)
        yield Terms(TERMS)

    def _ranking(self, table: pd.DataFrame) -> Grid:
        shares = table.select_dtypes(float).map("{:.0%}".format, na_action="ignore").astype(object).fillna("–")
        columns = {
            "#": table.candidate,
            "Candidate": table["name"] + table.guess.map(" (a guess: {})".format).mask(table.guess.isna(), ""),
            "Kind": table.kind.where(table.incidental, table.kind + "*"),
            "Class": table.classes.map(", ".join),
            "Inside": shares.share_inside,
            "Outside": shares.share_outside,
            "Rows": table.rows,
        }
        if table.accuracy_with.notna().any():
            columns["Model with"] = shares.accuracy_with
            columns["Model without"] = shares.accuracy_without
        return Grid(list(columns), list(zip(*columns.values(), strict=True)))

    def _details(self, place: int) -> Iterator[Block]:
        entry = self.table.iloc[place]
        yield Paragraph(self.describe(place))
        word = entry["name"][1:-1] if entry.kind == "word" else ""
        for title, rows in self._ends(place).items():
            yield Gallery(f"{title} ({len(rows):,})", (self.shown.example(row, word) for row in rows[:IN_GALLERY]))
        lines = [
            Line(SHARES[name], Interval(value, entry[f"{name}_low"], entry[f"{name}_high"]))
            for name, value in entry.dropna().filter(SHARES).items()
        ]
        yield Folded("Its figures", [Table("Figure", "From 0 to 1", lines, marks=(0.5,))])

    def _ends(self, place: int) -> dict[str, np.ndarray]:
        """Return the held-out rows with and without a candidate, in its classes and in the others, clearest first."""
        scores = self.scores[:, place]
        rows = np.random.default_rng(0).permutation(np.flatnonzero(self.held_out))
        rows = rows[np.argsort(-np.abs(scores[rows]), kind="stable")]
        has = scores[rows] > 0
        disagrees = self.disagrees[rows, place]
        classes = self._classes(self.table.iloc[place])
        return {
            f"With it, where {classes}": rows[has & ~disagrees],
            f"Without it, where {classes}": rows[~has & disagrees],
            "With it, in the other rows": rows[has & disagrees],
            "Without it, in the other rows": rows[~has & ~disagrees],
        }

    def _main_groups(self) -> Iterator[Block]:
        """Yield the plain clusters of the embeddings, with the one that is most nearly of one class first."""
        yield Paragraph(
            "These clusters ignore the labels, and are not findings. One that is nearly all of one class may be that "
            "class itself. If its examples share something that should not matter, that is a shortcut."
        )
        distances = clusters(self.points, MAIN_GROUPS).transform(self.points)
        order = np.argsort(distances.min(axis=1))
        rows = np.flatnonzero(self.held_out)[order]
        groups = distances[order].argmin(axis=1)
        mixes = pd.crosstab(groups, np.take(self.examples.class_names, self.examples.classes[rows]), normalize="index")
        for group, share in mixes.max(axis=1).sort_values(ascending=False).items():
            own = rows[groups == group]
            title = f"{len(own):,} held-out rows, of which {share:.0%} are {mixes.loc[group].idxmax()!r}"
            yield Gallery(title, map(self.shown.example, own[:IN_GROUP]))
