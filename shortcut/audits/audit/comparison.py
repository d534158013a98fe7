"""The fields of an audit that compare two models."""

from typing import Any

from shortcut.audits.audit.attribute import Attribute
from shortcut.audits.audit.verdict import small_groups
from shortcut.audits.statistics import paired

NAMES = {
    "accuracy": "overall accuracy",
    "group_mean_accuracy": "the mean of the groups",
    "worst_group_accuracy": "the worst group",
    "auroc": "AUROC",
}


def compare(old: Attribute, new: Attribute) -> dict[str, Any]:
    """Return the second model's figures for an attribute minus the first's, and a verdict on every gain and cost."""
    first = old.model
    second = new.model
    groups = new.judged
    changes = {}
    by_group = []
    if first.right is not None and second.right is not None:
        before = first.right[new.chosen]
        after = second.right[new.chosen]
        changes = paired.compare(before, after, groups.codes, groups.clusters)
        gains = groups.means(1.0 * after - before)
        for place, group in enumerate(new.groups):
            if group["rows"]:
                change = paired.gain(gains, gains.only(place))
                by_group.append({"label": group["label"], "value": group["value"], "change": change})
    if first.logits is not None and second.logits is not None:
        sign = 1 if first.positive == second.positive else -1
        scores = first.logits[new.chosen], sign * second.logits[new.chosen]
        changes["auroc"] = paired.compare_areas(*scores, groups.label == first.positive, groups.clusters)
    small = small_groups(new)
    clauses = [_clause(key, change) for key, change in changes.items() if not (small and key.startswith("worst"))]
    verdict = f"From {first.name!r} to {second.name!r}, by {new.name!r}: {'; '.join(clauses)}."
    if small:
        verdict += f" These rows cannot tell what became of the worst group.{small}"
    return {"verdict": verdict, "changes": changes, "groups": by_group}


def _clause(key: str, figures: paired.Change) -> str:
    before, after, change = figures
    way = "showed no clear change,"
    if change.low * change.high > 0:
        way = "rose" if change.mean > 0 else "fell"
    size = f"{change.mean:+z.3f} [{change.low:+z.3f}, {change.high:+z.3f}]"
    return f"{NAMES[key]} {way} from {before.mean:.3f} to {after.mean:.3f} ({size})"
