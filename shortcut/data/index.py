"""The labelled image files of a data set, whatever its layout on disk."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from pathlib import Path

import pandas as pd
from PIL import Image

from shortcut.data import files
from shortcut.data.pictures import Pictures, is_plain, opened, unreadable
from shortcut.data.source import Source
from shortcut.data.splits import Splits

HASHED_IMAGES = 20_000  # a larger data set is known by its files' sizes, and the bytes of an even sample
HASHED_SAMPLE = 2000
PROBLEMS_SHOWN = 20


class Index(Source):
    """A row for each image, sorted by file name.

    Args:
        kind: the layout, such as "waterbirds". A user's own is "table".
        folder: where the images are.
        rows: `file`, `core` as ±1, and either `shortcut` as ±1 or a bird's `species`. If the data's own splits were
            asked for, `split` is a place in `Splits`.
        words: what −1 and +1 mean in each column.
        problems: what was wrong with the table.
        masks: where the birds' masks are.
    """

    def __init__(
        self,
        kind: str,
        folder: Path,
        rows: pd.DataFrame,
        words: dict[str, list[str]],
        problems: Iterable[str] = (),
        masks: Path | None = None,
    ) -> None:
        self.kind = kind
        self.rows = rows.sort_values("file", ignore_index=True)
        self.pictures = Pictures(folder, self.rows.file)
        self.whole_pictures = kind == "table"
        self.words = words
        self.masks = masks
        self._readable: set[int] = set()
        if len(rows) and not any((folder / name).is_file() for name in rows.file):
            raise ValueError(f"None of the {len(rows):,} images is in {folder}, such as {rows.file.iat[0]!r}.")

        self.groups = self._count(rows)
        self.splits = {}
        if "split" in rows:
            self.splits = {part: self._count(rows[rows.split == place]) for place, part in enumerate(Splits._fields)}
        self.problems = [*problems, *(f"{name} is listed twice" for name in rows.file[rows.file.duplicated()])]
        self.problems += [f"There is no image of: {name}" for name, count in self.groups.items() if not count]
        for part, groups in self.splits.items():
            if any(groups.values()):
                self.problems += [f"The {part} split has no image of: {name}" for name in groups if not groups[name]]

    def _count(self, rows: pd.DataFrame) -> dict[str, int]:
        """Count the images with each combination of labels. The core changes slowest."""
        names = map(", ".join, product(*self.words.values()))
        combinations = product([-1, 1], repeat=len(self.words))
        counts = rows.value_counts(list(self.words))
        return {name: int(counts.get(signs, 0)) for name, signs in zip(names, combinations, strict=True)}

    def open(self, row: int) -> Image.Image:
        name = self.pictures.names[row]
        image = self.pictures.open(name)
        if not self.masks:
            return image
        with opened(self.masks, _mask_of(name)) as stored:
            mask = stored.convert("L")
        box = mask.point(lambda value: value > 127).getbbox()
        if mask.size != image.size or not box:
            raise ValueError(f"The mask of {name} is {'of another size' if box else 'empty'}")
        image.putalpha(mask)
        return image.crop(box)

    def check(self, rows: Iterable[int]) -> None:
        unseen = sorted(set(rows) - self._readable)
        self.refuse(unreadable(self.open, unseen))
        self._readable.update(unseen)

    def refuse(self, problems: list[str]) -> None:
        """Raise a ValueError that lists the problems, if there are any."""
        if problems:
            rest = len(problems) - PROBLEMS_SHOWN
            more = f" And {rest:,} more; `shortcut data PATH` lists them." if rest > 0 else ""
            raise ValueError(f"Cannot use the {self.kind} data: {'; '.join(problems[:PROBLEMS_SHOWN])}.{more}")

    def digest(self) -> str:
        """Hash the labels and the files, so that the data are known wherever they are."""
        digest = hashlib.sha256(self.rows.drop(columns="file").to_csv(index=False, lineterminator="\n").encode())
        names = self.pictures.names
        stride = 1 if len(names) <= HASHED_IMAGES else len(names) // HASHED_SAMPLE
        for row, name in enumerate(names):
            # An edit to a compressed file all but always changes its size. One to these formats need not.
            in_full = row % stride == 0 or name.lower().endswith((".bmp", ".tif", ".tiff"))
            digest.update(_content(self.pictures.folder, name, in_full))
            if self.masks:
                digest.update(_content(self.masks, _mask_of(name), row % stride == 0))
        if any(map(self._needs_care, names[::stride])):
            # A store may hold runs on these files that saw them cropped, clipped or on black.
            digest.update(b"as seen")
        return digest.hexdigest()[:24]

    def _needs_care(self, name: str) -> bool:
        """Whether a task sees anything but the central square of a file's stored pixels."""
        with suppress(ValueError), opened(self.pictures.folder, name) as image:
            return not is_plain(image) or (self.whole_pictures and image.width != image.height)
        return False


def _mask_of(name: str) -> str:
    return str(Path(name).with_suffix(".png"))


def _content(folder: Path, name: str, in_full: bool) -> bytes:
    try:
        return files.read_bytes(folder, name) if in_full else str((folder / name).stat().st_size).encode()
    except (OSError, ValueError):
        return b"unreadable"  # named when a run needs it
