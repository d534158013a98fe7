"""A data set or a network's weights, known by content, so that its runs can be read where it is absent."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from shortcut import checks
from shortcut.data import drawn_birds, drawn_scenes, files, stand_in
from shortcut.data.layouts import CELEBA_ATTRIBUTES, READERS, Columns, Index, read_index
from shortcut.registry import register

HASHED_IMAGES, HASHED_SAMPLE = 20_000, 2000
PROBLEMS_SHOWN = 5
FULL_SIZES = {"waterbirds": 11_788, "cub": 11_788, "celeba": 202_599}
TITLES = {
    "waterbirds": "Waterbirds",
    "celeba": "CelebA",
    "cub": "CUB birds",
    "backgrounds": "backgrounds",
    "digits": "stand-in digits",
    "photographs": "crops of two photographs",
    "drawn birds": "drawn birds",
    "drawn scenes": "drawn water and forest",
    "resnet50": "ResNet-50",
    "reviews": "IMDb reviews",
}
BACKBONES = {"resnet": "ResNet", "convnext": "ConvNeXt", "vit": "ViT", "dinov2": "DINOv2"}


@register("Asset")
@dataclass(frozen=True)
class Asset:
    """`groups` counts a data set's images by label. `location` is no part of a key, and is empty in a store.

    `attributes` holds what a digest does not say: CelebA's two columns, or a backbone's family. `columns` are those
    that a user named, and `splits` are the `groups` of the data's own training, validation and test rows in turn.
    """

    name: str
    digest: str
    groups: tuple[int, ...] = ()
    attributes: tuple[str, ...] = ()
    location: str = field(default="", compare=False, repr=False)
    columns: tuple[str, ...] = ()
    splits: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        checks.set_fields(
            self, **{name: tuple(getattr(self, name)) for name in ("groups", "attributes", "columns", "splits")}
        )

    @property
    def stands_in(self) -> bool:
        """Whether it is drawn by this package, or made from what scikit-learn ships."""
        return self.digest == "stand-in"

    @property
    def present(self) -> bool:
        """Whether anything can be trained on it here."""
        return self.stands_in or bool(self.location)

    @property
    def whole(self) -> bool:
        """Whether it has as many images as the published data set, where that is known."""
        return sum(self.groups) == FULL_SIZES.get(self.name, sum(self.groups))

    def __str__(self) -> str:
        if self.name == "backbone":
            return BACKBONES[self.attributes[0]]
        title = " by ".join(self.columns[1:3]) if self.name == "table" else TITLES.get(self.name, self.name)
        return (
            f"{title} ({sum(self.groups):,} {'texts' if self.name == 'reviews' else 'images'})"
            if self.groups
            else title
        )


DIGITS, PHOTOGRAPHS = Asset("digits", "stand-in"), Asset("photographs", "stand-in")
DRAWN_BIRDS, DRAWN_SCENES = Asset("drawn birds", "stand-in"), Asset("drawn scenes", "stand-in")
# Runs are keyed by a stand-in's name alone, so other pixels need another name.
STAND_INS = {
    DIGITS.name: stand_in.Digits,
    PHOTOGRAPHS.name: stand_in.Photographs,
    DRAWN_BIRDS.name: drawn_birds.Birds,
    DRAWN_SCENES.name: drawn_scenes.Scenes,
}


def dataset(
    path: str | Path,
    kind: str | None = None,
    attributes: Iterable[str] = CELEBA_ATTRIBUTES,
    *,
    file: str | None = None,
    label: str | None = None,
    attribute: str | None = None,
    split: str | None = None,
) -> Asset:
    """A published data set in a folder, or your own images as listed in a table.

    The digest covers every label and every file's size, and the bytes of every image or, past 20,000, of an even
    sample of 2,000.

    Args:
        path: the folder, or your table.
        kind: "waterbirds", "celeba", "cub" or "backgrounds"; by default, what the folder holds.
        attributes: CelebA's core and shortcut.
        file: your table's column of JPEG or PNG files, which are in or under its folder.
        label: its column of two classes.
        attribute: its column of the shortcut's two values.
        split: its column of train, val and test, or Waterbirds' "split". Tasks then keep to those.
    """
    columns = Columns(*(str(name or "") for name in (file, label, attribute, split)))
    names = tuple(attributes)
    if len(names) != 2 or names[0].lower() == names[1].lower():
        raise ValueError(f"attributes must be two different names, the core and then the shortcut, not {names}")
    index = read_index(path, kind and checks.choice("kind of data set", kind, READERS), (names[0], names[1]), columns)
    _refuse(index.problems, index.kind)
    digest = hashlib.sha256(index.rows.drop(columns="file").to_csv(index=False, lineterminator="\n").encode())
    stride = 1 if len(index.rows) <= HASHED_IMAGES else len(index.rows) // HASHED_SAMPLE
    for row in range(len(index.rows)):
        for folder, name in index.paths(row):
            digest.update(_content(folder, name, whole=row % stride == 0))
    groups, location = tuple(index.groups().values()), str(Path(path).expanduser().resolve())
    splits = tuple(count for part in index.splits().values() for count in part.values())
    described = names if index.kind == "celeba" else ()
    return Asset(
        index.kind, digest.hexdigest()[:24], groups, described, location, columns if any(columns) else (), splits
    )


def _content(folder: Path, name: str, whole: bool) -> bytes:
    try:
        size = (folder / name).stat().st_size
        readable = whole and size <= files.MAX_FILE_BYTES and files.inside(folder, name).is_file()
        return files.inside(folder, name).read_bytes() if readable else str(size).encode()
    except (OSError, ValueError):
        return b"unreadable"  # named when a run needs it


def _refuse(problems: list[str], name: str) -> None:
    if problems:
        rest = len(problems) - PROBLEMS_SHOWN
        more = f" And {rest:,} more; `shortcut data PATH` lists them." if rest > 0 else ""
        raise ValueError(f"Cannot use the {name} data: {'; '.join(problems[:PROBLEMS_SHOWN])}.{more}")


def image_problems(index: Index, rows: Iterable[int]) -> list[str]:
    """What is wrong with each of these images."""

    def problem(row: int) -> str | None:
        try:
            index.open(row)
        except ValueError as error:
            return str(error)
        return None

    with ThreadPoolExecutor(4) as pool:
        return [found for found in pool.map(problem, rows) if found]


def check_dataset(name: str, value: Any) -> Asset:
    """Refuse a path, or anything else, where a data set belongs."""
    if not isinstance(value, Asset):
        raise ValueError(f"{name} must come from sc.dataset(path), not be {value!r}")
    return value


def inspect(path: str | Path, kind: str | None = None, columns: Columns | None = None) -> dict[str, Any]:
    """A folder's kind of data set, its counts, and every problem with its tables and images."""
    try:
        index = read_index(path, kind and checks.choice("kind of data set", kind, READERS), columns=columns)
    except (ValueError, OSError) as error:
        return {"kind": None, "images": 0, "groups": {}, "problems": [str(error)]}
    problems = index.problems + image_problems(index, range(len(index.rows)))
    found = {"kind": index.kind, "images": len(index.rows), "groups": index.groups(), "problems": problems}
    return found | ({"splits": index.splits()} if index.splits() else {})


