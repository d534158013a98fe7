"""Every figure about one attribute."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shortcut.audits.audit import left_out
from shortcut.audits.audit.intersections import Cell
from shortcut.audits.audit.rows import Model, Rows
from shortcut.audits.audit.weight import Withheld, weight_ratio
from shortcut.audits.inputs.categories import listed
from shortcut.audits.statistics import groups
from shortcut.audits.statistics.groups import Distribution, Groups
from shortcut.audits.statistics.intervals import LEAST_ROWS, STRICT, Means
from shortcut.measures import Interval

FIGURES = (
    *("predictivity", "judged_predictivity", "accuracy", "group_mean_accuracy", "train_weighted_accuracy"),
    *("worst_group_accuracy", "congruent_accuracy", "incongruent_accuracy", "accuracy_gap", "auroc", "weight_ratio"),
    *("availability", "label_availability"),
)
RATES = ("false_positive_rate", "false_negative_rate")
LEAST_GAP = 0.02
UNANSWERED = "its output is missing more often in some groups than in others. If those are training rows, give --split"
BOTH_WAYS = (
    "the score runs with the label for one value and against it for another, as the probability of the true class "
    "would; if it is that, give --prediction"
)
NO_TRAINING = "the training distribution is unknown; give --split or --train-counts"


@dataclass
class Contrast:
    """Congruent against incongruent rows, among the classes with enough of both."""

    gap: Interval
    clear: bool  # beyond chance, and large enough to matter
    uneven: bool  # some two groups of one class differ, in whatever direction
    doubtful: bool  # the same, counting the groups that are too small for a finding
    widest: float  # the largest such difference


@dataclass
class Findings:
    """`figures` and `details` are reported; the rest is what the verdict weighs.

    `fault` is a finding and a sentence on the model as a whole, and `obstacle` why no number of such rows could tell.
    """

    name: str
    label: str
    figures: dict[str, Interval] = field(default_factory=lambda: dict.fromkeys(FIGURES + RATES, Interval()))
    details: dict[str, Any] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    predicts: bool = False
    chance: float = 0.5
    strict_ratio: Interval = field(default_factory=Interval)
    in_accuracy: Contrast | None = None
    in_scores: Contrast | None = None
    together: Cell | None = None
    absence_matters: bool = False
    empty: str = ""
    obstacle: str = ""
    fault: tuple[str, str] | None = None
    lacking: float = 0  # the share of the rows


def groups_of(rows: Rows, name: str, chosen: np.ndarray) -> Groups:
    """The groups of some rows, all of which have the attribute."""
    label, attribute = rows.label, rows.attributes[name]
    clusters = None if rows.clusters is None else rows.clusters[chosen]
    return Groups(label.codes[chosen], attribute.codes[chosen], (len(label.keys), len(attribute.keys)), clusters)


def _pairing(rows: Rows, name: str, known: dict[str, Distribution | None], means: Means) -> tuple[np.ndarray, str]:
    """Which groups are congruent, and what says so. A balanced test set alone does not."""
    for source, distribution in known.items():
        if distribution and distribution.predicts and means.rows[distribution.pairing.ravel()].any():
            return distribution.pairing, source
    classes, values = rows.label.keys, rows.attributes[name].keys
    if classes == values:
        return np.eye(len(classes), dtype=bool), "equal names"
    table = np.where(means.rows > 0, means.mean, np.nan).reshape(len(classes), len(values))
    lift = np.nan_to_num(table - (np.nansum(table, axis=1) / np.maximum(np.isfinite(table).sum(axis=1), 1))[:, None])
    return np.arange(len(classes))[:, None] == lift.argmax(axis=0), "the model's own errors"


def _contrast(means: Means, pairing: np.ndarray, source: str) -> Contrast:
    weights = groups.gap_weights(means, pairing, LEAST_ROWS)
    strict = means.difference(weights, STRICT)
    # Among many pairings, the one that the errors suggest shows a gap by chance. With two, it only sets the sign.
    fair = source != "the model's own errors" or np.count_nonzero(means.rows) <= 4
    clear = fair and (strict.low > 0 or strict.high < 0) and abs(strict.mean) >= LEAST_GAP
    table = np.ma.masked_array(means.mean, means.units < LEAST_ROWS).reshape(pairing.shape)
    widest = float(table.ptp(axis=1).filled(0).max())
    uneven, doubtful = (groups.is_uneven(means, pairing.shape, LEAST_GAP / 2, least) for least in (LEAST_ROWS, 1))
    return Contrast(means.difference(weights), bool(clear), uneven, doubtful, widest)


def examine(rows: Rows, model: Model, name: str, label: str, counts: np.ndarray | None, order: np.ndarray) -> Findings:
    """All but availability. `order` lists the judged rows, by rising score if there is one."""
    found, attribute = Findings(name, label), rows.attributes[name]
    found.lacking = rows.missing.get(name, 0) / len(rows.usable)
    order = order[attribute.codes[order] >= 0]
    judged, training = groups_of(rows, name, order), None if counts is None else Distribution(counts)
    if rows.train.any():
        training = Distribution.of(groups_of(rows, name, rows.usable & rows.train & (attribute.codes >= 0)))
    here = Distribution.of(judged)
    reference = training or here
    if np.sum(reference.units > 0) < 2:
        raise ValueError(f"The {'training ' if training else ''}rows that have {name!r} hold one class only, or none")
    found.figures["predictivity"], found.predicts = reference.predictivity(), reference.predicts
    found.chance = 1 / np.sum(reference.units > 0)
    if training:
        found.figures["judged_predictivity"] = here.predictivity()
    cells: list[dict[str, Any]] = [{"label": y, "value": a} for y in rows.label.names for a in attribute.names]
    for group, cell in enumerate(cells):
        cell["rows"] = int(judged.counts.flat[group])
        cell["train_rows"] = int(training.counts.flat[group]) if training else None
        cell |= {"congruent": None, "accuracy": Interval()}
    found.details = {"groups": cells} | dict.fromkeys(
        ["worst_group", "congruent_by", "auroc_by_value", "rates_by_value"]
    )
    if training:
        _note_empty(found, training, "training row")
    if len(order):
        found.empty = _note_empty(found, here, "judged row" if training else "row")
    if model.predicted is None and model.scores is None:
        return found
    if np.sum(here.units > 0) < 2:
        raise ValueError(f"The judged rows that have {name!r} hold one class only, or none")
    found.absence_matters = left_out.absence_matters(rows, model, name)
    if left_out.answers_are_uneven(rows, name):
        found.obstacle = UNANSWERED
    _note_unseen(found, attribute.names, here, training)
    right = None if model.predicted is None else model.predicted[order] == judged.label
    correct, ranked = None if right is None else judged.means(right), None
    if model.scores is not None:
        ranked = judged.means(groups.standing(model.scores[order], judged.label == model.positive))
        _scores(found, model, attribute.names, model.scores[order], judged, training)
    means = correct or ranked
    assert means is not None
    pairing, source = _pairing(rows, name, {"training": training, "the judged rows": here}, means)
    found.in_accuracy, found.in_scores = (_contrast(m, pairing, source) if m else None for m in (correct, ranked))
    if found.in_scores and model.scores is not None:  # scores may be noisier for one value, and no higher or lower
        ordered = judged.means(groups.placements(model.scores[order], judged.label == model.positive))
        found.in_scores.uneven |= groups.is_uneven(ordered, pairing.shape, LEAST_GAP)
    if correct and right is not None:
        _accuracies(found, correct, pairing, training)
        # Pooled, since the mix of groups in these rows is left to chance too.
        sides = pairing.ravel()[judged.codes].astype(int)
        by_side = Means(right, sides, 2, judged.clusters)
        found.figures["accuracy"] = Means(right, 0 * sides, 1, judged.clusters).group(0)
        found.figures |= {"incongruent_accuracy": by_side.group(0), "congruent_accuracy": by_side.group(1)}
        found.details["congruent_by"] = source
        if len(rows.label.keys) == 2:
            _rates(found, ~right, judged, attribute.names, model.positive)
    return found


def _note_empty(found: Findings, distribution: Distribution, row: str) -> str:
    empty = np.flatnonzero(distribution.counts == 0)
    if not len(empty):
        return ""
    first, more = found.details["groups"][empty[0]], f" ({len(empty):,} groups are empty)" if len(empty) > 1 else ""
    cause = f"no {row} has {found.label!r} = {first['label']!r} with {found.name!r} = {first['value']!r}{more}"
    found.notes.append(f"Empty group: {cause}.")
    return cause


def _note_unseen(found: Findings, names: list[str], here: Distribution, training: Distribution | None) -> None:
    """Say so where it is the judged rows' design, and not their number, that leaves nothing to compare."""
    held = np.flatnonzero(here.counts.any(axis=0))
    new = [names[value] for value in held if training and not training.counts[:, value].any()]
    if len(held) == 1:
        never = ", which training never saw" if new else ""
        found.obstacle = f"the judged rows hold one value of it, {names[held[0]]!r}{never}"
    elif np.count_nonzero(here.counts, axis=1).max() == 1 and here.units.max() >= LEAST_ROWS:
        found.obstacle = "each class has one value of it in the judged rows, so label and attribute never part"
    if new:
        found.notes.append(f"The judged rows hold values that training never saw: {listed(new)}.")


