"""Does this model, or this data set, have a shortcut?"""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.audits.audit.attribute import Attribute
from shortcut.audits.audit.availability import measure
from shortcut.audits.audit.model import RANGES, Model
from shortcut.audits.audit.report import Audit
from shortcut.audits.audit.rows import Rows
from shortcut.audits.inputs.declarations import several
from shortcut.data.tables import plain_name

MAX_ATTRIBUTES = 50


def audit(
    table: pd.DataFrame | str | Path,
    label: str,
    attributes: str | Iterable[str],
    *,
    prediction: str | Sequence[str] | None = None,
    score: str | Sequence[str] | None = None,
    positive: Any = None,
    score_kind: str | None = None,
    split: str | None = None,
    train_value: Any = None,
    train_counts: pd.DataFrame | str | Path | None = None,
    cluster: str | None = None,
    embeddings: Any = None,
    sheet: str | None = None,
    test_value: Any = None,
    threshold: float | None = None,
    missing: Any = None,
    not_missing: Any = None,
    mapping: Any = None,
    bins: Any = None,
    decimal: str | None = None,
    encoding: str | None = None,
    images: str | None = None,
    text: str | None = None,
    backbone: str | Path | None = None,
    image_folder: str | Path | None = None,
    device: str | None = None,
) -> Audit:
    """Measure how well each attribute predicts the label, how available it is, and how much a model uses it.

    Args:
        table: A DataFrame, or a CSV, TSV, JSON Lines, Parquet or xlsx file, with a row for each example.
        label: The column of true classes.
        attributes: The suspect columns, each with two or more values.
        prediction: The column of predicted classes, or two, to compare a second model with a first.
        score: The column of logits or probabilities, for two classes; or one for each model.
        positive: The class that a high score stands for. By default it is the larger number, or the one predicted.
        score_kind: "logit", "probability", "percent", "log_probability" or "confidence". By default it is read
            from the scores' range.
        split: A column whose training rows give the training distribution, and whose test rows alone are judged.
            If a model is audited, a column that marks train and test rows is found by default.
        train_value: What marks the training rows, if not `train`.
        train_counts: In place of training rows, a table of the label, the attributes and `count`.
        cluster: A column of patients or scenes, whose rows are not independent.
        embeddings: An array, a DataFrame or a file. It is joined to the table on shared ids, or else by order.
        sheet: The workbook's sheet, if several have the columns.
        test_value: What marks the judged rows, if not `test`: one value or several.
        threshold: In place of `prediction`, the score from which the positive class is predicted.
        missing: Values that mean "none": some for every column, or a dict of them by column.
        not_missing: Likewise, values such as "NA" that are real. "" keeps blanks as a value.
        mapping: A dict from old values to new, or one for each of some columns. The label's applies to predictions.
        bins: For each attribute that is a number, how many bins of equal size, or a list of their edges.
        decimal: "." or ",", where a number such as 1,234 could be read in two ways.
        encoding: The encoding of the text files, if it is not found.
        images: In place of `embeddings`, the column of image files to embed.
        text: Likewise, the column of texts.
        backbone: The network that embeds them, as `sc.embed` takes it by name.
        image_folder: Where the images are, if not in or under the table's folder.
        device: Where that network runs.

    Returns:
        A dict with the fields of `shortcut audit --json`. It prints as tables, and `save(path)` writes it to a
        `.html`, `.json` or `.csv` file.

    Notes:
        A finding is the worst that the weight ratio, the accuracies, the scores or an intersection shows. So that
        chance seldom makes one, it needs 99.8% confidence, 10 rows or clusters in a group, and either a gap of 2
        percentage points or a weight ratio beyond 0.1. "over-reliant" needs the ratio's whole interval above 1.1.
        "no sign" needs the gap's interval within ±10 points, or the ratio's within ±0.5.

        The printed intervals are 95%. They are Wilson's for accuracies, DeLong's for AUROC, Fieller's for the ratio
        and a jackknife for availability. Predictivity reads a little high near chance, and its interval
        allows for that. Whether an attribute predicts the label at all is decided by Pearson's chi-square test.

        A score that is not a logit still gets a ratio if it is a monotone function of one. A tanh or odds is undone
        exactly, and any other function by an ordered probit on the ranks, which assumes Gaussian evidence. Wild or
        clipped scores are left out. The ratio is withheld if they make half the rows or 90% of a group, or if the
        score takes 10 values or fewer.

        The worst intersection is sought among groups of 10 rows or more: of every pair of attributes, of all of them
        together, and of larger sets while those number at most 60. Its upper limit allows for every group searched.

        Ragged rows, stray scores and unknown predictions count as missing if they are at most 1% of the rows, or up to
        three rows that are at most 5%. So do the rows of a third class, where there is a score. More than that stops
        the audit, unless they are predictions by a model that also predicts every class: those count as wrong.

    Example:
        A model that only looks at the place:

        >>> import pandas as pd
        >>> import shortcut as sc
        >>> bird = ["duck"] * 100 + ["crow"] * 100
        >>> place = ["pond"] * 80 + ["field"] * 100 + ["pond"] * 20
        >>> table = pd.DataFrame({"bird": bird, "place": place})
        >>> table["guess"] = table["place"].map({"pond": "duck", "field": "crow"})
        >>> found = sc.audit(table, "bird", ["place"], prediction="guess")["attributes"]["place"]
        >>> found["finding"], found["accuracy"], found["worst_group_accuracy"]
        ('uses', 0.8, 0.0)
    """
    given = dict(locals())
    if any(isinstance(column, pd.Series | np.ndarray) for column in (label, split, cluster, prediction, score)):
        raise ValueError("A column is given by its name in the table, not by its values")
    attributes = several(attributes)
    prediction = several(prediction)
    score = several(score)
    checks.whole("the number of attributes", len(attributes), 1, MAX_ATTRIBUTES)
    if len(set(map(plain_name, [label, *attributes]))) <= len(attributes):
        raise ValueError("The label and the attributes must be different columns")
    if prediction[2:] or score[2:]:
        raise ValueError("An audit takes one model, or compares two, and more were given")
    if not score and (score_kind or threshold is not None or (positive is not None and not prediction)):
        raise ValueError("--score-kind, --threshold and --positive mean nothing without --score")
    if split is not None and train_counts is not None and test_value is None:
        raise ValueError("Give the training distribution once: by --split or by --train-counts")
    checks.choice("score kind", score_kind or "logit", [*RANGES, "confidence"])
    if threshold is not None:
        checks.number("threshold", threshold)
        if prediction or score_kind == "confidence":
            raise ValueError("Give the predictions once: by --threshold, or by --prediction, which a confidence needs")

    rows = Rows(given | {"file": table, "attribute": attributes}, seeks_split=bool(prediction or score))
    try:
        rows.read()
        # Where two of one column come with one of the other, that one is the second model's.
        pairs = list(zip_longest(prediction[::-1], score[::-1])) or [(None, None)]
        models = [Model(rows, *pair) for pair in reversed(pairs)]
        rows.keep_complete()
        for model in models:
            model.interpret()
        available = {}
        if rows.has_content:
            available = measure(rows.matrix, rows.columns, rows.usable, rows.clusters, rows.notes)
        return Audit(rows, [[Attribute(model, name, available) for name in rows.attributes] for model in models])
    except ValueError as error:
        # What was left out on the way is often the cause.
        raise ValueError("\n".join([str(error), *rows.cautions[:3]])) from None
