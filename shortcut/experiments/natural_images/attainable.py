"""A baseline that is not told what the features are: a calibrated detector of each, joined by Bayes' rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks, measures
from shortcut.learners.learner import Epochs, Samples, Seeds, Stages, Wrapper
from shortcut.registry import register
from shortcut.tasks import binary
from shortcut.tasks.sample import Sample, Split

CHANCE_MARGIN = 0.02  # by which the shortcut's agreement with the label may miss one half
ACCURACIES = ("congruent_accuracy", "incongruent_accuracy")


@register("Attainable")
@dataclass(frozen=True)
class Attainable(Wrapper):
    """Trains a learner twice where a binary shortcut says nothing: on the label, and on the shortcut.

    Both are calibrated on the validation set, and joined as is best for each of `predictivities`. A run's model is the
    label's detector. It adds `shortcut_detection`, the other's accuracy on the probes, and what `baselines` reads.

    Args:
        learner: the detectors' learner.
        predictivities: the shortcut's predictivities for which the detectors are joined.

    Example:
        >>> import shortcut as sc
        >>> from shortcut.book.author import Attainable
        >>> task = sc.Composites(shortcut_predictivity=0.5, image_size=16, train_size=40, val_size=20, probe_size=4)
        >>> learner = Attainable(sc.ResNet(2, training=sc.Training(epochs=1)), predictivities=[0.7])
        >>> "incongruent_accuracy_at_0.7" in sc.sweep(task, learner, seeds=1)
        True
    """

    METHOD_VERSION = 1

    predictivities: tuple[float, ...] = (0.9,)

    def __post_init__(self) -> None:
        super().__post_init__()
        values = tuple(binary.check_predictivity("predictivities", value) for value in self.predictivities)
        checks.set_fields(self, predictivities=values)

    def stages(self, samples: Samples, seeds: Seeds, device: str, epochs: Epochs) -> Stages:
        swapped = [replace(sample, train=_relabelled(sample.train), val=_relabelled(sample.val)) for sample in samples]
        others = self.inner.fit(swapped, seeds, device)
        detected = [_log_odds(*pair, device) for pair in zip(others, swapped, strict=True)]
        for models in self.inner.fit_at(samples, seeds, device, epochs):
            for model, shortcut in zip(models, detected, strict=True):
                vars(model)["shortcut_log_odds"] = shortcut
            yield models

    def measure(self, model: Any, sample: Sample, device: str) -> dict[str, float]:
        found = dict(super().measure(model, sample, device))
        label = _log_odds(model, sample, device)
        shortcut = model.shortcut_log_odds
        if np.isfinite(shortcut).all():
            found["shortcut_detection"] = measures.accuracy(np.sign(shortcut), sample.probe.z[:, 0])
            for predictivity in self.predictivities:
                decisions = np.sign(joined(label, shortcut, predictivity))
                for name, value in measures.congruence(decisions, sample.probe.z).items():
                    found[f"{name}_at_{predictivity:g}"] = value
        return found


def joined(label: np.ndarray, shortcut: np.ndarray, predictivity: float) -> np.ndarray:
    """Give the label's log odds from two detectors' log odds, if their errors are independent given the features."""
    with np.errstate(divide="ignore"):
        right, wrong = np.log([predictivity, 1 - predictivity])
    return label + np.logaddexp(right + shortcut, wrong) - np.logaddexp(wrong + shortcut, right)


def baselines(runs: pd.DataFrame, predictivities: Sequence[float]) -> pd.DataFrame:
    """Give the joined detectors' accuracies, in a row for each seed and predictivity.

    Args:
        runs: a sweep of `Attainable`.
        predictivities: some of those that it was given.

    Example:
        >>> import pandas as pd
        >>> from shortcut.book.author import baselines
        >>> runs = pd.DataFrame([{"seed": 0, "congruent_accuracy_at_0.9": 0.95, "incongruent_accuracy_at_0.9": 0.6}])
        >>> baselines(runs, [0.9]).incongruent_accuracy.tolist()
        [0.6]
    """
    rows = []
    for run in runs.to_dict("records"):
        for predictivity in predictivities:
            accuracies = {name: run.get(f"{name}_at_{predictivity:g}", np.nan) for name in ACCURACIES}
            rows.append({"seed": run["seed"], "shortcut_predictivity": predictivity} | accuracies)
    return pd.DataFrame(rows)


def _relabelled(split: Split) -> Split:
    if split.z is None or not measures.is_binary(split.z):
        raise ValueError("Attainable needs two binary features as z, in training and in validation")
    agreement = np.mean(split.z[:, 0] == split.y)
    if abs(agreement - 0.5) > CHANCE_MARGIN + 1 / len(split.y):
        raise ValueError(f"Attainable needs a shortcut of predictivity 0.5, and this one has {agreement:.2f}")
    return Split(split.x, split.z[:, 0], split.z)


def _log_odds(model: Any, sample: Sample, device: str) -> np.ndarray:
    """Give a model's scores on the probes, calibrated by Platt's method on the validation set."""
    from sklearn.linear_model import LogisticRegression

    from shortcut.learners.scoring import scores_of_each

    val, probe = scores_of_each(model, [sample.val.x, sample.probe.x], device)
    if not np.isfinite([*val, *probe]).all():
        return np.full(len(probe), np.nan)
    positive = sample.val.y > 0
    unit = val.std() or 1.0
    # Targets just short of 0 and 1 keep the slope finite where the classes do not overlap.
    targets = np.where(positive, (positive.sum() + 1) / (positive.sum() + 2), 1 / ((~positive).sum() + 2))
    x = np.tile(val / unit, 2)[:, None]
    y = np.repeat([1, 0], len(val))
    line = LogisticRegression(C=1e6).fit(x, y, np.concatenate([targets, 1 - targets]))
    return line.decision_function(probe[:, None] / unit)
