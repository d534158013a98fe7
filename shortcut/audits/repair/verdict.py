"""What a repair gained and what it cost, and whether the test rows can tell."""

from collections.abc import Mapping

import numpy as np

from shortcut.audits.repair.groups import Groups
from shortcut.audits.report.blocks import Verdict
from shortcut.audits.statistics.intervals import ENOUGH_ROWS, STRICT, Means
from shortcut.audits.statistics.paired import Change

LEAST_IN_GROUP = 20  # independent test rows
FIGURES = {
    "accuracy": "accuracy",
    "group_mean_accuracy": "the mean of the groups' accuracies",
    "worst_group_accuracy": "the worst group's accuracy",
}


def judge(changes: Mapping[str, Change], after: Means, groups: Groups, classes: int) -> tuple[Verdict, str]:
    """Return the verdict on a repair, and what to do about it.

    Args:
        changes: The figures of the old model and of the repaired one.
        after: The repaired model's accuracy in each group.
        groups: The groups.
        classes: The number of classes.
    """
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
        advice += " Judge the repair by an attribute that you know, in place of the column of discovered groups."
    gains = [name for name in trusted if changes[name].change.low > 0]
    costs = [name for name in trusted if changes[name].change.high < 0]
    unclear = [name for name in trusted if name not in gains + costs]

    present = (after.rows > 0).reshape(classes, -1)
    counts = present.sum(axis=1, keepdims=True)
    balanced = (present / np.maximum(counts, 1)).ravel()
    beats_chance = after.share(balanced, STRICT).low > 1 / classes
    # With few rows, even a good layer may not be shown to beat chance.
    near_chance = after.share(balanced).high < 1 / classes + 0.15
    tone = "warning"
    if not counts.all():
        finding = "Cannot tell what the repair did, since the test rows lack a class."
    elif near_chance and not beats_chance:
        finding = "The repaired layer is no better than chance."
        tone = "bad"
        advice = "Do not use it. Check that the embeddings are in the table's order, and that they hold the label."
    elif not beats_chance:
        finding = "Cannot tell whether the repaired layer is better than chance."
    elif gains and costs and present.all():
        finding = "The repair is a trade-off."
        advice += " Use it if the rare groups matter more to you than the loss on the common ones."
    elif gains and not limits:
        finding = "The repair helped."
        tone = "good"
    elif gains and not costs:
        finding = f"The repair raised {FIGURES[gains[0]]} on these test rows."
    elif thin.any() or (limits and not costs):
        finding = "Cannot tell whether the repair is worth using."
    elif costs:
        finding = "The repair lowered accuracy." if limits else "The repair did harm."
        tone = "bad"
    else:
        finding = "No clear change."
    sentences = []
    for title, names in {"Gain": gains, "Cost": costs, "Unclear": unclear}.items():
        for name in names:
            before, now, change = changes[name]
            sentences.append(
                f"{title}: {FIGURES[name]} went from {before.mean:.3f} to {now.mean:.3f}, "
                f"a change of {change.mean:+.3f} [{change.low:+.3f}, {change.high:+.3f}]."
            )
    return Verdict(" ".join([finding, *sentences, *limits]), tone), advice
