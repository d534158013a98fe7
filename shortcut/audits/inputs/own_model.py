"""A user's own PyTorch model: reading what its last layer gets, and giving a copy of it a new one."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from inspect import signature
from itertools import product
from operator import length_hint
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from PIL import Image
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn
from torch.utils import data

from shortcut.audits.statistics.ranks import for_each_class
from shortcut.data.pictures import Pictures
from shortcut.learners import devices
from shortcut.progress import Progress, tell

SHUFFLERS = (data.RandomSampler, data.SubsetRandomSampler, data.WeightedRandomSampler)
BATCH = 32
THUMBNAIL = (128, 128)
CLEARLY_BETTER = 0.5  # what another order of the outputs adds to the sum of the classes' accuracies
NEVER = -1e4  # the logit of a class that the repair did not have
# For each model that has been run and still exists, the name of the linear layer that gave its scores, or None.
LAST_LAYERS: WeakKeyDictionary = WeakKeyDictionary()


class Thumbnails(Pictures):
    """Small copies of the pictures that a model was given. They are in memory, and have no files."""

    def __init__(self) -> None:
        super().__init__(Path(), [])
        self._contents: list[io.BytesIO] = []

    def add(self, batch: Tensor) -> None:
        """Keep a batch. The first one's range in each channel is taken as black to white, to undo a normalisation."""
        if not self.names:
            self._black = batch.amin((0, 2, 3), keepdim=True)
            self._white = batch.amax((0, 2, 3), keepdim=True)
        levels = 255 * ((batch - self._black) / (self._white - self._black)).nan_to_num().clip(0, 1)
        for pixels in levels.byte().expand(-1, 3, -1, -1).permute(0, 2, 3, 1).cpu().numpy():
            image = Image.fromarray(pixels)
            image.thumbnail(THUMBNAIL)
            self.names.append(str(len(self.names)))
            self._contents.append(io.BytesIO())
            image.save(self._contents[-1], "JPEG", quality=90, subsampling=0)

    def open(self, name: str, least: int = 0) -> Image.Image:
        return Image.open(self._contents[int(name)]).convert("RGB")


def unwrapped(model: nn.Module) -> nn.Module:
    """Return the model inside one that is compiled or runs in parallel, since those hide its layers and arguments."""
    model = getattr(model, "_orig_mod", model)
    return model.module if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel) else model


def loader_of(pictures: Pictures, transform: Callable) -> data.DataLoader:
    """Return a loader that reads some pictures and prepares each."""
    names: Any = pictures.names

    def batch(some: list[str]) -> Tensor:
        return torch.stack([transform(pictures.open(name)) for name in some])

    return data.DataLoader(names, BATCH, collate_fn=batch)


def run(model: nn.Module, loader: Any) -> dict[str, Any]:
    """Return the `vectors` that a model's last layer gets, and any `labels`, `scores` and `images`.

    A model that does not end in a linear layer has its outputs taken as the vectors, and has no scores.
    """
    if isinstance(getattr(loader, "sampler", None), SHUFFLERS):  # the user's other columns are in the data's order
        kept = {name: getattr(loader, name) for name in ("dataset", "batch_size", "collate_fn", "num_workers")}
        loader = data.DataLoader(sampler=getattr(loader.sampler, "indices", None), **kept)
    like = next(model.parameters(), torch.empty(0))
    accepted = signature(model.forward).parameters
    parts = defaultdict(list)
    pictures = Thumbnails()
    progress = Progress(length_hint(loader), "Running your model")
    with _watched(model) as calls, closing(progress):
        for batch in loader:
            inputs, label = _parted(batch)
            largest = max(inputs.values(), key=Tensor.numel)
            if largest.ndim == 4 and largest.shape[1] in (1, 3):
                pictures.add(largest)
            named = {key: _moved(inputs[key], like) for key in inputs if key in accepted}
            outputs = _tensors(model(**named) if named else model(_moved(largest, like)))
            name = _giver(calls, outputs.values())
            if name is None:
                parts["vectors"].append(_array(outputs.get("pooler_output", next(iter(outputs.values())))))
            else:
                parts["vectors"].append(_array(calls[name][0]))
                parts["scores"].append(_array(calls[name][1]))
            if label is not None:
                parts["labels"].append(label)
            progress.advance(1)
    if not parts:
        raise ValueError("The loader gives no batch")
    LAST_LAYERS[model] = name
    if name is None:
        tell("The model does not end in a linear layer, so its outputs are taken as the vectors.")
    found = {key: np.concatenate(batches) for key, batches in parts.items()}
    return found | {"images": pictures if pictures.names else None}


