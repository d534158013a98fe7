"""One finding for each attribute: the worst that any of the evidence shows, in plain words."""

from typing import NamedTuple

import numpy as np

from shortcut.audits.audit.attribute import BY_ERRORS, Attribute
from shortcut.audits.statistics.groups import gap_weights
from shortcut.audits.statistics.intervals import ENOUGH_ROWS, LEAST_ROWS, STRICT

ALARMS = ("over-reliant", "more available", "uses", "uneven")  # worst first
CLEARED = ("no sign", "not predictive")
LEAST_GAP = 0.02
NEAR_CHANCE = 0.05
# A ratio is 0 or 1 if it is within this of it: with many rows, any flaw in a score's shape is beyond chance.
RATIO_MARGIN = 0.1
# Half the widest intervals that can still clear a model.
WIDEST_RATIO = 0.5
WIDEST_SHARE = 0.1
SEPARATE = f"Collect rows where it and the label differ: about {ENOUGH_ROWS} of each class at each of its values."
MEND = "Mend the model's predictions, or their threshold, and audit them again."


class Verdict(NamedTuple):
    """A word or two for programs, the sentences for people, and what must be done before any command can help."""

    finding: str
    sentence: str
    advice: str = ""


def judge(attributes: list[Attribute]) -> list[tuple[Attribute, Verdict]]:
    """Weigh one model's figures for each attribute. The worst finding comes first, and of equals the largest."""
    fault = _fault(attributes)
    return sorted(((found, _weigh(found, fault)) for found in attributes), key=_rank)


def small_groups(found: Attribute) -> str:
    """Name the groups that are empty or too small for a finding, if there are any, and say how many rows would do."""
    units = found.judged.sizes.units
    if units.min() >= LEAST_ROWS:
        return ""
    return (
        f" Groups with under {LEAST_ROWS} judged rows or clusters: {sum(units < LEAST_ROWS):,} of {len(units):,}, "
        f"such as {found.names[units.argmin()]}, which has {units.min():.0f}. About {ENOUGH_ROWS} would do."
    )


def _rank(judged: tuple[Attribute, Verdict]) -> tuple:
    found, (finding, _, _) = judged
    gap = found["accuracy_gap"]
    size = abs(gap.mean) if gap.known else found["predictivity"].mean
    return finding in CLEARED, (*ALARMS, finding).index(finding), -size


def _weigh(found: Attribute, fault: Verdict | None) -> Verdict:
    verdict = (_uses(found) or _uneven(found)) if found.means else _of_data(found)
    if fault and verdict:
        return Verdict(verdict.finding, f"{fault.sentence} {verdict.sentence}", fault.advice)
    if fault:
        return fault._replace(sentence=f"{fault.sentence} As it stands, nothing can be said of {found.name!r}.")
    if verdict and verdict.finding != "too few rows" and _cannot_be_balanced(found):
        return verdict._replace(advice=f"In the rows that a repair would fit, it is tied to the label. {SEPARATE}")
    return verdict or _cannot_tell(found) or _no_sign(found)


def _fault(attributes: list[Attribute]) -> Verdict | None:
    """Say whether a model's output hardly varies, or is no better than chance in a way that no attribute explains."""
    first = attributes[0]
    model = first.model
    chosen = first.judged.chosen
    if not model.measures or chosen.sum() < LEAST_ROWS:
        return None
    if all(np.fmax.reduce([area.high for area in found.areas], initial=np.nan) < 0.5 for found in attributes):
        first["notes"].append("The score runs against the label at every value. Check --positive.")
    if model.right is None:
        low, high = np.quantile(model.logits[chosen], [0.005, 0.995], method="nearest")
        return Verdict("constant", "The model gives almost every row the same score.", MEND) if low == high else None
    recall = first.judged.by_class(model.right[chosen]).mean
    second, best = sorted(recall)[-2:]
    if best >= 0.99 and second <= 0.01:
        only = model.rows.label.names[recall.argmax()]
        return Verdict("constant", f"The model always predicts {only}, or almost always.", MEND)
    fault = None
    for found in attributes:
        _, low, high, _ = found["group_mean_accuracy"]
        if _is_below_chance(found):
            fault = Verdict(
                "below chance",
                "The model's accuracy is far below chance, even with each attribute held fixed. Either its "
                "predictions name the wrong classes, or it relies on something else that is reversed in these rows.",
                "Check how the predictions name the classes. If that is right, audit other attributes.",
            )
        elif found.judged.is_confounded() or _shifted_measure(found):
            return None  # this attribute may explain the errors
        elif not fault and max(low, high - NEAR_CHANCE) <= found.link.chance:
            fault = Verdict(
                "cannot tell",
                "The model is no better than chance on these rows.",
                "Check that the predictions are in the right rows. If they are, audit other attributes.",
            )
    return fault


def _is_below_chance(found: Attribute) -> bool:
    """Judge on groups in which a model that follows the attribute is at chance or better, however they have shifted.

    Those are the groups mixed as in training, or else those of the values that have rows of every class.
    """
    if found.training and found["train_weighted_accuracy"].known:
        weights = found.training.shares
    else:
        weights = np.resize(found.judged.counts.all(axis=0), found.judged.shape)
    return found.means["accuracy"].share(weights.ravel(), STRICT).high < found.judged_link.chance


def _shifted_measure(found: Attribute) -> str | None:
    """Name the first measure on which congruent and incongruent rows differ, beyond chance and enough to matter."""
    # Among many pairings, the one that the errors suggest shows a gap by chance. With two, it only sets the sign.
    if found.congruent_by == BY_ERRORS and np.count_nonzero(found.judged.counts) > 4:
        return None
    for name, means in found.means.items():
        gap = means.difference(gap_weights(means, found.congruent, LEAST_ROWS), STRICT)
        if abs(gap.mean) >= LEAST_GAP and gap.low * gap.high > 0:
            return name
    return None