def index_of(asset: Asset) -> Index:
    """The rows of a data set that is on this machine."""
    return read_index(asset.location, asset.name, asset.attributes, Columns(*asset.columns))  # type: ignore[arg-type]


class Images:
    """An asset's images. Each is decoded once at a size, and kept as bytes."""

    def __init__(self, asset: Asset) -> None:
        if not asset.present:
            raise ValueError(f"The {asset.name} data are not on this machine. Give their path to train on them.")
        self._source: Any
        if asset.stands_in:
            self._source = STAND_INS[asset.name]()
        else:
            self._source = index_of(asset)
        self._asset, self.rows = asset, self._source.rows
        self._sound: set[int] = set()
        self.picture = lru_cache(8192)(self._picture)
        self.cutout = lru_cache(8192)(self._cutout)

    def check(self, rows: Iterable[int]) -> None:
        """Name the images among these that are missing or broken."""
        unseen = sorted(set(map(int, rows)) - self._sound)
        if not self._asset.stands_in:
            _refuse(image_problems(self._source, unseen), self._asset.name)
        self._sound.update(unseen)

    def _picture(self, row: int, size: int) -> np.ndarray:
        """The central square, as 3 × size × size."""
        from PIL import Image, ImageOps

        image = self._source.open(row)
        if self._asset.name == "table":  # a camera may store a photograph on its side
            image = ImageOps.exif_transpose(image)
        image = ImageOps.fit(image, (size, size), Image.Resampling.BILINEAR)
        return np.asarray(image).transpose(2, 0, 1)

    def _cutout(self, row: int, size: int) -> tuple[np.ndarray, np.ndarray]:
        """A bird's colours and mask, with a longer side of `size`. Pillow weights colours by alpha, so none leak in."""
        from PIL import Image

        image = self._source.open(row)
        shape = [max(1, round(side * size / max(image.size))) for side in image.size]
        pixels = np.asarray(image.resize(shape, Image.Resampling.BILINEAR)).transpose(2, 0, 1)
        return pixels[:3], pixels[3] >= min(128, pixels[3].max())


def images(asset: Asset) -> Images:
    """The one `Images` of an asset in this process."""
    return _images(asset, asset.location)


@lru_cache(4)
def _images(asset: Asset, location: str) -> Images:
    return Images(asset)
