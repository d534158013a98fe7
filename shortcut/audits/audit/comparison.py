"""What a second model gains and loses on a first."""

from typing import Any

from shortcut.audits.audit.attribute import Attribute
from shortcut.audits.audit.verdict import small_groups
from shortcut.audits.report.blocks import Block, Line, Table, change_table, title_of
from shortcut.audits.statistics import paired


def compare(old: Attribute, new: Attribute) -> tuple[dict[str, Any], list[Block]]:
    """Return the second model's figures for an attribute minus the first's, as JSON fields and as tables."""
    first = old.model
    second = new.model
    groups = new.judged
    changes = {}
    by_group = []
    lines = []
    if first.right is not None and second.right is not None:
        before = first.right[groups.chosen]
        after = second.right[groups.chosen]
        changes = paired.compare(before, after, groups.codes, groups.clusters)
        gains = groups.means(1.0 * after - before)
        for place, group in enumerate(new["groups"]):
            if group["rows"]:
                change = paired.gain(gains, gains.only(place))
                by_group.append({"label": group["label"], "value": group["value"], "change": change})
                lines.append(Line(new.names[place], change))
    if first.logits is not None and second.logits is not None:
        sign = 1 if first.positive == second.positive else -1
        scores = first.logits[groups.chosen], sign * second.logits[groups.chosen]
        changes["auroc"] = paired.compare_areas(*scores, groups.label == first.positive, groups.clusters)
    small = small_groups(new)
    verdict = f"From {first.name!r} to {second.name!r}, by {new.name!r}:"
    for key, figures in changes.items():
        if small and key == "worst_group_accuracy":
            verdict += f" These rows cannot tell what became of the worst group.{small}"
        elif figures.change.low * figures.change.high > 0:
            verdict += f" {title_of(key)} {'rose' if figures.change.mean > 0 else 'fell'} {figures}."
        else:
            verdict += f" {title_of(key)} went {figures}, which may be chance."
    tables = [
        change_table(changes, first.name, second.name),
        Table("By group", "Change in accuracy", lines, span=(-1, 1), marks=(0,)),
    ]
    return {"verdict": verdict, "changes": changes, "groups": by_group}, [table for table in tables if table.lines]
