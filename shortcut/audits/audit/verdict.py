"""One finding for each attribute: the worst that any of the evidence shows, in plain words."""

from shortcut.audits.audit.attribute import Findings

# A ratio is 0 or 1 if it is within this of it: with many rows, any flaw in a score's shape is beyond chance.
RATIO_MARGIN = 0.1
# The widest intervals that can still clear a model.
WIDEST_RATIO, WIDEST_SHARE = 1.0, 0.2
ALARMS = ("over-reliant", "more available", "uses", "uneven")  # worst first

Verdict = tuple[str, str]


def verdict(found: Findings) -> Verdict:
    """A word or two for programs, and the sentence."""
    if found.in_accuracy is None and found.in_scores is None:
        return _of_data(found)
    finding, sentence = _over_reliant(found) or _uses(found) or _uneven(found) or _obstacle(found) or _no_sign(found)
    if found.fault and finding not in ALARMS:
        return found.fault[0], f"{found.fault[1]} As it stands, nothing can be said of {found.name!r}."
    return finding, f"{found.fault[1]} {sentence}" if found.fault else sentence


def _too_few(found: Findings, question: str) -> Verdict:
    cause = f": {found.empty}" if found.empty else ""
    return "too few rows", f"There are too few rows to tell whether {question}{cause}."


def _of_data(found: Findings) -> Verdict:
    name, (value, low, high, _) = repr(found.name), found.figures["predictivity"]
    own, label = found.figures["availability"], found.figures["label_availability"]
    accuracy = f"a balanced accuracy of {value:.0%}, where chance is {found.chance:.0%}"
    if not found.predicts or value < found.chance + 0.01:
        if high - low > WIDEST_SHARE:
            return _too_few(found, f"{name} predicts the label")
        return "not predictive", f"There is no clear sign that {name} predicts the label ({accuracy}).{_gaps(found)}"
    start, both = f"{name} alone predicts the label ({accuracy})", f"({own.mean:.3g} against {label.mean:.3g})"
    if own.low > label.high:
        return "more available", f"{start} and is more available than the label {both}, so a model is likely to use it."
    if own.high < label.low:
        return "predictive", f"{start}, but is less available than the label {both}."
    return "predictive", f"{start}, so a model could use it."


def _gaps(found: Findings) -> str:
    return f" That says nothing of the {found.lacking:.0%} of rows that lack it." if found.lacking >= 0.05 else ""


def _worst(found: Findings) -> str:
    group, accuracy = found.details["worst_group"], found.figures["worst_group_accuracy"]
    if group is None:
        return ""
    name = f"{found.label} = {group['label']} with {found.name} = {group['value']}"
    return f" Its worst group, {name}, has an accuracy of {accuracy.mean:.0%}."


def _weight(found: Findings) -> str:
    return f"weight is {found.figures['weight_ratio'].mean:z.2f} times the Bayes-optimal one"


def _over_reliant(found: Findings) -> Verdict | None:
    if found.strict_ratio.low > 1 + RATIO_MARGIN:
        return "over-reliant", f"The model is over-reliant on {found.name!r}: its {_weight(found)}.{_worst(found)}"
    return None


def _uses(found: Findings) -> Verdict | None:
    (value, low, high, _), accuracy, scores = found.strict_ratio, found.in_accuracy, found.in_scores
    weighted = (low > 0 and value > RATIO_MARGIN) or (high < 0 and value < -RATIO_MARGIN)
    if accuracy and accuracy.clear:
        gap = found.figures["accuracy_gap"].mean
        change = f"is {100 * gap:.0f} points lower on incongruent rows"
        evidence = f"within a class, accuracy {change if gap > 0 else f'moves with it by {-100 * gap:.0f} points'}"
    elif scores and scores.clear:
        evidence = "within a class, its scores shift with it"
    elif weighted:
        evidence = "its score gives it a weight"
    else:
        return None
    sentence = f"The model uses {found.name!r}: {evidence}.{_worst(found)}"
    if weighted and value < 0:
        sentence += f" Its {_weight(found)}, against the direction in training."
    elif weighted and found.figures["weight_ratio"].low > 1 + RATIO_MARGIN:
        sentence += f" Its {_weight(found)}, and may be over-reliance."
    elif found.strict_ratio.known:
        sentence += f" Its {_weight(found)}, which does not make it safe."
    return "uses", sentence


def _uneven(found: Findings) -> Verdict | None:
    name = repr(found.name)
    if found.in_accuracy and found.in_accuracy.uneven:
        gap = f"with a gap of {100 * found.in_accuracy.widest:.0f} points between two of its values"
        return "uneven", f"Within a class, the model's accuracy depends on {name}, {gap}.{_worst(found)}"
    if found.in_scores and found.in_scores.uneven:
        return "uneven", f"Within a class, the model's scores depend on {name}.{_worst(found)}"
    if cell := found.together:
        others = " and ".join(repr(other) for other in cell.values if other != found.name)
        group = ", ".join(f"{column} = {value}" for column, value in [(found.label, cell.label), *cell.values.items()])
        if found.in_accuracy is None:
            return "uneven", f"The model's scores depend on {name} together with {others}, and are worst for {group}."
        return (
            "uneven",
            f"The model's accuracy depends on {name} together with {others}: for {group}, it is {cell.mean:.0%}.",
        )
    if found.absence_matters:
        advice = "To audit them as a group, give their value to --not-missing."
        return "uneven", f"Within a class, the model behaves differently on the rows that lack {name}. {advice}"
    return None


def _obstacle(found: Findings) -> Verdict | None:
    if found.obstacle:
        return "cannot tell", f"These rows cannot tell whether the model uses {found.name!r}: {found.obstacle}."
    return None


def _no_sign(found: Findings) -> Verdict:
    question, ratio = f"the model uses {found.name!r}", found.figures["weight_ratio"]
    if found.in_accuracy and found.in_accuracy.doubtful:
        finding, sentence = _too_few(found, question)
        return finding, f"{sentence} A group that is too small for a finding stands out.{_worst(found)}"
    gaps = [contrast.gap for contrast in (found.in_accuracy, found.in_scores) if contrast]
    if gaps[0].high - gaps[0].low <= WIDEST_SHARE and not (found.empty and len(found.details["groups"]) == 4):
        what = "accuracy is" if found.in_accuracy else "scores are"
        evidence = f"within a class, its {what} much the same whatever the value"
        evidence += f", and its {_weight(found)}" if ratio.known else ""
    elif ratio.high - ratio.low <= WIDEST_RATIO and all(gap.low <= 0 <= gap.high for gap in gaps):
        evidence = f"its {_weight(found)}"
    else:
        return _too_few(found, question)
    return "no sign", f"There is no clear sign that {question}: {evidence}.{_worst(found)}{_gaps(found)}"
