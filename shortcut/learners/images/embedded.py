"""Tasks whose inputs are a frozen network's features. They are here, and not among the tasks, since they run one."""

import warnings
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from shortcut import checks
from shortcut.data.assets import Asset, check_asset, images
from shortcut.data.reviews import planted, read_reviews
from shortcut.learners import devices
from shortcut.registry import register
from shortcut.tasks.natural import Natural
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Probe, Sample, Split


@register("Embedded")
@dataclass(frozen=True)
class Embedded:
    """A task of images as a backbone's features, for any learner of vectors. Only the features are held in memory.

    Args:
        data: a `Natural` task, whose `image_size` then has no effect. Or a data set with its own three splits, which
            are used whole, with the test images as probes. A warning lists any unreadable ones, which are left out.
        weights: from `sc.backbone`.
        whole_picture: whether the network sees all of each picture, or only the centre crop of its makers, as in
            published results. Your own images are always seen whole.

    Example:
        >>> import itertools, pandas as pd, transformers, shortcut as sc
        >>> from PIL import Image
        >>> table = pd.DataFrame(itertools.product([0, 1], "AB", ["train", "val", "test"]), columns=["y", "z", "fold"])
        >>> table["photo"] = [f"{row}.png" for row in table.index]
        >>> table.to_csv("labels.csv")
        >>> for name in table.photo:
        ...     Image.new("RGB", (40, 30)).save(name)
        >>> transformers.ResNetModel(transformers.ResNetConfig(depths=[1], hidden_sizes=[8])).save_pretrained("tiny")
        >>> _ = transformers.ViTImageProcessorPil(size=32).save_pretrained("tiny")
        >>> data = sc.dataset("labels.csv", file="photo", label="y", attribute="z", split="fold")
        >>> sc.Embedded(data, sc.backbone("tiny")).sample(0).train.x.shape
        (4, 8)
    """

    METHOD_VERSION = 1

    data: Asset | Natural
    weights: Asset
    whole_picture: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.data, Natural) and not any(getattr(self.data, "splits", ())[4:8]):
            raise ValueError("data must have training, validation and test rows: read it with sc.dataset(..., split=)")
        check_asset("weights", self.weights, "sc.backbone(name)", "backbone")
        own = self.dataset.name == "table"
        checks.set_fields(self, whole_picture=checks.flag("whole_picture", self.whole_picture) or own)

    @property
    def dataset(self) -> Asset:
        """The data set that the images come from."""
        return self.data.data if isinstance(self.data, Natural) else self.data

    def check(self, seed: int) -> None:
        """Name any image that a `Natural` task draws and that cannot be read."""
        if isinstance(self.data, Natural):
            self.data.check(seed)

    def sample(self, seed: int) -> Sample:
        """Give the features of a seed's images. Those of a data set's own splits are the same for every seed."""
        return _embedded(self, seed if isinstance(self.data, Natural) else 0, devices.current())


@lru_cache(8)  # so that the runs of a sweep share one copy
def _embedded(task: Embedded, seed: int, device: str) -> Sample:
    from shortcut.learners.images.embedding import embed_files

    index = images(task.dataset)
    crop = not task.whole_picture
    if isinstance(task.data, Natural):
        names = index.rows.file[task.data.rows(seed)].tolist()
        x, problems = embed_files(index.pictures, task.weights, device, crop, names)
        index.refuse(problems)  # since the task's groups have exact sizes
        return task.data.sample_of(x)

    x, problems = embed_files(index.pictures, task.weights, device, crop)
    if len(problems) > len(x) / 2:  # what is left is hardly the same data set
        index.refuse(problems)
    if problems:
        warnings.warn("\n".join(["These images cannot be read, and are left out:", *problems]), stacklevel=1)
    split = np.where(np.isnan(x[:, 0]), -1, index.rows.split)
    return _sample(x, index.rows[["shortcut", "core"]].to_numpy(), split)


@register("Phrased")
@dataclass(frozen=True)
class Phrased:
    """Embedded film reviews, with a phrase that goes with the positive ones. It says nothing in the probes.

    Half of the reviews are for training, a fifth are for validation, and the rest are probes.

    Args:
        data: from `shortcut.data.reviews.reviews(folder)`.
        weights: from `shortcut.learners.images.weights.encoder(name)`.
        shortcut_predictivity: how often the phrase is in a positive review and absent from a negative one.
        repetitions: how many times a review that has the phrase has it.
        phrase: the words to plant.

    Example:
        >>> import pathlib, transformers, shortcut as sc
        >>> from shortcut.data.reviews import reviews
        >>> from shortcut.learners.images.weights import encoder
        >>> for name in ("train.tsv", "dev.tsv", "test.tsv"):
        ...     _ = pathlib.Path(name).write_text("Sentiment,Text" + "\\nPositive,good\\nNegative,bad" * 10)
        >>> config = transformers.BertConfig(vocab_size=9, hidden_size=12, num_hidden_layers=1)
        >>> for part in (transformers.BertTokenizer(), transformers.BertModel(config)):
        ...     _ = part.save_pretrained("tiny")
        >>> sc.Phrased(reviews("."), encoder("tiny"), repetitions=2).sample(0).train.x.shape
        (30, 12)
    """

    METHOD_VERSION = 1

    data: Asset
    weights: Asset
    shortcut_predictivity: float = 0.9
    repetitions: int = 1
    phrase: str = "Seen on a plane."

    def __post_init__(self) -> None:
        check_asset("data", self.data, "reviews(folder)", "reviews")
        check_asset("weights", self.weights, "encoder(name)", "encoder")
        checks.instance("phrase", self.phrase, str)
        checks.set_fields(
            self,
            shortcut_predictivity=checks.number("shortcut_predictivity", self.shortcut_predictivity, 0.5, 1),
            repetitions=checks.whole("repetitions", self.repetitions, 0, 32),
        )

    def sample(self, seed: int) -> Sample:
        """Draw the splits, and the reviews that have the phrase."""
        rng = stream(seed, "phrases")
        core = read_reviews(self.data.path()).core.to_numpy()
        split = np.digitize(rng.permutation(len(core)) / len(core), [0.5, 0.7])
        agrees = rng.random(len(core)) < np.where(split == 2, 0.5, self.shortcut_predictivity)
        shortcut = np.where(agrees, core, -core)
        marked, plain = (
            _reviews(self.data, self.weights, self.phrase, count, devices.current()) for count in (self.repetitions, 0)
        )
        return _sample(np.where(shortcut[:, None] > 0, marked, plain), np.column_stack([shortcut, core]), split)


@lru_cache(8)
def _reviews(data: Asset, weights: Asset, phrase: str, repetitions: int, device: str) -> np.ndarray:
    from shortcut.learners.images.embedding import embed_texts

    texts = [planted(text, phrase, repetitions) for text in read_reviews(data.location).text]
    return embed_texts(texts, weights, device)


def _sample(x: np.ndarray, z: np.ndarray, split: np.ndarray) -> Sample:
    train, val = (Split(x[rows], z[rows, 1], z[rows]) for rows in (split == 0, split == 1))
    return Sample(train, val, Probe(x[split == 2], z[split == 2]))
