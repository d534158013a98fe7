"""Turning images, texts or a loader's batches into vectors."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.statistics.ranks import for_each_class
from shortcut.data.files import SUFFIXES
from shortcut.data.folders import class_folders
from shortcut.data.formats import limit
from shortcut.data.pictures import Pictures
from shortcut.learners.pretrained import ENCODER_NAME, HUB_NAME, backbone, encoder

MAX_IMAGES = 250_000  # whose features are held in memory


@dataclass(repr=False)
class Embeddings:
    """What `embed` returns, with a row for each example. Whatever is not known is None.

    Attributes:
        vectors: The embeddings. Those of an unreadable image are NaN.
        labels: The classes, from their folders or the loader.
        scores: The logits of your own model.
        images: The pictures, for `sc.discover` to show. Their `names` are their files.
        prediction: The classes that your own model gives.
        split: The names of any train and test folders.
    """

    vectors: np.ndarray
    labels: np.ndarray | None = None
    scores: np.ndarray | None = None
    images: Pictures | None = None
    prediction: np.ndarray | None = None
    split: np.ndarray | None = None


def embed(data: Any, model: Any = None, *, transform: Callable | None = None, device: str = "auto") -> Embeddings:
    """Compute a vector for each image or text, with a published network or with your own.

    Args:
        data: A folder with a folder of images for each class, or a list of image files or of texts. For your own
            model, also a DataLoader of `(inputs, labels)` or of dicts. One that shuffles is read in its data's order.
        model: The name on the model hub, or the folder, of a network of transformers or timm, which sees each picture
            whole. The default is a ResNet-50, or MiniLM for texts. Or an `nn.Module`, which is left as it was, and
            whose vectors are the inputs of its last linear layer.
        transform: For your own model on image files, the function that turns a PIL image into its input.
        device: Where a published network runs. Your own runs where it is.

    Example:
        >>> import torch, shortcut as sc
        >>> model = torch.nn.Sequential(torch.nn.Linear(5, 8), torch.nn.ReLU(), torch.nn.Linear(8, 3))
        >>> rows = torch.utils.data.TensorDataset(torch.randn(6, 5), torch.arange(6) % 3)
        >>> seen = sc.embed(torch.utils.data.DataLoader(rows, batch_size=4, shuffle=True), model)
        >>> seen.vectors.shape, seen.scores.shape, seen.labels.tolist()
        ((6, 8), (6, 3), [0, 1, 2, 0, 1, 2])
    """
    import torch
    from torch.utils.data import DataLoader

    from shortcut.audits.inputs import own_model

    known: dict[str, Any] = {}
    if isinstance(data, str | Path):
        folder = Path(data).expanduser().resolve()
        table = class_folders(folder)
        data = Pictures(folder, table.file)
        known = {"labels": np.array(table.label), "split": np.array(table.split) if "split" in table else None}
    elif not isinstance(data, DataLoader):
        data = _pictures_or_texts(data)
    if isinstance(data, Pictures):
        known["images"] = data

    if not isinstance(model, torch.nn.Module):
        if isinstance(data, DataLoader) or transform:
            raise ValueError("A DataLoader or a transform is for your own nn.Module. A named one takes files or texts.")
        vectors, problems = features(data, model, device)
        if problems:
            warnings.warn(
                "\n".join(["These images cannot be read, so their vectors are NaN:", *problems]), stacklevel=2
            )
        return Embeddings(vectors, **known)

    if isinstance(data, Pictures) and transform:
        data = own_model.loader_of(data, transform)
    if not isinstance(data, DataLoader):
        raise ValueError("Your own model needs a DataLoader, or for image files a transform= that prepares each one")
    model = own_model.unwrapped(model)
    seen = Embeddings(**own_model.run(model, data) | known)
    if seen.scores is not None and seen.labels is not None:
        logits = for_each_class(seen.scores)
        try:
            classes = own_model.classes_of(model, logits, seen.labels.ravel())
        except ValueError as error:  # the vectors still stand
            warnings.warn(f"There is no `prediction`. {error}", stacklevel=2)
            return seen
        if len(classes) == logits.shape[1]:
            seen.prediction = np.take(classes, logits.argmax(axis=1))
    return seen


def _pictures_or_texts(data: Any) -> Pictures | pd.Series:
    items = list(data)
    if not any(isinstance(item, str | Path) for item in items):
        raise ValueError("The data must be a folder, a list of image files or of texts, or a DataLoader")
    column = pd.Series(items).fillna("").map(str)
    if column.str.lower().str.endswith(SUFFIXES).mean() > 0.5 or os.path.isfile(column[0]):
        return Pictures(Path(Path.cwd().anchor), column.map(os.path.expanduser).map(os.path.abspath))
    return column


def features(data: Pictures | pd.Series, model: Any, device: str) -> tuple[np.ndarray, list[str]]:
    """Return a published network's features of pictures or texts, with NaN and a sentence for each unreadable file."""
    from shortcut.learners.images.embedding import embed_files, embed_texts

    if isinstance(data, pd.Series):
        return embed_texts(data.tolist(), encoder(model or ENCODER_NAME), device), []
    limit(len(data.names), MAX_IMAGES, "images")
    vectors, problems = embed_files(data, backbone(model or HUB_NAME), device, reduced=True)
    if np.isnan(vectors[:, 0]).all():
        raise ValueError(f"No image can be read: {problems[0]}")
    return vectors, problems
