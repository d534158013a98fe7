"""What might a model be using in place of the label's real evidence, if nobody has named it?"""

from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.audits.discovery.coordinates import coordinates
from shortcut.audits.discovery.examples import Examples, as_column
from shortcut.audits.discovery.half import Half, fitted_half
from shortcut.audits.discovery.report import Discovery
from shortcut.audits.discovery.resemblance import coded, resemblance
from shortcut.audits.discovery.search import search
from shortcut.audits.inputs.table import Table
from shortcut.data.splits import read_splits

FIGURES = ("availability", "predictivity", "other_evidence", "accuracy_agreeing", "accuracy_disagreeing", "resemblance")
COLUMNS = ["class", "resembles", "disagreeing", "two_clusters"]
COLUMNS += [figure + end for figure in FIGURES for end in ("", "_low", "_high")]


def discover(
    embeddings: Any,
    labels: Any,
    *,
    prediction: Any = None,
    metadata: Any = None,
    cluster: Any = None,
    seed: int = 0,
) -> Discovery:
    """Rank the features that a model is likely to prefer, using class labels alone.

    A candidate is easy to read from the embeddings, predicts the label, and leaves other evidence for the label
    where it is wrong. It may be the very feature that you want used: only its examples can say.

    Args:
        embeddings: A row for each example, as an array, a DataFrame, or the path of a `.npy` file or of a table.
        labels: Each row's class, of two or more.
        prediction: Each row's predicted class, to see how your model does where a candidate misleads. If a column of
            `metadata` marks training and test rows, your model is judged on the test rows alone.
        metadata: A DataFrame or a dict of columns with the same rows, to see which one a candidate resembles.
        cluster: Each row's patient, scene or other unit that several rows share.
        seed: Chooses the rows that are held out.

    Returns:
        A report, with the candidates in its `table` and each row's scores in its `scores`.

    Example:
        >>> import numpy as np
        >>> import shortcut as sc
        >>> rng = np.random.default_rng(0)
        >>> labels = rng.integers(2, size=1000)
        >>> site = np.where(rng.random(1000) < 0.9, labels, 1 - labels)
        >>> embeddings = np.column_stack([2 * labels, 8 * site]) + rng.normal(size=(1000, 2))
        >>> found = sc.discover(embeddings, labels, metadata={"site": site})
        >>> found.table["resembles"].tolist()
        ['site']
    """
    checks.whole("seed", seed, 0, 2**32)
    indexed = metadata if isinstance(metadata, pd.DataFrame) else labels  # only pandas objects bring ids of their own
    table = Table(pd.DataFrame(indexed), []) if hasattr(indexed, "iloc") else None
    examples = Examples(embeddings, labels, cluster, table=table)
    correct = None
    if prediction is not None:
        others = pd.DataFrame(metadata)
        split = others.get(Table(others, []).split_column())
        correct = judged(examples, as_column(prediction, "prediction", len(examples.classes)), split)
    return discover_in(examples, True, seed, correct, metadata)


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
    correct: np.ndarray | None = None,
    metadata: Any = None,
) -> Discovery:
    """Search the usable ones of the marked rows, and score every row. `correct` is what `judged` returns."""
    classes = examples.classes
    rows = rows & (classes >= 0)
    fitted = fitted_half(examples, rows, seed)
    held = rows & ~fitted
    columns = coded(pd.DataFrame(metadata), held, examples.notes)
    z, unit = coordinates(examples.matrix, classes, fitted)
    z[~examples.matrix.usable] = np.nan
    directions = search(*(Half(z[half], classes[half], examples.clusters[half]) for half in (fitted, held)))
    count = sum(not direction.flaw for direction in directions)
    scores = np.empty((len(z), count))
    disagrees = np.empty((len(z), count), bool)
    if correct is None:
        correct = np.full(len(z), np.nan)
    entries = []
    for place, direction in enumerate(directions):
        score = unit * (z @ direction.weights.astype(z.dtype) - direction.cut)
        disagree = (classes >= 0) & ((score > 0) != direction.upper[classes])
        if place < count:
            scores[:, place] = score
            disagrees[:, place] = disagree
        accuracy = direction.held.means(correct[held], direction.disagree)
        resembles, ratio = resemblance(direction, columns)
        figures = [unit * direction.availability, direction.predictivity, direction.other_evidence]
        figures += [accuracy.group(0), accuracy.group(1), ratio]
        facts = [examples.class_names[direction.target], resembles, disagree[rows].sum(), direction.two_clusters]
        entries.append([*facts, *(value for figure in figures for value in figure[:3])])
    table = pd.DataFrame(entries, columns=COLUMNS)
    set_aside = table.assign(reason=[direction.flaw for direction in directions])[count:].reset_index(drop=True)
    table.insert(0, "candidate", table.index + 1)
    return Discovery(table[:count], scores, disagrees, held, set_aside, examples, examples.notes)
