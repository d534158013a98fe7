"""Two models side by side, as an audit and a repair both show them."""

from collections.abc import Mapping

from shortcut.audits.report.blocks import Line, Table
from shortcut.audits.statistics.paired import Change

TITLES = {
    "accuracy": "Plain mean",
    "group_mean_accuracy": "Mean of groups",
    "worst_group_accuracy": "Worst group",
    "auroc": "AUROC",
}


def change_table(changes: Mapping[str, Change], first: str, second: str) -> Table:
    """Lay out what `paired.compare` found, with a line for each figure. `first` and `second` name the models."""
    lines = []
    for key, (before, after, change) in changes.items():
        title = f"{TITLES[key]}: from {before.mean:.3f} to {after.mean:.3f}"
        lines.append(Line(title, (), change.mean, (change.low, change.high)))
    return Table(f"From {first} to {second}", "Change", lines, span=(-1, 1), marks=(0,))
