"""What was discovered, for a terminal, as JSON or CSV, or as a page that shows each candidate's two ends."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from shortcut.audits.audit import layout
from shortcut.audits.audit.layout import Line, Table
from shortcut.audits.audit.report import check_destination, paragraph
from shortcut.audits.report.pages import render
from shortcut.data import cells, files
from shortcut.measures import CONFIDENCE
from shortcut.writing import write_atomically

if TYPE_CHECKING:
    from shortcut.audits.discovery.discover import Discovery

AT_EACH_END, CLASSES_SHOWN, CANDIDATES_SHOWN = 6, 3, 8
THUMBNAIL, EXCERPT = 144, 400  # pixels, characters
CAUTION = (
    "The method cannot know which feature is the right one. A candidate is easy to read and predicts the label, "
    "and so may be just what you want a model to use. Look at its two ends before you call it a shortcut."
)
NO_ALL_CLEAR = (
    "This is no all-clear. A shortcut is missed if it never disagrees with the label in these rows, if it is no "
    "easier to read than the real evidence, or if the embeddings hold nothing else."
)
TERMS = {
    "Candidate": "A score along one direction of the embeddings, cut into two sides. One side stands for a class.",
    "Disagreeing row": "A row whose side contradicts its label.",
    "Availability": "Half the distance between the two sides within a class, in the embeddings' units. "
    "Models learn the more available features first.",
    "Predictivity": "How often the side agrees with the label, with the classes weighted equally. Chance is 0.5.",
    "Other evidence": "On the disagreeing rows, how well the rest of the embedding still tells the label, as an "
    "AUROC. At 0.5 nothing remains, and those rows are merely hard or mislabelled.",
    "Your model": "Its accuracy on each kind of row. A gap shows that it fails where the candidate does. Where the "
    "sides overlap, the disagreeing rows include the hard ones, so any model shows some gap.",
    "Resemblance": "The correlation, within a class, between the score and a column of your table.",
}


@dataclass(frozen=True)
class Shown:
    """What a page can show of each row, where the rows came from, and what to run next."""

    texts: pd.Series | None = None
    images: pd.Series | None = None
    folder: Path = Path()
    source: str = ""
    next_step: tuple[str, str] | None = None


class Example(NamedTuple):
    """A row at one end of a candidate: where it is, its words, and its picture as a data address."""

    place: str
    text: str
    picture: str


def summary(found: Discovery) -> str:
    """The rows behind a report."""
    return (
        f"{len(found.scores):,} rows read, with embeddings of width {found.examples.matrix.width:,}. The label is "
        f"{found.examples.name!r}. Figures come from {found.held_out.sum():,} held-out rows, and brackets hold "
        f"{CONFIDENCE:.0%} intervals."
    )


def verdict(found: Discovery) -> str:
    """How many candidates there are, and what that does not mean."""
    if count := len(found.table):
        return f"Found {count} candidate{'s' if count > 1 else ''}. {CAUTION}"
    reason = (
        f" The most available direction does not count: {found.set_aside['reason'][0]}." if len(found.set_aside) else ""
    )
    return f"Found no candidate.{reason} {NO_ALL_CLEAR}"


def sentence(entry: pd.Series, label: str) -> str:
    """A candidate in words."""
    shape = (
        "forms two clusters" if entry["two_clusters"] else "has sides that overlap, so it may blend several features"
    )
    like = "" if pd.isna(entry["resembles"]) else f" It most resembles the column {entry['resembles']!r}."
    rows = f"disagrees with the label on {entry['disagreeing']:,} rows"
    return f"It points to {label} = {entry['class']}, {rows}, and {shape}.{like}"


def tables(entry: pd.Series) -> Iterator[Table]:
    """The figures of one candidate."""

    def line(title: str, name: str, marked: bool = False) -> Line:
        return Line(title, (), entry[name], (entry[f"{name}_low"], entry[f"{name}_high"]), marked)

    reach = float(f"{1.2 * entry['availability_high']:.2g}")
    yield Table("In the embeddings", "Distance", [line("Availability", "availability")], span=(0, reach))
    lines = [line("Predictivity", "predictivity"), line("Other evidence where it disagrees", "other_evidence")]
    if not pd.isna(entry["resemblance"]):
        lines.append(line(f"Resemblance to {entry['resembles']}", "resemblance"))
    yield Table("In the rows", "From 0 to 1", lines, marks=(0.5,))
    worse = entry["accuracy_disagreeing_high"] < entry["accuracy_agreeing_low"]
    lines = [line("Where it agrees", "accuracy_agreeing"), line("Where it disagrees", "accuracy_disagreeing", worse)]
    if lines := [one for one in lines if not pd.isna(one.value)]:
        yield Table("Your model", "Accuracy", lines)


def as_text(found: Discovery) -> str:
    """The report for a terminal."""
    parts = [paragraph(text) for text in (summary(found), *found.notes, "", verdict(found))]
    for _, entry in found.table.iterrows():
        parts += ["", paragraph(f"Candidate {entry['candidate']}. {sentence(entry, found.examples.name)}")]
        parts += layout.as_text(tables(entry))
    return "\n".join(parts)


def as_json(found: Discovery) -> str:
    """The figures, and each candidate's disagreeing rows, counted from 0."""
    entries, set_aside = (json.loads(table.to_json(orient="records")) for table in (found.table, found.set_aside))
    for entry, rows in zip(entries, found.disagrees.T, strict=True):
        entry["disagreeing_rows"] = np.flatnonzero(rows).tolist()
    counts = {"rows": len(found.scores), "held_out_rows": int(found.held_out.sum()), "confidence": CONFIDENCE}
    words = {"label": found.examples.name, "verdict": verdict(found), "notes": found.notes}
    return json.dumps(counts | words | {"candidates": entries, "set_aside": set_aside}, indent=1)


