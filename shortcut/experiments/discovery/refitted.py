"""The last layers of `shortcut repair` as learners, so that their figures are stored as any other run's are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from shortcut import checks, measures
from shortcut.audits.audit.availability import availability
from shortcut.audits.discovery.examples import read_examples
from shortcut.audits.inputs.matrices import Matrix
from shortcut.audits.repair import last_layer, repair
from shortcut.data.splits import Splits
from shortcut.experiments.discovery.simulated import recovery
from shortcut.learners.learner import Learner
from shortcut.registry import register
from shortcut.tasks.sample import Sample, Split

if TYPE_CHECKING:
    from torch import nn


@register("Logistic")
@dataclass(frozen=True)
class Logistic(Learner):
    """A logistic readout of vectors. With no `inverse_penalty`, cross-validation on the training set chooses one.

    The vectors are first centred, and scaled to a mean squared length of 1.
    """

    METHOD_VERSION: ClassVar[int] = 1

    inverse_penalty: float | None = None

    def __post_init__(self) -> None:
        if self.inverse_penalty is not None:
            checks.set_fields(self, inverse_penalty=checks.number("inverse_penalty", self.inverse_penalty, 0))

    def fit(self, samples: Sequence[Sample], seeds: Sequence[int], device: str) -> Sequence[nn.Module]:
        """A linear layer for each sample and seed."""
        return [self._fit(sample.train, seed) for sample, seed in zip(samples, seeds, strict=True)]

    def _fit(self, train: Split, seed: int) -> nn.Module:
        if train.x.ndim != 2:
            raise ValueError(f"Logistic needs a vector a row, such as sc.Embedded gives, not {train.x.shape[1:]}")
        matrix, classes = Matrix(train.x, train.x.shape), (train.y > 0).astype(int)
        return _module(last_layer.fit(matrix, np.ones(len(classes), bool), classes, None, seed, self.inverse_penalty))


def _module(layer: last_layer.Layer) -> nn.Module:
    import torch

    model = torch.nn.Linear(layer.weight.shape[1], 1)
    model.load_state_dict({"weight": torch.tensor(layer.weight), "bias": torch.tensor(layer.bias)})
    return model


@register("Refitted")
@dataclass(frozen=True)
class Refitted(Learner):
    """A last layer that is balanced by the "true" groups, by "discovered" ones, by "classes" alone, or by "none".

    The balanced ones are fitted on the validation set if it is large enough, and never without `validation`.
    If nothing is discovered it is the plain layer. Its runs add `worst_group_accuracy` and `group_mean_accuracy` on
    the probes, and `shortcut_availability` and `core_availability` in the training set. With discovered groups they
    add the number of `candidates`, and the first one's `recovery` of the shortcut in held-out training rows.
    """

    METHOD_VERSION: ClassVar[int] = 2

    groups: str = "none"
    validation: bool = True

    def __post_init__(self) -> None:
        checks.choice("groups", self.groups, ("none", "classes", "discovered", "true"))
        checks.instance("validation", self.validation, bool)

    def fit(self, samples: Sequence[Sample], seeds: Sequence[int], device: str) -> Sequence[nn.Module]:
        """A linear layer for each sample and seed."""
        return [self._fit(sample, seed) for sample, seed in zip(samples, seeds, strict=True)]

    def _fit(self, sample: Sample, seed: int) -> nn.Module:
        if sample.train.z is None or sample.val.z is None:
            raise ValueError("Refitted is judged by the true groups, so it needs z in training and validation")
        parts = (sample.train, sample.val) if self.validation else (sample.train,)
        x, y, z = (np.concatenate([getattr(part, name) for part in parts]) for name in "xyz")
        examples, train = read_examples(x, y), np.arange(len(y)) < len(sample.train.y)
        by, found = pd.Series(z[:, 0] > 0) if self.groups == "true" else None, {}
        if self.groups == "discovered":
            discovery = repair.discover_in_training(examples, train, seed)
            by, held = None if discovery.table.empty else discovery, discovery.held_out
            sides = discovery.scores[:, 0] if by else y
            found = {"candidates": len(discovery.table), "recovery": recovery(sides[held], y[held], z[held, 0])}
        if self.groups == "classes":
            classes = examples.label.codes
            layer = last_layer.fit(examples.matrix, (train != self.validation) & (classes >= 0), classes, classes, seed)
        elif by is None:
            layer = repair.plain_layer(examples, train, seed)
        else:
            layer = repair.repair(examples, Splits(train, ~train, np.zeros_like(train)), by, seed).layer
        model = _module(layer)
        model.found = found | {"inverse_penalty": layer.inverse_penalty}  # type: ignore[assignment]
        return model

    def measure(self, model: nn.Module, sample: Sample, device: str) -> dict[str, float]:
        """The extra columns of a run."""
        from shortcut.learners.scoring import scores

        shortcut, core = sample.probe.z.T
        right = measures.group_accuracies(scores(model, sample.probe.x, device), core, shortcut)
        available = availability(sample.train.x, pd.DataFrame(sample.train.z, columns=["shortcut", "core"]))
        figures = {"worst_group_accuracy": float(right.min()), "group_mean_accuracy": float(right.mean())}
        return figures | available.add_suffix("_availability").to_dict() | vars(model)["found"]