def _rates(found: Findings, wrong: np.ndarray, judged: Groups, names: list[str], positive: int) -> None:
    by_class, by_group = Means(wrong, judged.label, 2, judged.clusters), judged.means(wrong)
    labels = dict(zip(RATES, (1 - positive, positive), strict=True))
    found.figures |= {rate: by_class.group(label) for rate, label in labels.items()}
    found.details["rates_by_value"] = [
        {"value": value} | {rate: by_group.group(label * len(names) + code) for rate, label in labels.items()}
        for code, value in enumerate(names)
    ]


def _below_chance(figure: str, value: float) -> tuple[str, str]:
    advice = "Check whether the classes are swapped in the predictions."
    return "below chance", f"Warning: {figure}, {value:.2f}, is far below chance. {advice}"


def fault(rows: Rows, model: Model) -> tuple[str, str] | None:
    """What is wrong with a model as a whole: that it hardly varies, or is far below chance."""
    judged = rows.judged
    if judged.sum() < LEAST_ROWS:
        return None
    if model.predicted is None:
        constant = model.scores is not None and model.scores[judged].min() == model.scores[judged].max()
        return ("constant", "The model gives every row the same score.") if constant else None
    predicted, label, classes = model.predicted[judged], rows.label.codes[judged], len(rows.label.keys)
    usual = int(np.bincount(predicted + 1).argmax()) - 1
    shares = Means(predicted == usual, label, classes)
    if usual >= 0 and shares.mean[shares.rows > 0].min() >= 0.99:
        how = "always" if shares.mean[shares.rows > 0].min() == 1 else "almost always"
        return "constant", f"The model {how} predicts {rows.label.names[usual]}: mend it, or its threshold."
    right = Means(predicted == label, label, classes, None if rows.clusters is None else rows.clusters[judged])
    if right.share(1.0 * (right.rows > 0), STRICT).high < 1 / classes:
        return _below_chance("accuracy", float(np.mean(predicted == label)))
    return None


