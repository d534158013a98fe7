"""Does this model, or this data set, have a shortcut?"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.audits.audit import comparison, guidance, intersections, scores
from shortcut.audits.audit.attribute import Findings, examine, fault
from shortcut.audits.audit.availability import Term, measure
from shortcut.audits.audit.counts import read_counts
from shortcut.audits.audit.report import Report
from shortcut.audits.audit.rows import Model, Reader, Rows, explained
from shortcut.audits.audit.verdict import verdict
from shortcut.audits.inputs import categories as inputs
from shortcut.audits.inputs.declarations import Declared, several
from shortcut.audits.inputs.matrices import Matrix, as_matrix
from shortcut.audits.statistics import groups
from shortcut.data.tables import plain_name
from shortcut.measures import CONFIDENCE, Interval

ASSUMPTIONS = (
    "The weight ratio is 0 for a model that ignores the attribute, and 1 for one that weights it as Bayes' rule would "
    "in training. It assumes that the attribute and the model's other evidence are independent given the label, and "
    "add in the score. Where they are related, as a proxy is to what it stands for, the attribute gets the credit.",
    "Even a ratio of 1 fails where the attribute shifts: that weight is optimal only while the attribute predicts "
    "the label as it did in training.",
)
MANY_CLUSTERS = 30
NEEDS = {
    "positive": ("score", "prediction"),
    "score_kind": ("score",),
    "threshold": ("score",),
    "train_value": ("split",),
    "test_value": ("split",),
}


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
) -> Report:
    """Measure how well each attribute predicts the label, how available it is, and how much a model uses it.

    The report is a dict with the fields of `shortcut audit --json`. It prints as a table, and can be saved.

    Args:
        table: a DataFrame, or a CSV, TSV, JSON Lines, Parquet or xlsx file.
        label: the column of true classes.
        attributes: the suspect columns, each with two or more values.
        prediction: the column of predicted classes, or two, to compare a second model with a first.
        score: the column of logits or probabilities, for two classes; or one for each model.
        positive: the class that a high score stands for; by default the larger number, or the one predicted.
        score_kind: "logit", "probability", "percent", "log_probability" or "confidence"; by default, what they show.
        split: a column whose `train` rows give the training distribution. The model is judged on the others.
        train_value: what marks those rows, if not `train`.
        train_counts: in place of `split`, a table of the label, the attributes and `count`.
        cluster: a column of patients or scenes, whose rows are not independent.
        embeddings: a row for each row of the table: an array, a DataFrame, `.npy` or a table's file.
        sheet: the workbook's sheet, if several have the columns.
        test_value: what marks the judged rows, if not all the others; one value or several.
        threshold: in place of `prediction`, the score from which the positive class is predicted.
        missing: values that mean "none": some for every column, or a dict of them by column.
        not_missing: likewise, values such as "NA" that are real. "" keeps blanks as a value.
        mapping: a dict from old values to new, or one for each of some columns. The label's applies to predictions.
        bins: for each attribute that is a number, how many bins of equal size, or a list of their edges.
        decimal: "." or ",", where a number such as 1,234 could be read in two ways.
        encoding: that of the text files, if it is not found.
    """
    given = dict(locals())
    names, models = several(attributes), _models(prediction, score)
    roles = {role: given[role] for role in ("label", "split", "cluster") if given[role] is not None or role == "label"}
    columns = [*roles.values(), *several(prediction), *several(score), *names]
    _check(given, columns, names)
    columns = list(dict.fromkeys(columns))
    declared = Declared.of(given, columns, names)
    reader = Reader(inputs.columns_of(table, columns, sheet, encoding=encoding), declared, given)
    with explained(reader.cautions):
        rows = reader.read(roles, names, models)
        del reader
        counts = {} if train_counts is None else read_counts(train_counts, label, names, rows, declared, encoding)
        results = [_examine(rows, model, str(label), counts) for model in models or [Model()]]
    if embeddings is not None:
        matrix = as_matrix(embeddings, columns, encoding, np.where(rows.usable, rows.label.codes, -1))
        _add_availability([findings for findings, _ in results], rows, matrix)
    _note_clusters(rows)
    *first, last = (
        {"attributes": {one.name: _entry(one) for one in found}, "intersection": worst} for found, worst in results
    )
    compared = None
    if first:
        compared = {
            "models": [model.name for model in models],
            "first": first[0],
            "attributes": comparison.compare(rows, *models),
        }
    fields = {
        "rows": len(rows.usable),
        "train_rows": np.sum(rows.usable & rows.train),
        "judged_rows": rows.judged.sum(),
        "missing_rows": rows.incomplete,
        "missing": rows.missing,
        "label": str(label),
        "columns": {role: list(map(str, several(given[role]))) for role in ("prediction", "score", "split", "cluster")},
        "classes": rows.label.names,
        "positive": rows.label.names[models[-1].positive] if models and len(rows.label.keys) == 2 else None,
        "clusters": None if rows.clusters is None else np.count_nonzero(np.bincount(rows.clusters[rows.usable])),
        "confidence": CONFIDENCE,
        **last,
        "comparison": compared,
        "notes": list(dict.fromkeys(rows.cautions + declared.unmatched() + rows.notes)),
        "assumptions": [] if score is None else list(ASSUMPTIONS),
    }
    report = Report(_plain(fields))
    sources = {"table": table, "training counts": train_counts, "embeddings": embeddings}
    report.files = {what: Path(path).name for what, path in sources.items() if isinstance(path, str | Path)}
    report.next_step = guidance.next_step(report, given, declared)
    return report


def _models(prediction: Any, score: Any) -> list[Model]:
    """One model or two. Where two of one column come with one of the other, that one is the second model's."""
    if any(isinstance(given, pd.Series | np.ndarray) for given in (prediction, score)):
        raise ValueError("A column is given by its name, not by its values")
    predictions, scored = several(prediction), several(score)
    count = max(len(predictions), len(scored))
    if count > 2:
        raise ValueError(f"An audit takes one model, or compares two, and {count} were given")
    padded = ([None] * (count - len(columns)) + columns for columns in (predictions, scored))
    return [Model(*pair) for pair in zip(*padded, strict=True)]


