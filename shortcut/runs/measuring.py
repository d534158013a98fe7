"""From a trained model to its record, and from a record to its measures."""

from __future__ import annotations

import base64
import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shortcut import measures
from shortcut.learners.learner import Learner
from shortcut.runs.store.shards import Record
from shortcut.tasks.reference import optimal_scores
from shortcut.tasks.sample import Sample

if TYPE_CHECKING:
    from torch import nn

MEASURES = (
    *("reliance", "optimal_reliance", "bias"),
    *("angle", "optimal_angle", "angle_bias"),
    *("train_accuracy", "val_accuracy", "train_mse"),
)
DIVERGED_SCORE = 1e6  # targets are ±1


def checked(models: Any, count: int) -> Sequence[nn.Module]:
    """What a learner's `fit` returned, if that is a module for each sample."""
    from torch import nn

    found = [] if isinstance(models, nn.Module) and not isinstance(models, nn.ModuleList) else list(models or ())
    if len(found) != count or not all(isinstance(model, nn.Module) for model in found):
        raise ValueError(f"A learner's fit must return a list with an nn.Module for each sample, not {models!r:.80}")
    return found


def diverged(train_scores: np.ndarray) -> bool:
    """Whether a model's scores show that its training blew up."""
    return not np.abs(train_scores).max() < DIVERGED_SCORE


def of_optimal(sample: Sample) -> dict[str, float]:
    """The optimal classifier's measures, which all of a sample's runs share."""
    z, optimal = sample.probe.z, optimal_scores(sample)
    values = {"reliance": measures.reliance(optimal, z), "angle": measures.boundary_angle(optimal, z)}
    if measures.is_binary(z):
        values |= measures.congruence(optimal, z)
    return {f"optimal_{name}": value for name, value in values.items()}


def of_model(learner: Learner, model: nn.Module, sample: Sample, optimal: dict[str, float], device: str) -> Record:
    """A run's status, decisions and measures."""
    from shortcut.learners.scoring import scores_of_each

    z, values = sample.probe.z, dict(optimal)
    train, val, probe = scores_of_each(model, [sample.train.x, sample.val.x, sample.probe.x], device)
    record: Record = {"status": "diverged", "probes": len(z), "decisions": None}
    if not diverged(train) and np.isfinite(val).all() and np.isfinite(probe).all():
        record |= {"status": "ok", "decisions": base64.b64encode(np.packbits(probe > 0).tobytes()).decode()}
        values |= {
            "reliance": measures.reliance(probe, z),
            "angle": measures.boundary_angle(probe, z),
            "train_accuracy": measures.accuracy(train, sample.train.y),
            "val_accuracy": measures.accuracy(val, sample.val.y),
            "train_mse": float(np.mean((train - sample.train.y) ** 2)),
        }
        if measures.is_binary(z):
            values |= measures.congruence(probe, z)
        values |= {name: float(value) for name, value in learner.measure(model, sample, device).items()}
    return record | {"measures": {name: value for name, value in values.items() if np.isfinite(value)}}


def of_own(function: Callable[[Any, Sample], Any], model: nn.Module, sample: Sample) -> float | None:
    """A user's measure; None if it is not finite. It gets copies, so that what it changes reaches no other."""
    found = function(copy.deepcopy(model).cpu().eval(), copy.deepcopy(sample))
    found = found.detach() if hasattr(found, "detach") else found
    if np.size(values := np.asarray(found)) != 1 or values.dtype.kind not in "biuf":
        raise TypeError(f"it must return one number, not {' '.join(repr(found).split()):.60}")
    return float(values.item()) if np.isfinite(values).all() else None


def measures_of(record: Record) -> dict[str, float]:
    """The library's and the learner's measures of a stored run; NaN for those that it lacks."""
    counterparts = sorted(name.removeprefix("optimal_") for name in record["measures"])
    values = dict.fromkeys([*MEASURES, *counterparts], np.nan) | record["measures"]
    values["bias"] = values["reliance"] - values["optimal_reliance"]
    values["angle_bias"] = values["angle"] - values["optimal_angle"]
    return values


def decisions_of(record: Record) -> np.ndarray | None:
    """A stored run's ±1 decision on each probe; None if it diverged."""
    if record["decisions"] is None:
        return None
    packed = np.frombuffer(base64.b64decode(record["decisions"]), np.uint8)
    return np.unpackbits(packed, count=record["probes"]).astype(np.int8) * 2 - 1
