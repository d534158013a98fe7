"""A baseline that is not told what the features are: a calibrated detector of each, joined by Bayes' rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from shortcut import checks, measures
from shortcut.learners.learner import Epochs, Models, Wrapper
from shortcut.registry import register
from shortcut.tasks.sample import Sample, Split

if TYPE_CHECKING:
    from torch import nn

CHANCE_MARGIN = 0.02  # by which the shortcut's agreement with the label may miss one half


@register("Attainable")
@dataclass(frozen=True)
class Attainable(Wrapper):
    """Trains a learner twice where a binary shortcut says nothing: on the label, and on the shortcut.

    Both are calibrated on the validation set, and joined as is best for each of `predictivities`. A run's model is the
    label's detector. It adds `shortcut_detection`, the other's accuracy on the probes, and what `baselines` reads.
    """

    METHOD_VERSION: ClassVar[int] = 1

    predictivities: tuple[float, ...] = (0.9,)

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.set_fields(
            self, predictivities=tuple(checks.number("predictivities", one) for one in self.predictivities)
        )
        if not all(0.5 <= one <= 1 for one in self.predictivities):
            raise ValueError(f"predictivities must be from 0.5 to 1, not {self.predictivities}")

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        swapped = [replace(sample, train=_relabelled(sample.train), val=_relabelled(sample.val)) for sample in samples]
        others = self.inner.fit(swapped, seeds, device)
        detected = [_log_odds(*pair, device) for pair in zip(others, swapped, strict=True)]
        for models in self.inner.fit_at(samples, seeds, device, epochs):
            for model, shortcut in zip(models, detected, strict=True):
                vars(model)["shortcut_log_odds"] = shortcut
            yield models

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        """The extra columns of a run."""
        label, shortcut, z = _log_odds(model, sample, device), vars(model)["shortcut_log_odds"], sample.probe.z
        found = super().measure(model, sample, device)
        if not np.isfinite(shortcut).all():
            return found
        found |= {"shortcut_detection": measures.accuracy(shortcut, z[:, 0])}
        return found | {
            f"{name}_at_{predictivity:g}": value
            for predictivity in self.predictivities
            for name, value in measures.congruence(joined(label, shortcut, predictivity), z).items()
        }


def joined(label: np.ndarray, shortcut: np.ndarray, predictivity: float) -> np.ndarray:
    """The label's log odds, from two detectors' log odds, if their errors are independent given the features."""
    with np.errstate(divide="ignore"):
        right, wrong = np.log([predictivity, 1 - predictivity])
    return label + np.logaddexp(right + shortcut, wrong) - np.logaddexp(wrong + shortcut, right)


def baselines(runs: pd.DataFrame, predictivities: Sequence[float]) -> pd.DataFrame:
    """From runs of `Attainable`, a row for each seed and predictivity, with the joined detectors' accuracies."""
    kinds = ("congruent_accuracy", "incongruent_accuracy")
    rows = [
        {"seed": run["seed"], "shortcut_predictivity": one} | {kind: run.get(f"{kind}_at_{one:g}") for kind in kinds}
        for run in runs.to_dict("records")
        for one in predictivities
    ]
    return pd.DataFrame(rows).astype(dict.fromkeys(kinds, float))


def _relabelled(split: Split) -> Split:
    if split.z is None or not measures.is_binary(split.z):
        raise ValueError("Attainable needs two binary features as z, in training and in validation")
    agreement = np.mean(split.z[:, 0] == split.y)
    if abs(agreement - 0.5) > CHANCE_MARGIN + 1 / len(split.y):
        raise ValueError(f"Attainable needs a shortcut of predictivity 0.5, and this one has {agreement:.2f}")
    return Split(split.x, split.z[:, 0], split.z)


def _log_odds(model: nn.Module, sample: Sample, device: str) -> np.ndarray:
    """A model's scores on the probes, calibrated by Platt's method on the validation set."""
    from sklearn.linear_model import LogisticRegression

    from shortcut.learners.scoring import scores_of_each

    val, probe = scores_of_each(model, [sample.val.x, sample.probe.x], device)
    if not np.isfinite([*val, *probe]).all():
        return np.full(len(probe), np.nan)
    positive, unit = sample.val.y > 0, val.std() or 1.0
    # Targets just short of 0 and 1 keep the slope finite where the classes do not overlap.
    targets = np.where(positive, (positive.sum() + 1) / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    x, y = np.tile(val / unit, 2)[:, None], np.repeat([1, 0], len(val))
    line = LogisticRegression(C=1e6).fit(x, y, np.concatenate([targets, 1 - targets]))
    return np.asarray(line.decision_function(probe[:, None] / unit))
