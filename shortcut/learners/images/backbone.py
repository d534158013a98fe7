"""Frozen networks, whose features of each image or text are computed once."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from shortcut.data import files
from shortcut.data.assets import Asset
from shortcut.learners.images.feature_cache import FeatureCache, name_of
from shortcut.learners.images.resnet_layers import STATISTICS, layout
from shortcut.learners.scoring import as_float, forward

CPU_BATCH, DEVICE_BATCH = 4, 16


class Frozen(nn.Module):
    """Pooled features. It stays in evaluation mode, so that its batch statistics are frozen too."""

    mean: Tensor
    spread: Tensor

    def __init__(self, weights: Asset, input_size: int = 224) -> None:
        super().__init__()
        self.digest, self.input_size = weights.digest, input_size
        self.network, self.processor = read(weights, weights.location)
        config = self.network.config
        self.outputs: int = config.hidden_sizes[-1] if hasattr(config, "hidden_sizes") else config.hidden_size
        for name, values in zip(("mean", "spread"), _statistics(self.processor), strict=True):
            self.register_buffer(name, torch.tensor(values).reshape(-1, 1, 1))
        self.eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, x: Tensor) -> Tensor:
        """A task's images, from 0 to 1. The task has framed them, so they are resized and not cropped again."""
        if x.ndim != 4 or x.shape[1] != 3:
            raise ValueError(f"This learner needs images of shape (3, height, width), not {tuple(x.shape[1:])}")
        return self._pooled(nn.functional.interpolate((x - self.mean) / self.spread, self.input_size, mode="bilinear"))

    def _pooled(self, pixels: Tensor) -> Tensor:
        safe = layout(getattr(self.network.config, "embedding_size", self.outputs), pixels.device)
        self.network.to(memory_format=safe)
        pixels = pixels.contiguous(memory_format=safe)
        if self.network.config.model_type == "vit":  # whose pooler is not trained, and so not published
            return self.network(pixels, interpolate_pos_encoding=True).last_hidden_state[:, 0]
        return self.network(pixels).pooler_output.flatten(1)

    def features(self, x: np.ndarray, device: str) -> np.ndarray:
        """The features of a task's images. Runs that differ only in predictivity share most of theirs."""
        names = [name_of(f"{image.dtype}{image.shape}".encode() + image.tobytes()) for image in x]
        return self._cached(
            str(self.input_size), names, lambda rows: self(as_float(torch.tensor(x[rows], device=device))), device
        )

    def features_of_files(
        self, folder: Path, paths: Sequence[str], device: str, advance: Callable[[int], object] = lambda count: None
    ) -> np.ndarray:
        """The features of image files, each resized, cropped and normalised as the network's makers prescribe."""
        from PIL import ImageOps

        def compute(rows: np.ndarray) -> Tensor:
            images = [ImageOps.exif_transpose(files.open_image(folder, paths[row])) for row in rows]
            return self._pooled(self.processor(images, return_tensors="pt").pixel_values.to(device))

        return self._cached(
            "files", [name_of(files.read_image(folder, path)) for path in paths], compute, device, advance
        )

    def _cached(
        self,
        framing: str,
        names: list[str],
        compute: Callable[[np.ndarray], Tensor],
        device: str,
        advance: Callable[[int], object] = lambda count: None,
    ) -> np.ndarray:
        self.to(device)
        cache = FeatureCache(f"{self.digest}-{framing}-{torch.device(device).type}", self.outputs)
        size = CPU_BATCH if device == "cpu" else DEVICE_BATCH
        with torch.no_grad():  # always a full batch, since the rounding may depend on its size
            return cache.features(names, lambda rows: compute(np.resize(rows, size)).cpu().numpy(), size, advance)


def features_of_texts(weights: Asset, texts: Sequence[str]) -> np.ndarray:
    """Sentence embeddings: the mean of an encoder's token vectors, scaled to length 1."""
    network, tokenizer = read(weights, weights.location)
    order = np.argsort([len(text) for text in texts], kind="stable")  # so that a batch needs little padding

    @torch.no_grad()
    def compute(rows: list[int]) -> np.ndarray:
        tokens = tokenizer([texts[row] for row in order[rows]], padding=True, truncation=True, return_tensors="pt")
        total = (network(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
        return nn.functional.normalize(total).numpy()

    cache = FeatureCache(f"{weights.digest}-texts-cpu", network.config.hidden_size)
    return cache.features([name_of(texts[row].encode()) for row in order], compute, DEVICE_BATCH)[np.argsort(order)]


def _statistics(processor: Any) -> tuple[Any, Any]:
    """The mean and spread that turn pixels from 0 to 1 into what the network expects."""
    if processor is None:
        return STATISTICS["imagenet"]
    white = 255 * processor.rescale_factor if processor.do_rescale else 255
    mean, spread = (processor.image_mean, processor.image_std) if processor.do_normalize else (0, 1)
    return (np.array(mean) / white).tolist(), (np.array(spread) / white).tolist()


@lru_cache(1)
def read(weights: Asset, folder: str) -> tuple[Any, Any]:
    """A network, refused unless its weights fill it exactly, and its preprocessing. `sc.resnet50()` has none."""
    from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    options: dict[str, Any] = {"add_pooling_layer": False} if weights.attributes == ("vit",) else {}
    try:
        with _without_load_report():
            network, report = AutoModel.from_pretrained(
                folder,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
                ignore_mismatched_sizes=True,
                **local,
                **options,
            )
        reader: Any = {"backbone": AutoImageProcessor, "encoder": AutoTokenizer}.get(weights.name)
        processor = reader.from_pretrained(folder, **local) if reader else None
    except Exception as error:  # transformers and safetensors have no one base class for their failures
        raise ValueError(f"Cannot load the network in {folder}: {str(error).partition(chr(10))[0]}") from None
    faults = {
        "missing": report["missing_keys"],
        "of another shape": [name for name, *_ in report["mismatched_keys"]],
        "left over": [
            name for name in report["unexpected_keys"] if not {"classifier", "pooler"} & set(name.split("."))
        ],
    }
    for fault, names in faults.items():
        if names:
            raise ValueError(
                f"The weights in {folder} do not fit its config.json: {len(names)} are {fault}, such as {min(names)}."
            )
    return network.requires_grad_(False), processor


@contextmanager
def _without_load_report() -> Iterator[None]:
    """Hide the loader's progress bar, and the table of weights that `read` checks itself. Other warnings show."""
    from transformers.utils import logging as loader

    def other(record: logging.LogRecord) -> bool:
        return "LOAD REPORT" not in record.getMessage()

    logger, had_bar = logging.getLogger("transformers.modeling_utils"), loader.is_progress_bar_enabled()
    logger.addFilter(other)
    loader.disable_progress_bar()
    try:
        yield
    finally:
        logger.removeFilter(other)
        if had_bar:
            loader.enable_progress_bar()


class Readout(nn.Module):
    """A score of frozen features: linear in `Pretrained`, and any learner's model in `OnFeatures`."""

    def __init__(self, frozen: Frozen, linear: nn.Module) -> None:
        super().__init__()
        self.frozen, self.linear = frozen, linear

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(self.frozen(x))

    def remembered_scores(self, x: np.ndarray, device: str) -> Tensor:
        """What `scoring.scores` calls in place of `forward`."""
        return forward(self.linear, torch.tensor(self.frozen.features(x, device), device=device))
