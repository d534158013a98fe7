"""What might a model be using in place of the label's real evidence, if nobody has named it?"""

from collections import deque
from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.audits.discovery.columns import from_columns
from shortcut.audits.discovery.coordinates import coordinates
from shortcut.audits.discovery.examples import Examples
from shortcut.audits.discovery.figures import COLUMNS, figures
from shortcut.audits.discovery.half import Half, fitted_half
from shortcut.audits.discovery.ranking import ranked
from shortcut.audits.discovery.report import Discovery
from shortcut.audits.discovery.search import from_embeddings
from shortcut.audits.discovery.shown import Shown
from shortcut.audits.discovery.words import from_words
from shortcut.audits.inputs.matrix import by_position
from shortcut.audits.inputs.table import Table
from shortcut.data.splits import read_splits
from shortcut.progress import Progress

MAX_COLUMNS = 200
LATEST: deque[Discovery] = deque(maxlen=1)  # the search whose candidates `sc.repair` means, unless it is given one


def discover(
    embeddings: Any,
    labels: Any,
    *,
    metadata: Any = None,
    images: Any = None,
    texts: Any = None,
    prediction: Any = None,
    cluster: Any = None,
    names: Sequence[str] | bool = False,
    seed: int = 0,
) -> Discovery:
    """List what a model could latch on to: columns, properties of files, words, groups and directions.

    A candidate predicts the label on rows that it was not chosen on. It may be the very feature that you want used:
    only its examples can say.

    Args:
        embeddings: A row for each example, as an array, a DataFrame, or the path of a `.npy` file or of a table. With
            None, only `metadata`, `images` and `texts` are searched.
        labels: Each row's class, of two or more.
        metadata: A DataFrame or a dict of other columns with the same rows.
        images: Each row's image file, to measure and to show.
        texts: Each row's text, to search for words and to show.
        prediction: Each row's predicted class, to see how your model does with and without each candidate. If a
            column of `metadata` marks training and test rows, your model is judged on the test rows alone.
        cluster: Each row's patient, scene or other unit that several rows share.
        names: True, or your own phrases to choose from, to have SigLIP guess what each group of `images` shows.
        seed: Chooses the rows that are held out.

    Returns:
        A report, with the candidates in its `table`, best first, and each row's scores in its `scores`.

    Example:
        >>> import numpy as np
        >>> import shortcut as sc
        >>> labels = np.arange(200) % 2
        >>> texts = ["Seen on a plane" if row % 6 == 1 else "Seen on a train" for row in range(200)]
        >>> found = sc.discover(None, labels, texts=texts)
        >>> found.table[["kind", "name", "class"]].to_numpy().tolist()
        [['word', '“plane”', '1']]
    """
    checks.whole("seed", seed, 0, 2**32)
    indexed = metadata if isinstance(metadata, pd.DataFrame) else labels  # only pandas objects bring ids of their own
    table = Table(pd.DataFrame(indexed), []) if hasattr(indexed, "iloc") else None
    examples = Examples(embeddings, labels, cluster, table=table)
    others = by_position(metadata)
    correct = None
    split = others.get("split")
    if prediction is not None:
        split = others.get(Table(others, []).split_column())
        correct = judged(examples, examples.column(prediction, "prediction"), split)
    # A whole table may be passed, with the columns that have another role.
    roles = [getattr(column, "name", None) for column in (labels, prediction, cluster, split, images, texts)]
    others = others.drop(columns=roles, errors="ignore")
    if others.size:
        examples.column(others.index, "metadata")
    found = discover_in(examples, True, seed, Shown(len(examples.classes), texts, images), correct, others, names)
    LATEST.append(found)
    return found


def judged(examples: Examples, prediction: pd.Series, split: pd.Series | None, test: str | None = None) -> np.ndarray:
    """Return whether a model is right on each row, or NaN on a row that the `split` says it may have fitted."""
    rows = examples.classes >= 0
    if split is not None:
        parts = examples.declared.recoded(split)[0]
        rows = examples.unseen(read_splits(parts, examples.notes, {"test": test}, needs_training=False))
        examples.notes.append(f"Your model is judged on the test rows of {split.name!r} alone.")
    return examples.correct(prediction, rows)


def discover_in(
    examples: Examples,
    rows: np.ndarray | bool,
    seed: int,
    shown: Shown | None = None,
    correct: np.ndarray | None = None,
    metadata: Any = None,
    names: Any = False,
) -> Discovery:
    """Search the usable ones of the marked rows, and score every row. `correct` is what `judged` returns."""
    classes = examples.classes
    shown = shown or Shown(len(classes))
    columns = pd.DataFrame(metadata)
    if names and not (shown.pictures and examples.matrix):
        raise ValueError("Naming candidates needs both images and embeddings")
    if columns.shape[1] > MAX_COLUMNS:
        examples.notes.append(f"Only the first {MAX_COLUMNS} of {columns.shape[1]:,} other columns were searched.")
    if not examples.matrix:
        if shown.properties.size:
            examples.join_copies(shown.fingerprints())
        elif columns.empty:
            raise ValueError("There is nothing to search. Give embeddings, other columns, readable images or texts.")
    files = shown.properties

    rows = rows & (classes >= 0)
    with closing(Progress(3, f"Searching {rows.sum():,} rows")) as progress:
        fitted = fitted_half(examples, rows, seed)
        z, scale = coordinates(examples.matrix, classes, fitted)
        fit, held = (Half(examples, half, z) for half in (fitted, rows & ~fitted))
        whole = Half(examples, rows, z[:, :0])
        progress.advance(1)
        embedded = from_embeddings(z, fit, held) if examples.matrix else []
        words = [] if shown.texts is None else from_words(shown.texts, whole)
        named = chain(
            from_columns(columns.iloc[:, :MAX_COLUMNS], "column", fit), words, from_columns(files, "file", fit)
        )
        kept = ranked(chain(named, embedded), fit, held, whole)
        progress.advance(1)

        scores = np.empty((len(classes), len(kept)))
        disagrees = np.empty(scores.shape, bool)
        entries = []
        for place, candidate in enumerate(kept + [one for one in embedded if one.flaw]):
            marked = candidate.scores > 0
            disagree = (classes >= 0) & (marked != candidate.upper[classes])
            if not candidate.flaw:
                scores[:, place] = candidate.scores * np.float64(1 if candidate.source else scale)
                disagrees[:, place] = disagree
            facts = {
                "name": candidate.name or f"{candidate.kind} {place + 1}",
                "class": examples.class_names[candidate.target],
                "classes": np.compress(candidate.upper, examples.class_names).tolist(),
                "rows": marked[rows].sum(),
                "disagreeing": disagree[rows].sum(),
            }
            entries.append(figures(candidate, kept, fit, held, scale, correct) | facts)

    table = pd.DataFrame(entries, columns=COLUMNS)
    set_aside = table[len(kept) :].reset_index(drop=True)
    table = table[: len(kept)].drop(columns="reason")
    table.insert(0, "candidate", table.index + 1)
    found = Discovery(table, scores, disagrees, held.rows, set_aside, examples, examples.notes, shown, held.z)
    if names:
        found.guess_names(names)
    return found