def _cannot_be_balanced(found: Attribute) -> bool:
    fitted = found.rows.groups(found.codes, len(found.value_names), found.rows.fitted)
    return (fitted if fitted.chosen.any() else found.training or found.judged).is_confounded()


def _too_few(found: Attribute, question: str) -> Verdict:
    return Verdict(
        "too few rows",
        f"There are too few rows to tell whether {question}.{small_groups(found)}",
        f"Collect more rows: about {ENOUGH_ROWS} independent ones of each class at each of its values.",
    )


def _of_data(found: Attribute) -> Verdict:
    value, _, high, _ = found["predictivity"]
    chance = found.link.chance
    accuracy = f"a balanced accuracy of {value:.0%}, where chance is {chance:.0%}"
    if not found.link.is_clear or value < chance + 0.01:
        question = f"{found.name!r} predicts the label"
        if high > chance + WIDEST_SHARE:
            return _too_few(found, question)
        return Verdict("not predictive", f"There is no clear sign that {question} ({accuracy}).")
    own = found["availability"]
    label = found["label_availability"]
    start = f"{found.name!r} alone predicts the label ({accuracy})"
    both = f"available than the label ({own.mean:.3g} against {label.mean:.3g})"
    if own.low > label.high:
        return Verdict("more available", f"{start} and is more {both}, so a model is likely to use it.")
    end = f"but is less {both}" if own.high < label.low else "so a model could use it"
    return Verdict("predictive", f"{start}, {end}.", "See whether your model uses it: give --prediction.")


def _worst(found: Attribute) -> str:
    if not found.worst:
        return ""
    figure = "an accuracy of {:.0%} [{:.0%}, {:.0%}]".format(*found["worst_group_accuracy"])
    return f" Its worst group, {found.worst}, has {figure}.{small_groups(found)}"


def _weight(found: Attribute, remark: str = "") -> str:
    ratio = found.strict_ratio
    return f" Its weight is {ratio.mean:z.2f} times the Bayes-optimal one{remark}." if ratio.known else ""


def _uses(found: Attribute) -> Verdict | None:
    ratio, low, high, _ = found.strict_ratio
    if low > 1 + RATIO_MARGIN:
        return Verdict("over-reliant", f"The model is over-reliant on {found.name!r}.{_weight(found)}{_worst(found)}")
    measure = _shifted_measure(found)
    if measure == "accuracy":
        gap = found["accuracy_gap"].mean
        way = "lower" if gap > 0 else "higher"
        evidence = f"accuracy is {100 * abs(gap):.0f} points {way} on incongruent rows"
    elif measure or (abs(ratio) > RATIO_MARGIN and low * high > 0):
        evidence = "its scores shift with it"
    else:
        return None
    weight = _weight(found, ", which does not make it safe")
    return Verdict("uses", f"The model uses {found.name!r}: within a class, {evidence}.{_worst(found)}{weight}")


def _uneven(found: Attribute) -> Verdict | None:
    start = f"Within a class, how well the model does depends on {found.name!r}"
    if any(found.judged.is_uneven(means, LEAST_GAP / 2) for means in found.means.values()):
        return Verdict("uneven", f"{start}.{_worst(found)}")
    if others := found.model.together_with.get(found.name):
        return Verdict("uneven", f"{start} together with {' and '.join(map(repr, others))}.")
    # A blank may be a value, as "elsewhere" is.
    if -1 in found.codes:
        groups = found.rows.groups(found.codes < 0, 2, found.rows.answered)
        for measure in found.model.measures.values():
            if groups.is_uneven(groups.compared(measure[groups.chosen]), LEAST_GAP):
                advice = "To audit the rows that lack it as a group, give their value to --not-missing."
                return Verdict("uneven", f"{start} being missing.", advice)
    return None


def _cannot_tell(found: Attribute) -> Verdict | None:
    """Say so where it is the judged rows' design, and not their number, that leaves nothing to compare."""
    rows = found.rows
    held = found.judged.counts.any(axis=0)
    asked = rows.groups(found.codes, len(found.value_names), rows.asked)
    advice = SEPARATE
    if held.sum() == 1:
        cause = f"they hold one value of it, {found.value_names[held.argmax()]!r}"
    elif found.judged.is_confounded():
        cause = "it is tied to the label in them"
        if found["accuracy"].high < found.link.chance:
            cause += ". The model is below chance, as one that uses it would be if its link to the label has reversed"
    elif asked.is_uneven(asked.means(rows.answered[asked.chosen]), LEAST_GAP):
        cause = "its output is missing more often in some groups than in others"
        advice = "Give the model's output for every row. If those that lack it are training rows, give --split."
    else:
        return None
    return Verdict("cannot tell", f"These rows cannot tell whether the model uses {found.name!r}: {cause}.", advice)


def _no_sign(found: Attribute) -> Verdict:
    question = f"the model uses {found.name!r}"
    gaps = [means.difference(gap_weights(means, found.congruent)) for means in found.means.values()]
    no_weight = found["weight_ratio"].half <= WIDEST_RATIO and all(gap.low <= 0 <= gap.high for gap in gaps)
    if small_groups(found) or not (gaps[0].half <= WIDEST_SHARE or no_weight):
        return _too_few(found, question)
    evidence = "within a class, it does much the same whatever the value"
    return Verdict("no sign", f"There is no clear sign that {question}: {evidence}.{_weight(found)}{_worst(found)}")
