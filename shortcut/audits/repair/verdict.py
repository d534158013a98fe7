"""What a repair gained and what it cost, and whether the test rows can tell."""

from collections.abc import Sequence

import numpy as np

from shortcut.audits.repair.groups import Groups
from shortcut.audits.report.blocks import Verdict
from shortcut.audits.statistics.intervals import ENOUGH_ROWS, STRICT, Means
from shortcut.audits.statistics.paired import Change

LEAST_IN_GROUP = 20  # independent test rows
NEAR_CHANCE = 0.25  # with few rows, a layer that is not shown to beat chance may yet be far above it
FIGURES = {
    "accuracy": "Accuracy",
    "group_mean_accuracy": "The mean of the groups' accuracies",
    "worst_group_accuracy": "The worst group's accuracy",
}


def judge(comparisons: Sequence[dict[str, Change]], after: Means, groups: Groups, classes: int) -> tuple[Verdict, str]:
    """Return the verdict on a repair, and what to do about it.

    Args:
        comparisons: The repaired layer beside any model of the user's, and then beside the plain layer.
        after: The repaired model's accuracy in each group.
        groups: The groups.
        classes: The number of classes.
    """
    changes = comparisons[0]
    thin = after.units < LEAST_IN_GROUP
    trusted = list(FIGURES)
    limits = []
    advice = ""
    if thin.any():
        trusted.remove("worst_group_accuracy")
        named = [f"{groups.names[group]} (has {after.units[group]:.0f})" for group in np.argsort(after.units)]
        limits.append(
            f"The test rows cannot tell how the worst group fares. There are too few independent rows in "
            f"{thin.sum():,} of {len(thin):,} groups: {'; '.join(named[: min(thin.sum(), 6)])}. Each needs at least "
            f"{LEAST_IN_GROUP}, and {ENOUGH_ROWS} would give its accuracy to within 0.1."
        )
        advice = "Collect more test rows of the groups that have too few."
    if groups.discovered:
        trusted = ["accuracy"]
        limits.append("Discovered groups are hard for the old model by construction, so a gain in them proves nothing.")
        advice += " Judge the repair by an attribute that you know, in place of the columns of candidates."
    gains = [name for name in trusted if changes[name].change.low > 0]
    costs = [name for name in trusted if changes[name].change.high < 0]
    beats_plain = any(comparisons[-1][name].change.low > 0 for name in trusted)

    # The classes count equally, and so do the groups of each, unless they are too small to tell anything.
    sizes = np.minimum(after.units, LEAST_IN_GROUP).reshape(classes, -1)
    balanced = np.ravel(sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1))
    skill = after.share(balanced, STRICT)
    tone = "warning"
    if groups.attributes.empty:
        finding = "No candidate was safe to remove unseen, so this is the plain layer, with only the classes balanced."
        advice = "Look at the page of `discover`, and pick any candidate that should not matter."
    elif not sizes.any(axis=1).all():
        finding = "Cannot tell what the repair did, since the test rows lack a class."
    elif max(skill.low, skill.high - NEAR_CHANCE) <= 1 / classes:
        finding = "As far as the test rows show, the repaired layer is no better than chance within the groups."
        tone = "bad"
        advice = "Do not use it. Check that the embeddings are in the table's order, and that they hold the label."
    elif skill.low <= 1 / classes:
        finding = "Cannot tell whether the repaired layer is better than chance."
    elif gains and not beats_plain:
        finding = "The repaired layer gains on your model, but no more than a plain layer with the classes balanced."
    elif gains and not costs and limits:
        finding = f"The repair raised {FIGURES[gains[0]].lower()}, but these rows cannot tell how every group fares."
    elif (thin.any() and not groups.discovered) or (limits and not costs):
        finding = "Cannot tell whether the repair is worth using."
    elif gains and costs:
        finding = f"The repair is a trade-off, since it lowered {FIGURES[costs[0]].lower()}."
        advice = "Use it if the rare groups matter more to you than the loss on the common ones."
    elif gains:
        finding = "The repair helped."
        tone = "good"
    elif costs:
        finding = "The repair lowered accuracy." if limits else "The repair did harm."
        tone = "bad"
    else:
        finding = "No clear change."
    sentences = [f"{FIGURES[name]} went {changes[name]}." for name in dict.fromkeys(gains + costs + trusted)]
    return Verdict(" ".join([finding, *sentences, *limits]), tone), advice
