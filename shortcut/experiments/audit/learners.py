"""Learners whose runs record an audit, so that figures from real data are stored as any other run's are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shortcut import checks, measures
from shortcut.audits.audit.attribute import FIGURES
from shortcut.audits.audit.audit import audit
from shortcut.audits.audit.availability import availability
from shortcut.experiments.audit.planted import ROLES
from shortcut.learners.images.resnet import ResNet
from shortcut.learners.learner import Learner, Wrapper
from shortcut.registry import register
from shortcut.tasks.sample import Sample


def table_of(sample: Sample, scores: np.ndarray) -> pd.DataFrame:
    """Tabulate the training rows and then the probes of a task with two binary features, for an audit."""
    if sample.train.z is None:
        raise ValueError("An audit needs the training set's z")
    shortcut, core = np.sign(np.concatenate([sample.train.z, sample.probe.z])).T
    score = np.append(np.full(len(sample.train.y), np.nan), scores)
    split = ["train"] * len(sample.train.y) + ["test"] * len(scores)
    prediction = np.where(score > 0, 1, -1)
    return pd.DataFrame(
        {"bird": core, "background": shortcut, "split": split, "score": score, "prediction": prediction}
    )


@register("Untrained")
@dataclass(frozen=True)
class Untrained(Learner):
    """A ResNet before its first step. Its runs add `<space>_<feature>`: availability in the training set.

    The spaces are `pixels` and the network's own `features`; the features are `shortcut` and `core`.
    """

    METHOD_VERSION: ClassVar[int] = 1

    learner: ResNet

    def __post_init__(self) -> None:
        checks.instance("learner", self.learner, ResNet)

    def fit(self, samples: Sequence[Sample], seeds: Sequence[int], device: str) -> list[Any]:
        """Return the networks that the learner starts from at these seeds."""
        return [self.learner.untrained(sample.train.x, seed) for sample, seed in zip(samples, seeds, strict=True)]

    def measure(self, model: Any, sample: Sample, device: str) -> dict[str, float]:
        """Return the extra columns of a run."""
        import torch

        from shortcut.learners.scoring import as_float

        with torch.no_grad():
            batches = torch.tensor(sample.train.x, device=device).split(64)
            features = torch.cat([model[:-1](as_float(batch)) for batch in batches]).cpu().numpy()
        z = pd.DataFrame(sample.train.z, columns=["shortcut", "core"])
        in_pixels = availability(sample.train.x, z) / 255
        return {**in_pixels.add_prefix("pixels_"), **availability(features, z).add_prefix("features_")}


@register("Audited")
@dataclass(frozen=True)
class Audited(Wrapper):
    """A `Pretrained` readout whose runs add each figure of its audit, as `audit_<figure>` with `_low` and `_high`."""

    METHOD_VERSION: ClassVar[int] = 1
    name: ClassVar[str] = "audited"

    def measure(self, model: Any, sample: Sample, device: str) -> dict[str, float]:
        """Return the extra columns of a run."""
        from shortcut.learners.scoring import scores

        features = np.concatenate([model.frozen.features(part.x, device) for part in (sample.train, sample.probe)])
        table = table_of(sample, scores(model, sample.probe.x, device))
        report = audit(table, "bird", "background", embeddings=features, score_kind="logit", **ROLES)
        entry = report["attributes"]["background"]
        columns = super().measure(model, sample, device)
        for name in FIGURES:
            if entry[name] is not None:
                columns[f"audit_{name}"] = entry[name]
                columns[f"audit_{name}_low"], columns[f"audit_{name}_high"] = entry[f"{name}_interval"]
        return columns


@register("ByGroup")
@dataclass(frozen=True)
class ByGroup(Wrapper):
    """A learner whose runs add `group_<n>_accuracy` on the probes, for each of `sc.measures.groups`.

    Args:
        learner: The learner to train.

    Example:
        >>> import shortcut as sc
        >>> from shortcut.book.author import ByGroup
        >>> network = sc.MLP(1, 8, training=sc.Training(epochs=1))
        >>> runs = sc.sweep(sc.Vectors(train_size=64), ByGroup(network), 1, workers=1)
        >>> "group_3_accuracy" in runs
        True
    """

    METHOD_VERSION: ClassVar[int] = 1

    def measure(self, model: Any, sample: Sample, device: str) -> dict[str, float]:
        """Return the extra columns of a run."""
        from shortcut.learners.scoring import scores

        shortcut, core = sample.probe.z.T
        right = measures.group_accuracies(np.sign(scores(model, sample.probe.x, device)), core, shortcut)
        return super().measure(model, sample, device) | {f"group_{n}_accuracy": one for n, one in enumerate(right)}
