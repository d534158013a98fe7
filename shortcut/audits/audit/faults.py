"""What is wrong with a model as a whole, so that nothing can be said of any attribute until it is mended."""

import numpy as np

from shortcut.audits.audit.attribute import Attribute
from shortcut.audits.audit.verdict import Verdict, shifted_measure
from shortcut.audits.statistics.intervals import LEAST_ROWS, STRICT

NEAR_CHANCE = 0.05
MEND = "Mend the model's predictions, or their threshold, and audit them again."
BELOW_CHANCE = Verdict(
    "below chance",
    "The model's accuracy is far below chance, even with each attribute held fixed. Either its predictions name the "
    "wrong classes, or it relies on something else that is reversed in these rows.",
    "Check how the predictions name the classes. If that is right, audit other attributes.",
)
AT_CHANCE = Verdict(
    "cannot tell",
    "The model is no better than chance on these rows.",
    "Check that the predictions are in the right rows. If they are, audit other attributes.",
)


def find_fault(attributes: list[Attribute]) -> Verdict | None:
    """Say whether one model's output hardly varies, or is no better than chance in a way that no attribute explains."""
    first = attributes[0]
    model = first.model
    if not model.measures or first.chosen.sum() < LEAST_ROWS:
        return None
    if all(found.areas and np.fmax.reduce([area.high for area in found.areas]) < 0.5 for found in attributes):
        first.notes.append("The score runs against the label at every value. Check --positive.")
    if model.right is None:
        low, high = np.quantile(model.logits[first.chosen], [0.005, 0.995], method="nearest")
        return Verdict("constant", "The model gives almost every row the same score.", MEND) if low == high else None
    recall = first.judged.by_class(model.right[first.chosen]).mean
    second, best = np.sort(recall)[-2:]
    if best >= 0.99 and second <= 0.01:
        how = "always" if best - second == 1 else "almost always"
        return Verdict("constant", f"The model {how} predicts {first.rows.label.names[recall.argmax()]}.", MEND)
    fault = None
    for found in attributes:
        _, low, high, _ = found.fields["group_mean_accuracy"]
        if _is_below_chance(found):
            fault = BELOW_CHANCE
        elif found.judged.is_confounded() or shifted_measure(found):
            return None  # this attribute may explain the errors
        elif low <= found.link.chance and high < found.link.chance + NEAR_CHANCE:
            fault = fault or AT_CHANCE
    return fault


def _is_below_chance(found: Attribute) -> bool:
    """Judge on groups in which a model that follows the attribute is at chance or better, however they have shifted.

    Those are the groups mixed as in training, or else those of the values that have rows of every class.
    """
    if found.training and found.fields["train_weighted_accuracy"].known:
        weights = found.training.shares
    else:
        weights = np.resize(found.judged.counts.all(axis=0), found.judged.shape)
    return found.means["accuracy"].share(weights.ravel(), STRICT).high < found.judged_link.chance
