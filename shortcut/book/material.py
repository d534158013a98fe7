"""Which data a chapter's sweep uses: the reader's own, else that of stored runs, else the stand-in."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from json import dumps
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.book.chapter import Chapter
from shortcut.book.outputs import count, plain
from shortcut.book.plans import Part, Plan
from shortcut.data.assets import Asset, dataset
from shortcut.data.layouts import Columns
from shortcut.data.reviews import reviews
from shortcut.learners.images.pretrained import backbone, encoder, resnet50
from shortcut.learners.learner import declared, name_of, training_of
from shortcut.runs.store import keys
from shortcut.runs.store.shards import Store
from shortcut.tasks import binary

Design = Callable[..., Iterable[tuple[Any, ...]]]
READERS: dict[str, Callable[[str], Asset]] = {read.__name__: read for read in (resnet50, backbone, encoder, reviews)}


def given(chapter: Chapter, *names: str) -> dict[str, Asset | None]:
    """The assets at the paths in these parameters; None for each if no path is given.

    A parameter `backbone` takes the place of `resnet50`, and `columns` names those of a `table`.
    """
    p = vars(chapter.settings)
    if p.get("backbone") and p.get("resnet50"):
        raise ValueError("Give backbone or resnet50, not both")
    sources = {name: "backbone" if name == "resnet50" and p.get("backbone") else name for name in names}
    if len({bool(p[source]) for source in sources.values()}) > 1:
        raise ValueError(f"Give a path for each of {' and '.join(names)}, or for none")
    return {name: _read(source, p) if p[source] else None for name, source in sources.items()}


def _read(name: str, p: Mapping[str, Any]) -> Asset:
    if name in READERS:
        return READERS[name](p[name])
    if name == "table":
        checks.whole("The number of columns (file, label, attribute and perhaps split)", len(p["columns"]), 3, 4)
        return dataset(p[name], **dict(zip(Columns._fields, p["columns"], strict=False)))
    return dataset(p[name], name, p["attributes"]) if name == "celeba" else dataset(p[name], name)


def plan(
    chapter: Chapter,
    design: Design,
    assets: Mapping[str, Asset | None],
    stand_in: Mapping[str, Asset] | None = None,
    name: str = "",
) -> Plan | None:
    """The runs of `design(**assets)`, which gives each sweep as a `Part` or a plain tuple, as one plan.

    An asset that is None is looked for in the stores, and used if they hold every run. Failing that the
    stand-in is used, and with none there is no plan.
    """
    options = [[asset] if asset else stored(chapter, role) for role, asset in assets.items()]
    candidates = [dict(zip(assets, chosen, strict=True)) for chosen in product(*options)]
    for chosen in [*candidates, *([stand_in] if stand_in else [])]:
        try:
            parts = [Part(*part) for part in design(**chosen)]
        except ValueError:
            if all(asset.present for asset in chosen.values()):
                raise
            continue  # these settings are beyond a data set that the reader did not ask for
        found = Plan.of(chapter, parts, name=name)
        if all(asset.present for asset in found.assets) or not chapter.runner.missing(found.runs):
            return chapter.adopt(found)
    return None


def published(chapter: Chapter, design: Design, name: str, own: bool) -> list[Plan]:
    """Plans of `design(waterbirds, backbone)` on the published splits: the reader's `own`, else each stored one."""
    p = chapter.settings
    options: list[dict[str, Asset | None]]
    if own:
        options = [{"waterbirds": dataset(p.waterbirds, split="split"), "backbone": backbone(p.backbone)}]
    else:
        options = [{"waterbirds": None, "backbone": weights} for weights in stored(chapter, "backbone")]
    return [found for assets in options if (found := plan(chapter, design, assets, name=name))]


def at_hand(plan: Plan, stand_in: Mapping[str, Asset]) -> list[Asset]:
    """Data that can be drawn or trained on now: the plan's, or the stand-in if only its stored runs are here."""
    return plan.assets if all(asset.present for asset in plan.assets) else list(stand_in.values())


def stored(chapter: Chapter, name: str) -> list[Asset]:
    """The data sets or weights of one name that stored runs were made with."""
    shards = (path for store in chapter.runner.stores for path in store.shards())
    found = dict.fromkeys(asset for path in shards for asset in _assets_in(path))
    wanted = tuple(getattr(chapter.settings, "attributes", ()))
    return [asset for asset in found if asset.name == name and (name != "celeba" or asset.attributes == wanted)]


@cache  # a shard never changes
def _assets_in(shard: Path) -> list[Asset]:
    def within(description: Any) -> Iterator[Asset]:
        if description["kind"] == "Asset":
            yield keys.rebuild(description)
        for part in description.values():
            yield from within(part) if isinstance(part, dict) else ()

    records = (record for record, _ in Store(shard.parent).read_shard(shard))
    return list(dict.fromkeys(asset for r in records for part in (r["task"], r["learner"]) for asset in within(part)))


def credit(plan: Plan, *, seeds: bool = True) -> str:
    """A caption's last sentences: the data, image size, network and seeds behind a figure."""
    first: Any = plan.runs[0]
    task, training, assets = first.task, training_of(first.learner), plan.assets
    data = (
        " over ".join(plain(asset) if asset.columns else str(asset) for asset in keys.assets(task))
        or f"synthetic {name_of(task)}"
    )
    if hasattr(task, "image_size"):
        data += f", at {task.image_size} px"
    network = declared(first.learner).described()
    if training:
        network += f", {count(training.epochs, 'epoch')}"
    cells = Counter(cell for cell, _ in {(dumps(run.task_description), run.seed) for run in plan.runs}).values()
    text = f"Data: {data}. Network: {network}."
    if seeds:
        text += f" Seeds: {' to '.join(map(str, sorted({min(cells), max(cells)})))}."
    if any(asset.stands_in for asset in assets):
        return f"{text} **This is the stand-in, and says nothing of real birds.**"
    if not all(asset.present for asset in assets):
        return f"{text} These are stored runs on [real images](../book/guide/data.md), not rechecked in this build."
    return text


def probes(plan: Plan) -> np.ndarray:
    """The shortcut and the core of each probe of the plan's first image task, even if its images are not here."""
    task: Any = plan.runs[0].task
    return binary.probes(getattr(task, "probes_per_group", task.probe_size // 2))


def example_sized(task: Any, learner: Any, epochs: int) -> tuple[Any, Any]:
    """A task and network shrunk to a worked example's few seconds, whatever the scale."""
    sizes = {"image_size": 56, "train_size": 800, "val_size": 200, "probe_size": 200}
    task = replace(
        task, **{name: min(most, getattr(task, name)) for name, most in sizes.items() if hasattr(task, name)}
    )
    training = replace(learner.training, epochs=min(epochs, learner.training.epochs))
    return task, replace(learner, base_width=min(learner.base_width, 8), training=training)


def by_probe(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each run and kind of `probes`, with its `accuracy`."""
    return _long(runs, "probes", {"congruent_accuracy": "congruent", "incongruent_accuracy": "incongruent"})


def by_split(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each run and `split`, training or validation, with its `accuracy`."""
    return _long(runs, "split", {"train_accuracy": "training", "val_accuracy": "validation"})


def _long(runs: pd.DataFrame, name: str, kinds: dict[str, str]) -> pd.DataFrame:
    long = runs.melt([column for column in runs if column not in kinds], list(kinds), name, "accuracy")
    return long.assign(**{name: long[name].map(kinds)})