@contextmanager
def _watched(model: nn.Module) -> Iterator[dict[str, tuple[Tensor, Tensor]]]:
    """Evaluate a model, and keep what each of its linear layers of vectors last took and gave. Then undo all that."""
    names = {part: name for name, part in model.named_modules()}
    calls = {}

    def keep(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        if output.ndim == 2:
            calls[names[layer]] = inputs[0], output.clone()  # which an activation may change in place

    with ExitStack() as undo, devices.isolated(threads=None), torch.no_grad():
        for part in names:
            undo.callback(setattr, part, "training", part.training)
            if isinstance(part, nn.Linear):
                undo.enter_context(part.register_forward_hook(keep))
        model.eval()
        yield calls


def _moved(values: Tensor, like: Tensor) -> Tensor:
    """Give some inputs a parameter's device, and unless they are whole numbers, its precision."""
    return values.to(like) if values.is_floating_point() else values.to(like.device)


def _tensors(values: Any) -> dict[Any, Tensor]:
    """Give the tensors in a dict, in a tuple or alone, by their names or places."""
    if isinstance(values, Tensor):
        values = [values]
    pairs = values.items() if isinstance(values, Mapping) else enumerate(values)
    found = {key: value for key, value in pairs if isinstance(value, Tensor)}
    if not found:
        raise ValueError(
            "A batch must hold tensors, as (inputs, labels) or a dict with `labels`, and so must an output"
        )
    return found


def _parted(batch: Any) -> tuple[dict[Any, Tensor], Any]:
    """Part a batch into a model's inputs and the labels, which may be None."""
    if isinstance(batch, Mapping):
        inputs = dict(batch)
        label = inputs.pop("labels", inputs.pop("label", None))
    elif isinstance(batch, Tensor) or len(batch) == 1:
        return _tensors(batch), None
    else:
        inputs, label = batch[:2]
    return _tensors(inputs), label.cpu() if isinstance(label, Tensor) else label


def _giver(calls: dict[str, tuple[Tensor, Tensor]], outputs: Iterable[Tensor]) -> str | None:
    """Name the last layer whose logits the model returns, as they are or as probabilities."""
    for name, (_, logits) in reversed(calls.items()):
        forms = [logits, logits.softmax(1), logits.log_softmax(1), logits.sigmoid()]
        for output, form in product(outputs, forms):
            if output.numel() == form.numel() and torch.allclose(output.reshape_as(form).to(form), form, atol=1e-5):
                return name
    return None


def _array(values: Tensor) -> np.ndarray:
    return values.flatten(1).to("cpu", torch.float32, copy=True).numpy()


def classes_of(model: nn.Module, logits: np.ndarray, labels: np.ndarray) -> list[Any]:
    """Say which class each of a model's outputs stands for: its number, its name in transformers, or as sorted.

    The sorted order is only a convention, so it is refused if the model's `logits` on some rows plainly have another.
    """
    present, codes = np.unique(labels, return_inverse=True)
    names = getattr(getattr(model, "config", None), "id2label", {})
    for classes in (range(logits.shape[1]), [names[place] for place in sorted(names)]):
        if set(present) <= set(classes):
            return list(classes)
    if len(present) == logits.shape[1]:
        shares = np.zeros((len(present), len(present)))  # of each class's rows, by their highest output
        np.add.at(shares, (codes, logits.argmax(axis=1)), 1)
        shares /= shares.sum(axis=1, keepdims=True)
        if shares[linear_sum_assignment(-shares)].sum() - shares.trace() > CLEARLY_BETTER:
            raise ValueError(
                f"The model's outputs do not seem to follow the labels' sorted order, {present.tolist()[:6]}. Give "
                "each label as the number of its output, from 0."
            )
    return present.tolist()


def with_last_layer(
    model: nn.Module, rows: np.ndarray, classes: np.ndarray, vectors: np.ndarray, labels: np.ndarray
) -> nn.Module:
    """Copy a model, with a last layer that has these `rows` of weights and a bias for the `classes`.

    Some `vectors` with their `labels`, of every class, show which output is whose.
    """
    model = unwrapped(model)
    width = rows.shape[1] - 1
    fitting = {
        name: part for name, part in model.named_modules() if isinstance(part, nn.Linear) and part.in_features == width
    }
    heads = [name for name, part in fitting.items() if part.out_features in (1, len(set(labels)))]
    name = LAST_LAYERS.get(model, heads[0] if len(heads) == 1 else None)
    if name not in fitting:
        raise ValueError(
            f"The model's scores are not known to come from one linear layer of {width} inputs, the vectors' width. "
            "If they do, take the vectors from sc.embed(loader, model), which finds it. If not, use `predict`."
        )
    old = fitting[name]
    scores = old(torch.tensor(vectors).to(old.weight)).detach()
    outputs = classes_of(model, for_each_class(_array(scores)), labels)
    parameters = np.zeros((len(outputs), width + 1))
    parameters[:, -1] = NEVER
    parameters[list(map(outputs.index, classes))] = rows
    if old.out_features == 1 and len(outputs) == 2:
        parameters = np.diff(parameters, axis=0)
    new = nn.utils.skip_init(nn.Linear, width, len(parameters)).to(old.weight)
    new.load_state_dict({"weight": torch.tensor(parameters[:, :-1]), "bias": torch.tensor(parameters[:, -1])})
    # With the old layer entered as already copied, the new one takes its place wherever it is used.
    return deepcopy(model, {id(old): new}).eval()
