"""Finding files in a download, and opening its images safely."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL import Image


MAX_PIXELS = 25_000_000
MAX_FILE_BYTES = 100_000_000
SEARCH_DEPTH = 7
FULL_OF_IMAGES = 200
SUFFIXES = (".jpg", ".jpeg", ".png")


def _visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def find(root: Path, matches: Callable[[Path], bool]) -> list[Path]:
    """The shallowest matching paths at or under `root`, since archives add enclosing folders."""
    level = [root]
    for _ in range(SEARCH_DEPTH + 1):
        if found := [path for path in level if matches(path)]:
            return found
        level = sorted(child for path in level if path.is_dir() for child in _children(path, path == root))
    return []


def _children(folder: Path, first: bool) -> Iterator[Path]:
    """What is not an image. A folder that is full of them is not read to its end, unless it is the first."""
    images = 0
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.lower().endswith(SUFFIXES):
                images += 1
                if images > FULL_OF_IMAGES and not first:
                    return
            elif _visible(entry.name):
                yield Path(entry.path)


def images_in(folder: Path) -> list[str]:
    """The names of the image files in one folder."""
    return sorted(name for name in os.listdir(folder) if _visible(name) and name.lower().endswith(SUFFIXES))


def relative_name(folder: Path, name: object) -> str:
    """A table's name for a file, with forward slashes. A full path within the folder is made relative to it."""
    path = Path(str(name).replace("\\", "/"))
    if path.is_absolute() and path.resolve().is_relative_to(folder.resolve()):
        return path.resolve().relative_to(folder.resolve()).as_posix()
    return path.as_posix()


def require(folder: Path, names: Sequence[str]) -> None:
    """Refuse in one line, however many of these files are missing."""
    if absent := [name for name in names if not inside(folder, name).is_file()]:
        raise ValueError(f"{len(absent):,} of the {len(names):,} images are not in {folder}, such as {absent[0]!r}.")


def inside(folder: Path, name: str) -> Path:
    """The file that a metadata file names, refused if it lies outside the data folder."""
    relative = PurePosixPath(name)
    if not relative.is_absolute() and ".." not in relative.parts and "\0" not in name:
        path = (folder / name).resolve()
        if path.is_relative_to(folder.resolve()):
            return path
    raise ValueError(f"{name!r} points outside the data folder")


def read_bytes(folder: Path, name: str) -> bytes:
    """Read the file that a table names. Whatever prevents that is a ValueError that names the file."""
    path = inside(folder, relative_name(folder, name))
    try:
        if not path.is_file():
            raise ValueError(f"{name} is missing from {folder.name}")
        if path.stat().st_size > 10 * MAX_FILE_BYTES:
            raise ValueError(f"{name} is too large: the limit is 1 GB")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"{name} cannot be read ({error.strerror})") from None


def read_image(folder: Path, name: str) -> bytes:
    """An image file's bytes, undecoded."""
    path = inside(folder, name)
    if not path.is_file():
        raise ValueError(f"{name} is missing from {folder.name}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise _too_large(name)
    return path.read_bytes()


def open_image(folder: Path, name: str, mode: str = "RGB") -> Image.Image:
    """A JPEG or PNG, fully decoded. Whatever is wrong with it is a ValueError that names it."""
    from PIL import Image

    content = io.BytesIO(read_image(folder, name))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's own size warning; ours is stricter
            with Image.open(content, formats=["JPEG", "PNG"]) as image:
                if image.width * image.height <= MAX_PIXELS:
                    return image.convert(mode)
    except Image.DecompressionBombError:
        pass
    except (OSError, SyntaxError, ValueError) as error:
        reason = "not a JPEG or PNG" if isinstance(error, Image.UnidentifiedImageError) else error
        raise ValueError(f"{name} is broken ({reason})") from None
    raise _too_large(name)


def _too_large(name: str) -> ValueError:
    return ValueError(f"{name} is too large: the limits are {MAX_PIXELS:,} pixels and {MAX_FILE_BYTES // 10**6} MB")
