"""Labels with two binary features of chosen predictivity, for tasks on real images (Hermann et al. §7)."""

from typing import Any

import numpy as np

from shortcut import checks, measures

# (shortcut, core), in the order in which a data set counts its groups.
GROUPS = np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)])


def check_predictivities(task: Any) -> None:
    """From 0.5, which is useless, to 1, ends included."""
    for name in ("shortcut_predictivity", "core_predictivity"):
        value = checks.number(name, getattr(task, name))
        if not 0.5 <= value <= 1:
            raise ValueError(f"{name} must be from 0.5 to 1, not {value:g}")
        checks.set_fields(task, **{name: value})


def design(size: int, shortcut_predictivity: float, core_predictivity: float) -> tuple[np.ndarray, np.ndarray]:
    """Features and balanced labels, with each feature right as often as asked, independently given the label.

    The counts are exact up to rounding. A change of the shortcut's predictivity changes only the rows that it must.
    """
    half = size // 2
    core_wrong, shortcut_wrong = (round(half * (1 - rho)) for rho in (core_predictivity, shortcut_predictivity))
    both_wrong = round(core_wrong * shortcut_wrong / half)
    agrees = np.ones((half, 2))
    agrees[:core_wrong, 1] = agrees[:both_wrong, 0] = -1
    agrees[core_wrong : core_wrong + shortcut_wrong - both_wrong, 0] = -1
    labels = np.resize([1.0, -1.0], 2 * half)
    return np.repeat(agrees, 2, axis=0) * labels[:, None], labels


def probes(per_group: int) -> np.ndarray:
    """Features of the probes: half congruent and half incongruent, each half balanced by class."""
    return np.tile(GROUPS, (per_group, 1)).astype(float)


def group_of(z: np.ndarray) -> np.ndarray:
    """Each row's place in `GROUPS`."""
    return measures.groups(z[:, 1], z[:, 0])
