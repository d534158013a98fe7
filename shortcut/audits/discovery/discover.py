"""What might a model be using in place of the label's real evidence, if nobody has named it?"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.audits.discovery import candidates
from shortcut.audits.discovery.candidates import Candidate, centred
from shortcut.audits.discovery.examples import MAX_CLASSES, Examples, as_column, read_examples
from shortcut.audits.statistics.intervals import critical, wilson
from shortcut.data import cells
from shortcut.measures import Interval

FIGURES = (
    *("availability", "predictivity", "other_evidence"),
    *("accuracy_agreeing", "accuracy_disagreeing", "resemblance"),
)
COLUMNS = (
    *("candidate", "class", "resembles", "disagreeing", "two_clusters"),
    *(name + part for name in FIGURES for part in ("", "_low", "_high")),
)
MAX_METADATA, BINS = 200, 8
LEAST_RESEMBLANCE = 0.1  # for the lower end of its interval


@dataclass(frozen=True, eq=False, repr=False)
class Discovery:
    """What `discover` found. It prints as a report, and can be saved.

    Attributes:
        table: a row for each candidate, best first, with `_low` and `_high` beside each figure.
        scores: rows × candidates, positive where a row looks like the candidate's `class`.
        disagrees: rows × candidates, true where that contradicts the row's label.
        held_out: the rows that the figures come from. The candidates were fitted on the other labelled ones.
        set_aside: as `table`, for the directions that did not count, each with its `reason`.
    """

    table: pd.DataFrame
    scores: np.ndarray
    disagrees: np.ndarray
    held_out: np.ndarray
    set_aside: pd.DataFrame
    examples: Examples
    notes: list[str]

    def __repr__(self) -> str:
        from shortcut.audits.discovery.report import as_text

        return as_text(self)

    def save(self, path: str | os.PathLike[str], *, texts: Any = None, images: Any = None) -> None:
        """Write the page (.html), the figures (.json) or each row's scores (.csv).

        Args:
            path: the file.
            texts: each row's text, for the page to show at a candidate's two ends.
            images: each row's image file, for the same.
        """
        from shortcut.audits.discovery.report import Shown, save

        rows = len(self.scores)
        words = None if texts is None else as_column(texts, "text", rows)
        paths = None if images is None else as_column(images, "image", rows).map(str).map(os.path.abspath)
        save(self, Path(path).expanduser(), Shown(words, paths, Path(Path.cwd().anchor)))


def discover(embeddings: Any, labels: Any, *, prediction: Any = None, metadata: Any = None, seed: int = 0) -> Discovery:
    """Rank the features that a model is likely to prefer, using class labels alone.

    A candidate is easy to read from the embeddings, predicts the label, and leaves other evidence for the label
    where it is wrong. It may be the very feature that you want used: only its examples can say.

    Args:
        embeddings: a row for each example, as an array, a DataFrame, `.npy` or a table's file.
        labels: each row's class, of two or more.
        prediction: each row's predicted class, to see how your model does where a candidate misleads.
        metadata: a DataFrame or dict of columns with the same rows, to see which one a candidate resembles.
        seed: chooses the rows that are held out.
    """
    checks.whole("seed", seed, 0, 2**32)
    examples = read_examples(embeddings, labels)
    return discover_in(examples, examples.label.codes >= 0, prediction, metadata, seed)


def discover_in(examples: Examples, rows: np.ndarray, prediction: Any, metadata: Any, seed: int) -> Discovery:
    """Search the marked rows alone, and score every row."""
    label, notes = examples.label, list(examples.notes)
    correct = None if prediction is None else examples.correct(prediction, rows, notes)
    classes = np.where(rows, label.codes, -1)
    columns = {} if metadata is None else _coded(metadata, len(rows), notes)
    fitted = candidates.halves(classes, examples.matrix.width, seed)
    held = ~fitted & (classes >= 0)
    z, unit = candidates.coordinates(examples.matrix, classes, fitted)
    z[~examples.finite] = np.nan
    entries: list[dict[str, Any]] = []
    scores, disagrees = [], []
    for candidate in candidates.search(z, classes, fitted):
        score = unit * candidate.scores(z)
        disagree = (label.codes >= 0) & ((score > 0) != candidate.upper[label.codes])
        figures = _figures(candidate, unit, correct, held, disagree)
        resembles, figures["resemblance"] = _resemblance(score, classes, held, columns)
        entry: dict[str, Any] = {
            "class": label.names[candidate.target],
            "resembles": resembles,
            "reason": candidate.flaw,
        }
        entry |= {"disagreeing": int(np.sum(disagree & rows)), "two_clusters": candidate.two_clusters}
        for name, figure in figures.items():
            entry |= {name: figure.mean, f"{name}_low": figure.low, f"{name}_high": figure.high}
        entries.append({"candidate": len(entries) + 1} | entry)
        if not candidate.flaw:
            scores.append(score)
            disagrees.append(disagree)
    table, count = pd.DataFrame(entries, columns=[*COLUMNS, "reason"]), len(scores)
    return Discovery(
        table.iloc[:count].drop(columns="reason"),
        np.array(scores, float).reshape(count, len(z)).T,
        np.array(disagrees, bool).reshape(count, len(z)).T,
        held,
        table.iloc[count:].drop(columns="candidate").reset_index(drop=True),
        examples,
        notes,
    )


def _figures(
    candidate: Candidate, unit: float, correct: np.ndarray | None, held: np.ndarray, disagree: np.ndarray
) -> dict[str, Interval]:
    mean, low, high, _ = candidate.availability
    figures = {
        "availability": Interval(unit * mean, unit * low, unit * high),
        "predictivity": candidate.predictivity,
        "other_evidence": candidate.other_evidence,
    }
    for name, rows in (("accuracy_agreeing", held & ~disagree), ("accuracy_disagreeing", held & disagree)):
        known = np.empty(0) if correct is None else correct[rows & ~np.isnan(correct)]
        figures[name] = wilson(known.mean(), len(known), critical(np.inf)) if len(known) else Interval()
    return figures


def _coded(metadata: Any, rows: int, notes: list[str]) -> dict[str, np.ndarray]:
    """Each column as a few codes, of which 0 is a missing value. Numbers are binned, and names or ids left out."""
    table, coded = pd.DataFrame(metadata), {}
    if len(table) != rows:
        raise ValueError(f"The metadata has {len(table):,} rows and the embeddings have {rows:,}")
    if table.shape[1] > MAX_METADATA:
        notes.append(f"Only the first {MAX_METADATA} of {table.shape[1]:,} other columns were compared.")
    for name, column in table.iloc[:, :MAX_METADATA].items():
        try:
            if column.nunique() <= 2 * MAX_CLASSES and len((found := cells.categories(column)).keys) <= MAX_CLASSES:
                coded[str(name)] = found.codes + 1
            else:
                ranks = pd.Series(cells.numbers(column)).rank(pct=True)
                coded[str(name)] = np.ceil(BINS * ranks.fillna(0).to_numpy()).astype(int)
        except (ValueError, TypeError):
            continue
    return coded


def _resemblance(
    scores: np.ndarray, classes: np.ndarray, held: np.ndarray, columns: dict[str, np.ndarray]
) -> tuple[str | None, Interval]:
    """The column that best explains the scores within a class, if any does, and that correlation ratio."""
    scores, classes = scores[held], classes[held]
    count = classes.max() + 1
    before, found = np.sum(centred(scores, classes) ** 2) / (len(scores) - count), {}
    for name, codes in columns.items():
        groups = codes[held] * count + classes
        if before and (freedom := len(scores) - len(np.unique(groups))) > len(scores) / 2:
            share = 1 - np.sum(centred(scores, groups) ** 2) / freedom / before
            centre, half = np.arctanh(np.sqrt(np.clip(share, 0, 1 - 1e-12))), critical(np.inf) / np.sqrt(freedom)
            # Many values explain a little by chance, and many columns give many chances.
            chance = 4 * np.sqrt(2 * (len(scores) - count - freedom)) / freedom
            if share > chance and np.tanh(centre - half) > LEAST_RESEMBLANCE:
                found[name] = Interval(*np.tanh([centre, centre - half, centre + half]))
    return max(found.items(), key=lambda item: item[1].mean, default=(None, Interval()))
