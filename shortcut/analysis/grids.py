"""Grids of tasks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shortcut import checks
from shortcut.runs.plan import MAX_RUNS


def shortcut_grid(base: Any, ratios: Sequence[float], predictivities: Sequence[float]) -> list[Any]:
    """List a task with its shortcut at every amplification ratio and every predictivity.

    Args:
        base: a `Vectors` or `Shapes`, which gives every other setting.
        ratios: the shortcut's amplification over the core's, α_s/α_c.
        predictivities: those of the shortcut. They vary fastest in the list.

    Example:
        >>> import shortcut as sc
        >>> from shortcut.book.author import shortcut_grid
        >>> [task.ratio for task in shortcut_grid(sc.Vectors(), [1, 16], [0.6, 0.85])]
        [1.0, 1.0, 16.0, 16.0]
    """
    if len(ratios) * len(predictivities) > MAX_RUNS:
        raise ValueError(f"A sweep has at most {MAX_RUNS:,} runs, and this grid alone has more cells")
    amplifications = [checks.number("ratio", ratio, 0) * base.core.amplification for ratio in ratios]
    return [
        replace(base, shortcut=replace(base.shortcut, predictivity=predictivity, amplification=amplification))
        for amplification in amplifications
        for predictivity in predictivities
    ]
