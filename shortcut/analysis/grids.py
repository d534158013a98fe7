"""Grids of tasks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from shortcut import checks
from shortcut.runs.sweep import MAX_RUNS
from shortcut.tasks.shapes import Shapes
from shortcut.tasks.vectors import Vectors

T = TypeVar("T", Vectors, Shapes)


def shortcut_grid(base: T, ratios: Sequence[float], predictivities: Sequence[float]) -> list[T]:
    """`base` with its shortcut at every amplification ratio α_s/α_c and every predictivity."""
    if len(ratios) * len(predictivities) > MAX_RUNS:
        raise ValueError(f"A sweep has at most {MAX_RUNS:,} runs, and this grid alone has more cells")
    amplifications = [checks.number("ratio", ratio, 0) * base.core.amplification for ratio in ratios]
    return [
        replace(base, shortcut=replace(base.shortcut, predictivity=predictivity, amplification=amplification))
        for amplification in amplifications
        for predictivity in predictivities
    ]
