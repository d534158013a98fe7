"""The fields of an audit that compare two models."""

from typing import Any

import numpy as np

from shortcut.audits.audit.attribute import groups_of
from shortcut.audits.audit.rows import Model, Rows
from shortcut.audits.statistics import paired
from shortcut.measures import Interval


def _by_attribute(rows: Rows, name: str, first: Model, second: Model) -> dict[str, Any]:
    chosen = np.flatnonzero(rows.judged & (rows.attributes[name].codes >= 0))
    judged, changes, cells = groups_of(rows, name, chosen), {}, []
    if first.predicted is not None and second.predicted is not None:
        before, after = (predicted[chosen] == judged.label for predicted in (first.predicted, second.predicted))
        changes = paired.compare(before, after, judged.codes, judged.clusters)
        gains = judged.means(after.astype(float) - before)
        names = [(y, a) for y in rows.label.names for a in rows.attributes[name].names]
        for group in np.flatnonzero(gains.rows):
            change = paired.gain(gains, 1.0 * (np.arange(len(names)) == group))
            cells.append({"label": names[group][0], "value": names[group][1], "change": change})
    if first.scores is not None and second.scores is not None:
        scores = first.scores[chosen], second.scores[chosen] * (1 if first.positive == second.positive else -1)
        changes["auroc"] = paired.compare_areas(*scores, judged.label == first.positive, judged.clusters)
    key = "worst_group_accuracy" if cells else "auroc"
    sentence = _sentence(name, key, first.name, second.name, changes[key].change)
    return {"verdict": sentence, "changes": {key: one._asdict() for key, one in changes.items()}, "groups": cells}


def _sentence(name: str, key: str, first: str, second: str, change: Interval) -> str:
    figure = "AUROC" if key == "auroc" else f"worst-group accuracy by {name!r}"
    way = "better than" if change.low > 0 else "worse than" if change.high < 0 else "not clearly different from"
    size = f"{100 * change.mean:+z.1f} points [{100 * change.low:+z.1f}, {100 * change.high:+z.1f}]"
    return f"In {figure}, {second!r} is {way} {first!r}: {size}."


def compare(rows: Rows, first: Model, second: Model) -> dict[str, Any]:
    """For each attribute, the second model's figures minus the first's, on the rows that both have."""
    return {name: _by_attribute(rows, name, first, second) for name in rows.attributes}