def _check(given: Mapping[str, Any], columns: list[Any], attributes: list[Any]) -> None:
    for name in columns:
        if not isinstance(name, str | int) or name == "":
            what = "a blank" if isinstance(name, str) else type(name)
            raise ValueError(f"A column is given by its name, not as {what}")
    if not 1 <= len(attributes) <= inputs.MAX_ATTRIBUTES:
        raise ValueError(f"An audit takes from 1 to {inputs.MAX_ATTRIBUTES} attributes, not {len(attributes):,}")
    distinct = [str(name) for name in (given["label"], *attributes)]
    if len(set(map(plain_name, distinct))) < len(distinct):
        raise ValueError(f"The label and the attributes must be different columns, not {inputs.listed(distinct)}")
    for option, needed in NEEDS.items():
        if given[option] is not None and all(given[role] is None for role in needed):
            raise ValueError(f"--{option.replace('_', '-')} means nothing without --{' or --'.join(needed)}")
    if given["split"] is not None and given["train_counts"] is not None and given["test_value"] is None:
        raise ValueError("Give the training distribution once: by --split or by --train-counts")
    if given["score_kind"] is not None:
        checks.choice("score kind", given["score_kind"], scores.KINDS)
    if given["threshold"] is not None:
        checks.number("threshold", given["threshold"])
        if given["score_kind"] == "confidence":
            raise ValueError("A confidence names no class, so it has no threshold. Give --prediction in its place.")
        if given["prediction"] is not None:
            raise ValueError("Give the predictions once: by --prediction or by --threshold")


def _examine(rows: Rows, model: Model, label: str, counts: Mapping[str, np.ndarray]) -> tuple[list[Findings], Any]:
    """One model's findings for each attribute, and its worst intersection of them."""
    order, worst, uneven = np.flatnonzero(rows.judged), None, dict[str, intersections.Cell]()
    if model.scores is not None:
        order = order[np.argsort(model.scores[order])]
    findings = [examine(rows, model, name, label, counts.get(name), order) for name in rows.attributes]
    if len(findings) > 1 and model.predicted is not None:
        worst, uneven = intersections.search(rows, order, model.predicted[order] == rows.label.codes[order])
    elif len(findings) > 1 and model.scores is not None:
        standing = groups.standing(model.scores[order], rows.label.codes[order] == model.positive)
        uneven = intersections.search(rows, order, standing).uneven
    flaw = fault(rows, model)
    for found in findings:
        found.fault, found.together = flaw or found.fault, uneven.get(found.name)
    return findings, worst


def _add_availability(by_model: list[list[Findings]], rows: Rows, matrix: Matrix) -> None:
    if matrix.shape[0] != len(rows.usable):
        raise ValueError(
            f"The embeddings have {matrix.shape[0]:,} rows and the table has {len(rows.usable):,}. They need the same "
            "length and order, with training rows and rows with missing values included."
        )
    columns = [rows.label, *rows.attributes.values()]
    chosen = rows.usable & np.all([column.codes >= 0 for column in columns], axis=0)
    terms = [Term(column.codes, len(column.keys)) for column in columns]
    (label, *estimates), incomplete = measure(matrix, terms, chosen, rows.clusters)
    if incomplete:
        rows.notes.append(f"Rows left out of availability for missing or infinite embeddings: {incomplete:,}.")
    if matrix.ignored:
        rows.notes.append(
            f"Embeddings were matched to rows by order, without the columns {inputs.listed(matrix.ignored)}."
        )
    if matrix.copies:
        rows.notes.append(
            f"Columns of the embeddings that copy the label were set aside: {inputs.listed(matrix.copies)}."
        )
    for findings in by_model:
        for found, own in zip(findings, estimates, strict=True):
            for name, estimate in (("availability", own), ("label_availability", label)):
                if isinstance(estimate, str):
                    found.withheld[name] = estimate
                else:
                    found.figures[name] = estimate


def _note_clusters(rows: Rows) -> None:
    if rows.clusters is None:
        return
    train, judged = (
        np.flatnonzero(np.bincount(rows.clusters[rows.usable & part])) for part in (rows.train, ~rows.train)
    )
    if 0 < len(judged) < MANY_CLUSTERS:
        rows.notes.append(f"The intervals are rough, since the clusters number only {len(judged)}.")
    if shared := len(np.intersect1d(train, judged, assume_unique=True)):
        rows.notes.append(f"Clusters with both training and judged rows, which may flatter the model: {shared:,}.")


def _entry(found: Findings) -> dict[str, Any]:
    finding, sentence = verdict(found)
    words = {"finding": finding, "verdict": sentence}
    return words | found.figures | found.details | {"withheld": found.withheld, "notes": found.notes}


def _plain(value: Any) -> Any:
    """As JSON has it: an estimate becomes a number or null, with `<name>_interval` beside it."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not isinstance(value, dict):
        return value.item() if isinstance(value, np.generic) else value
    result: dict[str, Any] = {}
    for name, item in value.items():
        if isinstance(item, Interval):
            # Twelve digits, so that the order of the rows leaves no trace in the rounding.
            number, *limits = (float(f"{part:.12g}") for part in item[:3])
            result[name], result[f"{name}_interval"] = (number, limits) if item.known else (None, None)
        else:
            result[name] = _plain(item)
    return result
