"""Settings drawn at random, where a grid would have too many cells. Not public."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from shortcut import checks
from shortcut.learners.mlp import MLP
from shortcut.tasks.randomness import stream
from shortcut.tasks.vectors import Vectors

if TYPE_CHECKING:
    from shortcut.runs.run import Run

MOST_SETTINGS = 10_000
MOST_SEEDS = 1000
CALIBRATION_NETWORKS = 90

Setting = tuple[Vectors, MLP]
Trial = tuple[Vectors, MLP, list[int]]  # a setting and its seeds


@dataclass(frozen=True)
class Ranges:
    """The least and greatest of each setting. Ratios and widths are uniform in their logarithm, the rest uniform."""

    predictivity_range: tuple[float, float] = (0.8, 0.9)
    ratio_range: tuple[float, float] = (1, 64)
    amplification_range: tuple[float, float] = (0.03, 0.15)
    depth_range: tuple[float, float] = (1, 8)
    width_range: tuple[float, float] = (32, 256)
    activation_choices: Sequence[str] = ("linear", "relu", "tanh")

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "activation_choices":
                _check_range(name, value)

    def draw(self, count: int, purpose: str, task: Vectors, model: MLP) -> list[Setting]:
        """Variants of a task and a model. Each `purpose` is a separate draw, and a longer draw extends a shorter.

        The activations take turns, so that each has an equal share.
        """
        rng, settings = stream(0, purpose), []
        for index in range(checks.whole("The number of settings", count, 1, MOST_SETTINGS)):
            core = round(rng.uniform(*self.amplification_range), 4)
            ratio, width = (float(np.exp(rng.uniform(*np.log(ends)))) for ends in (self.ratio_range, self.width_range))
            predictivity = round(rng.uniform(*self.predictivity_range), 3)
            depth = int(rng.integers(round(self.depth_range[0]), round(self.depth_range[1]), endpoint=True))
            shortcut = replace(task.shortcut, predictivity=predictivity, amplification=round(ratio, 2) * core)
            activation = self.activation_choices[index % len(self.activation_choices)]
            settings.append(
                (
                    replace(task, shortcut=shortcut, core=replace(task.core, amplification=core)),
                    replace(model, depth=depth, width=round(width), activation=activation),
                )
            )
        return settings


@dataclass(frozen=True)
class Recipes:
    """Settings of SGD. The rate and the epochs are uniform in their logarithm, between a least and a greatest."""

    learning_rate_range: tuple[float, float] = (0.0025, 0.02)
    epochs_range: tuple[float, float] = (25, 200)
    # A range would leave some epochs with a last batch of a few rows, whose noise would drown the rest.
    batch_size_choices: Sequence[int] = (32, 64, 128, 256)

    def __post_init__(self) -> None:
        _check_range("learning_rate_range", self.learning_rate_range)
        _check_range("epochs_range", self.epochs_range)

    def vary(self, settings: Sequence[Setting], purpose: str) -> list[Setting]:
        """The same settings, each with a recipe of its own."""
        rng, varied = stream(0, f"{purpose} recipes"), []
        for task, model in settings:
            rate, epochs = (np.exp(rng.uniform(*np.log(e))) for e in (self.learning_rate_range, self.epochs_range))
            batch_size = self.batch_size_choices[int(rng.integers(len(self.batch_size_choices)))]
            drawn = {"learning_rate": float(f"{rate:.3g}"), "epochs": round(epochs), "batch_size": batch_size}
            varied.append((task, replace(model, training=replace(model.training, **drawn))))
        return varied


def _check_range(name: str, value: tuple[float, float]) -> None:
    ends = checks.array(name, value)
    if ends.shape != (2,) or not 0 < ends[0] <= ends[1]:
        raise ValueError(f"{name} must be two positive numbers, the least first, not {value!r}")


def calibration(
    count: int = CALIBRATION_NETWORKS, width_range: tuple[float, float] = Ranges.width_range
) -> list[Trial]:
    """What the forecast is fitted to.

    Each of `count` networks has one run on three usual tasks and three loud ones. Five times as many further settings,
    with narrower networks that cost less, have four runs each.
    """
    usual, base = Ranges(width_range=width_range), (Vectors(), MLP())
    near_edge = Ranges(ratio_range=(24, 64), amplification_range=(0.07, 0.15))
    networks = Recipes().vary(usual.draw(count, "calibration networks", *base), "calibration")
    quiet = usual.draw(3 * count, "calibration tasks", *base)
    loud = near_edge.draw(3 * count, "loud calibration tasks", *base)
    settings = [
        (task, network)
        for index, (_, network) in enumerate(networks)
        for task, _ in quiet[3 * index : 3 * index + 3] + loud[3 * index : 3 * index + 3]
    ]
    trials: list[Trial] = [(*setting, [10**6 + index]) for index, setting in enumerate(settings)]
    narrow = width_range[0], sum(width_range) / 2
    for ranges, purpose in ((usual, "repeated calibration"), (near_edge, "loud repeated calibration")):
        drawn = replace(ranges, width_range=narrow).draw(-(-5 * count // 2), purpose, *base)
        for setting in Recipes().vary(drawn, purpose):
            first = 2 * 10**6 + 4 * len(trials)
            trials.append((*setting, list(range(first, first + 4))))
    return trials


def runs_of(settings: Sequence[Setting], seeds: int, group: int = 1) -> list[Run]:
    """Each setting's runs. Only the settings within one `group` of neighbours share seeds, and so their noise."""
    from shortcut.runs import sweep  # late, so that a first forecast does not wait for pandas

    return [
        run for index, setting in enumerate(settings) for run in sweep.plan(*setting, seeds_of(index // group, seeds))
    ]


def seeds_of(index: int, count: int) -> range:
    """Seeds that the setting at this index shares with no other."""
    first = MOST_SEEDS * (1 + index)
    return range(first, first + checks.whole("seeds", count, 1, MOST_SEEDS))
