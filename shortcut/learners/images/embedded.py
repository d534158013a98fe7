"""Tasks whose inputs are a frozen network's features. They are here, and not among the tasks, since they run one."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from shortcut import checks
from shortcut.data import files
from shortcut.data.assets import Asset, check_dataset, index_of
from shortcut.data.layouts import Index
from shortcut.data.reviews import planted, read_reviews
from shortcut.learners import devices
from shortcut.registry import register
from shortcut.tasks.natural import Natural
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Probe, Sample, Split


@register("Embedded")
@dataclass(frozen=True)
class Embedded:
    """Images as a backbone's features: those that a `Natural` task draws, or a data set's own splits, whole.

    The probes of a data set are its test images. Each file goes through the backbone's own preprocessing, whatever a
    task's `image_size`, and only the features are held in memory.
    """

    METHOD_VERSION: ClassVar[int] = 1

    data: Asset | Natural
    weights: Asset

    def __post_init__(self) -> None:
        if not isinstance(self.data, Natural) and not any(check_dataset("data", self.data).splits[4:8]):
            raise ValueError("data must have training, validation and test rows: read it with sc.dataset(..., split=)")
        _check_asset("weights", self.weights, "backbone")

    def check(self, seed: int) -> None:
        """Name any image that is missing."""
        if isinstance(self.data, Natural):
            self.data.check(seed)
        else:
            index = index_of(_present(self.data))
            files.require(index.folder, index.rows["file"].tolist())

    def sample(self, seed: int) -> Sample:
        """That of a data set is the same for every seed."""
        if isinstance(self.data, Natural):
            return _of_task(self.data, _present(self.weights), seed)
        return _of_splits(_present(self.data), _present(self.weights))


def _features(index: Index, rows: np.ndarray | slice, weights: Asset) -> np.ndarray:
    from shortcut.learners.images.backbone import Frozen

    names = index.rows["file"].iloc[rows].tolist()
    return Frozen(weights).features_of_files(index.folder, names, devices.resolve("auto"))


@lru_cache(8)
def _of_task(task: Natural, weights: Asset, seed: int) -> Sample:
    parts = task.rows(seed)
    x = _features(index_of(task.data), np.concatenate(parts), weights)
    return task.sample_of(np.split(x, np.cumsum([len(part) for part in parts[:-1]])))


@lru_cache(1)
def _of_splits(data: Asset, weights: Asset) -> Sample:
    index = index_of(data)
    x = _features(index, slice(None), weights)
    return _sample(x, index.rows[["shortcut", "core"]].to_numpy(), index.rows["split"].to_numpy())


@register("Phrased")
@dataclass(frozen=True)
class Phrased:
    """Embedded film reviews, with a phrase that goes with the positive ones. It says nothing in the probes.

    Half of the reviews are for training, a fifth for validation, and the rest are probes. `data` comes from
    `shortcut.data.reviews.reviews(folder)`, and `weights` from `shortcut.learners.images.pretrained.encoder(name)`.
    """

    METHOD_VERSION: ClassVar[int] = 1

    data: Asset
    weights: Asset
    shortcut_predictivity: float = 0.9
    repetitions: int = 1
    phrase: str = "Seen on a plane."

    def __post_init__(self) -> None:
        _check_asset("data", self.data, "reviews")
        _check_asset("weights", self.weights, "encoder")
        checks.instance("phrase", self.phrase, str)
        checks.set_fields(
            self,
            shortcut_predictivity=checks.number("shortcut_predictivity", self.shortcut_predictivity, 0.5, 1),
            repetitions=checks.whole("repetitions", self.repetitions, 0, 32),
        )

    def sample(self, seed: int) -> Sample:
        """A seed chooses the splits, and the reviews that have the phrase."""
        data, weights, rng = _present(self.data), _present(self.weights), stream(seed, "phrases")
        core = read_reviews(data.location)["core"].to_numpy()
        split = np.digitize(rng.permutation(len(core)) / len(core), [0.5, 0.7])
        shortcut = np.where(rng.random(len(core)) < np.where(split == 2, 0.5, self.shortcut_predictivity), core, -core)
        marked, plain = (_of_reviews(data, weights, self.phrase, count) for count in (self.repetitions, 0))
        return _sample(np.where(shortcut[:, None] > 0, marked, plain), np.column_stack([shortcut, core]), split)


@lru_cache(8)
def _of_reviews(data: Asset, weights: Asset, phrase: str, repetitions: int) -> np.ndarray:
    from shortcut.learners.images.backbone import features_of_texts

    texts = read_reviews(data.location)["text"]
    return features_of_texts(weights, [planted(text, phrase, repetitions) for text in texts])


def _sample(x: np.ndarray, z: np.ndarray, split: np.ndarray) -> Sample:
    train, val = (Split(x[rows], z[rows, 1], z[rows]) for rows in (split == 0, split == 1))
    return Sample(train, val, Probe(x[split == 2], z[split == 2]))


def _check_asset(name: str, value: Asset, kind: str) -> None:
    if checks.instance(name, value, Asset).name != kind:
        raise ValueError(f"{name} must come from {kind}(...), not be {value}")


def _present(asset: Asset) -> Asset:
    if not asset.present:
        raise ValueError(f"{asset} is not on this machine. Give its path or name to train on it.")
    return asset
