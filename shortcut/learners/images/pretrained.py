"""Learning on a frozen image network: a readout (Hermann et al. Fig. B.9, bottom row), or any learner."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from shortcut import checks
from shortcut.data.assets import BACKBONES, Asset
from shortcut.learners.images.resnet import RECIPES
from shortcut.learners.learner import Epochs, Models, Staged
from shortcut.learners.remedies.remedies import Remedy
from shortcut.learners.training import Training
from shortcut.registry import register
from shortcut.tasks.sample import Sample, Split

if TYPE_CHECKING:
    from torch import nn

    from shortcut.learners.images.backbone import Frozen

HUB_NAME = "microsoft/resnet-50"
FILES = ("config.json", "model.safetensors")  # never a pickle
FORWARD_OPERATIONS = 8.2e9  # of a ResNet-50 at 224 px
PREPROCESSING = "preprocessor_config.json"


def backbone(source: str | Path) -> Asset:
    """A ResNet, ConvNeXt, ViT or DINOv2 with its own preprocessing: a folder, or a name on the model hub.

    It is downloaded once. No pickle is loaded, and no code of the model's is run.
    """
    return _weights("backbone", source, (*FILES, PREPROCESSING), BACKBONES)


def resnet50(source: str | Path = HUB_NAME) -> Asset:
    """A ResNet with ImageNet's normalisation: a folder, or a name on the model hub, which is downloaded once."""
    return _weights("resnet50", source, FILES, ("resnet",))


def encoder(source: str | Path) -> Asset:
    """A BERT that embeds sentences, such as sentence-transformers/all-MiniLM-L6-v2."""
    return _weights("encoder", source, (*FILES, "tokenizer.json", "tokenizer_config.json"), ("bert",))


def _weights(name: str, source: str | Path, needed: Sequence[str], families: Collection[str]) -> Asset:
    checks.require_extra("pretrained", "transformers", "The pretrained network")
    # The configuration comes first, so that nothing large is downloaded for a model that is then refused.
    family = _family(_file(source, FILES[0], needed))
    if family not in families:
        advice = " Use sc.backbone for it." if name == "resnet50" and family in BACKBONES else ""
        kind = "a text encoder" if name == "encoder" else "an image backbone"
        raise ValueError(
            f"{source} is a model of type {family!r}, and this needs {kind} of type {' or '.join(families)}.{advice}"
        )
    paths, digest = [_file(source, file, needed) for file in needed], hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    described = (family,) if name == "backbone" else ()
    weights = Asset(name, digest.hexdigest()[:24], attributes=described, location=str(paths[0].parent.resolve()))

    from shortcut.learners.images.backbone import read

    read(weights, weights.location)
    return weights


def _family(config: Path) -> str:
    try:
        return str(json.loads(config.read_bytes())["model_type"])
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{config} names no model_type, so it is not a model saved by transformers.") from None


def _file(source: str | Path, file: str, needed: Sequence[str]) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    folder = Path(source).expanduser()
    if folder.is_dir():
        if not (folder / file).is_file():
            raise ValueError(f"{folder} has no {file}. It needs {', '.join(needed)}.")
        return folder / file
    try:
        cached = try_to_load_from_cache(str(source), file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(str(source), file))
    except Exception as error:  # the hub's client has no one base class for its failures
        raise ValueError(
            f"{str(source)!r} is no folder here, and the model hub did not supply its {file} ({type(error).__name__}). "
            f"Copy the model's {', '.join(needed)} into a folder, and give that folder's path instead; "
            "in a chapter, -p resnet50 FOLDER"
        ) from None


@register("Pretrained")
@dataclass(frozen=True)
class Pretrained(Staged):
    """Images are resized to `input_size`, and the readout trains by the "augmented" recipe of `ResNet`.

    With `augment` off, each image's features are computed once and not once an epoch. That is 15 times faster,
    and departs from the paper, which crops and flips.
    """

    METHOD_VERSION: ClassVar[int] = 1

    weights: Asset
    input_size: int = 224
    augment: bool = True
    training: Training = field(default=replace(RECIPES["augmented"], epochs=15))

    def __post_init__(self) -> None:
        _check_backbone(self)
        checks.instance("augment", self.augment, bool)
        checks.instance("training", self.training, Training)

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        import torch

        from shortcut.learners.images.backbone import Readout
        from shortcut.learners.images.resnet_layers import crop_and_flip
        from shortcut.learners.steps.loop import Job, Plain, warmed_up

        frozen, training = _backbone(self), warmed_up(self.training)

        def trained(data: Split, seed: int) -> Iterator[nn.Module]:
            torch.manual_seed(seed)
            linear = torch.nn.Linear(frozen.outputs, 1)
            if not self.augment:
                data = Split(frozen.features(data.x, device), data.y)
            job = Job([linear], [data], [seed], training, device)
            stepper = Plain(job, lambda x: frozen.to(device)(crop_and_flip(x))) if self.augment else Plain(job)
            return (Readout(frozen, model) for (model,) in stepper.train(epochs))

        runs = [list(trained(sample.train, seed)) for sample, seed in zip(samples, seeds, strict=True)]
        yield from zip(*runs, strict=True)

    def operations(self, task: Any) -> float:
        return _one_pass(self, task) * (self.training.epochs if self.augment else 1)

    def described(self) -> str:
        return f"frozen {self.weights} at {self.input_size} px" + ("" if self.augment else " with no augmentation")


@register("OnFeatures")
@dataclass(frozen=True)
class OnFeatures(Remedy):
    """Any learner of vectors, on the frozen network's features of the images. Nothing is cropped or flipped."""

    METHOD_VERSION: ClassVar[int] = 1

    weights: Asset
    input_size: int = 224

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_backbone(self)

    def stack_size(self, device: str) -> int:
        """One run at a time, since a sample of images is large."""
        return 1

    def stages(self, samples: Sequence[Sample], seeds: Sequence[int], device: str, epochs: Epochs) -> Iterator[Models]:
        from shortcut.learners.images.backbone import Readout

        frozen = _backbone(self)
        features = [sample.mapped(lambda x: frozen.features(x, device)) for sample in samples]
        for models in self.inner.fit_at(features, seeds, device, epochs):
            yield [Readout(frozen, model) for model in models]

    def unwrapped(self, model: Any, sample: Sample, device: str) -> tuple[nn.Module, Sample]:
        return model.linear, sample.mapped(lambda x: model.frozen.features(x, device))

    def operations(self, task: Any) -> float:
        return _one_pass(self, task)

    def described(self) -> str:
        return f"{self.inner.described()} of a frozen {self.weights} at {self.input_size} px"


def _one_pass(learner: Pretrained | OnFeatures, task: Any) -> float:
    return FORWARD_OPERATIONS * (learner.input_size / 224) ** 2 * getattr(task, "train_size", 0)


def _check_backbone(learner: Pretrained | OnFeatures) -> None:
    if checks.instance("weights", learner.weights, Asset).name not in ("backbone", "resnet50"):
        raise ValueError(f"weights must come from sc.backbone(name) or sc.resnet50(), not be {learner.weights}")
    checks.set_fields(learner, input_size=checks.whole("input_size", learner.input_size, 32, 1024))


def _backbone(learner: Pretrained | OnFeatures) -> Frozen:
    from shortcut.learners.images.backbone import Frozen

    if not learner.weights.present:
        raise ValueError(f"The network's weights are not on this machine. Get them with sc.{learner.weights.name}.")
    return Frozen(learner.weights, learner.input_size)