def _accuracies(found: Findings, correct: Means, pairing: np.ndarray, training: Distribution | None) -> None:
    cells, congruent = found.details["groups"], pairing.ravel()
    for group, cell in enumerate(cells):
        cell |= {"congruent": bool(congruent[group]), "accuracy": correct.group(group)}
    worst, found.figures["worst_group_accuracy"] = groups.worst_group(correct)
    found.details["worst_group"] = {part: cells[worst][part] for part in ("label", "value", "rows")}
    found.figures |= {
        "group_mean_accuracy": correct.share(1.0 * (correct.rows > 0)),
        "accuracy_gap": correct.difference(groups.gap_weights(correct, pairing)),
    }
    if found.empty:
        found.notes.append("The worst group and the mean of groups are among those that have rows.")
    if training is None:
        found.withheld["train_weighted_accuracy"] = NO_TRAINING
    elif training.counts.ravel()[correct.rows == 0].any():
        found.withheld["train_weighted_accuracy"] = "a group of the training set is empty in the judged rows"
    else:
        extra = training.variance_of_mean(correct.mean.reshape(pairing.shape))
        found.figures["train_weighted_accuracy"] = weighted = correct.share(training.counts.ravel(), extra=extra)
        if weighted.high < found.chance / 2:
            found.fault = _below_chance("the train-weighted accuracy", weighted.mean)


def _scores(
    found: Findings, model: Model, names: list[str], scores: np.ndarray, judged: Groups, training: Distribution | None
) -> None:
    def area(chosen: Any) -> Interval:
        clusters = None if judged.clusters is None else judged.clusters[chosen]
        return groups.auroc(scores[chosen], judged.label[chosen] == model.positive, clusters)

    found.figures["auroc"] = area(slice(None))
    found.details["auroc_by_value"] = [
        {"value": value, "rows": int(judged.counts[:, code].sum()), "auroc": area(np.flatnonzero(judged.value == code))}
        for code, value in enumerate(names)
    ]
    areas = [entry["auroc"] for entry in found.details["auroc_by_value"]]
    if found.figures["auroc"].high < 0.5 and not any(one.mean > 0.5 for one in areas):
        found.notes.append("The score runs against the label. Check --positive.")
    try:
        if training is None or model.doubt:
            raise Withheld(model.doubt or NO_TRAINING)
        if any(one.high < 0.45 for one in areas) and any(one.low > 0.55 for one in areas):
            raise Withheld(BOTH_WAYS)
        ratio, values = weight_ratio(scores, judged, training, found.notes)
    except Withheld as reason:
        found.withheld["weight_ratio"] = str(reason)
        return
    found.figures["weight_ratio"], found.strict_ratio = ratio.estimate(), ratio.estimate(STRICT)
    if rest := [value for code, value in enumerate(names) if code not in values]:
        found.notes.append(f"The weight ratio leaves out {listed(rest)}, for too few rows of one class.")