def save(found: Discovery, path: Path, shown: Shown) -> None:
    """Write the page, JSON or CSV, as the name's ending says."""
    check_destination(path)
    if path.suffix.lower() == ".csv":
        columns: dict[str, Any] = {"row": np.arange(len(found.scores)), "held_out": found.held_out}
        for number, (scores, disagrees) in enumerate(zip(found.scores.T, found.disagrees.T, strict=True), 1):
            columns |= {f"score_{number}": scores, f"disagrees_{number}": disagrees}
        write_atomically(path, cells.as_csv(pd.DataFrame(columns)))
    else:
        write_atomically(path, (as_json(found) if path.suffix.lower() == ".json" else _page(found, shown)).encode())


def _page(found: Discovery, shown: Shown) -> str:
    sections = [
        {
            "number": entry["candidate"],
            "sentence": sentence(entry, found.examples.name),
            "tables": list(tables(entry)),
            "ends": list(_ends(found, place, shown)) if place < CANDIDATES_SHOWN else [],
        }
        for place, (_, entry) in enumerate(found.table.iterrows())
    ]
    words = {"summary": f"{shown.source} {summary(found)}".strip(), "verdict": verdict(found), "notes": found.notes}
    return render(
        "discovery.html.jinja",
        label=found.examples.name,
        sections=sections,
        shown=shown,
        terms=TERMS,
        next_step=shown.next_step,
        **words,
    )


def _ends(found: Discovery, place: int, shown: Shown) -> Iterator[tuple[str, list[tuple[str, list[Example]]]]]:
    """For a few classes, the held-out rows with the lowest scores and those with the highest."""
    label, scores, target = found.examples.label, found.scores[:, place], found.table["class"].iat[place]
    misled = np.bincount(label.codes[found.disagrees[:, place]], minlength=label.codes.max() + 1)
    ranked = sorted(range(len(misled)), key=lambda k: (label.names[k] != target, -misled[k]))
    for k in sorted(ranked[:CLASSES_SHOWN]):
        rows = np.flatnonzero(found.held_out & (label.codes == k))
        rows = rows[np.argsort(scores[rows], kind="stable")]
        count = min(AT_EACH_END, len(rows) // 2)
        like = f"like {found.examples.name} = {target}"
        ends = {f"Least {like}": rows[:count], f"Most {like}": rows[::-1][:count]}
        yield label.names[k], [(title, [_example(row, shown) for row in end]) for title, end in ends.items()]


def _example(row: int, shown: Shown) -> Example:
    text, picture, place = "", "", f"row {row}"
    if shown.texts is not None:
        text = " ".join(str(shown.texts.iat[row]).split())
        if len(text) > EXCERPT:  # a planted phrase or a signature is often at the very end
            text = f"{text[: EXCERPT // 2]} … {text[-EXCERPT // 2 :]}"
    if shown.images is not None:
        name = files.relative_name(shown.folder, shown.images.iat[row])
        place = Path(name).name
        try:
            picture = _thumbnail(shown.folder, name)
        except ValueError as error:  # the figures stand without it
            text = f"{error}. {text}".strip()
    return Example(place, text, picture)


def _thumbnail(folder: Path, name: str) -> str:
    from PIL import ImageOps

    image, content = ImageOps.exif_transpose(files.open_image(folder, name)), io.BytesIO()
    ImageOps.pad(image, (THUMBNAIL, THUMBNAIL), color="white").save(content, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
