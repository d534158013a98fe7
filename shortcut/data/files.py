"""Finding files in a download, and reading those that a table names."""

import os
from collections.abc import Callable
from itertools import islice
from pathlib import Path

MAX_BYTES = 10**9
SEARCH_DEPTH = 8
MOST_LISTED = 1000  # entries of a folder on the way; one with more is full of images
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm")


def listed(folder: Path, images: bool, most: int | None = None) -> list[Path]:
    """List a folder's images, or all else in it, without hidden files and those that macOS leaves."""
    with os.scandir(folder) as entries:
        names = [entry.name for entry in islice(entries, most) if not entry.name.startswith((".", "__MACOSX"))]
    return [folder / name for name in sorted(names) if name.lower().endswith(SUFFIXES) == images]


def find(root: Path, matches: Callable[[Path], object]) -> list[Path]:
    """Find the shallowest matching paths at or under `root`, since archives add enclosing folders."""
    level = [root]
    for depth in range(SEARCH_DEPTH):
        if found := list(filter(matches, level)):
            return found
        most = MOST_LISTED if depth else None
        level = [child for path in level if path.is_dir() for child in listed(path, False, most)]
    return []


def read_bytes(folder: Path, name: str) -> bytes:
    """Read the file that a table names, if it or a link to it is within the folder. Any failure is a ValueError."""
    try:
        root = folder.resolve()
        # Each `..` is undone as text, so that it cannot climb from wherever a link leads.
        path = Path(os.path.normpath(root / name.replace("\\", "/")))
        if not path.is_relative_to(root) and root not in map(Path.resolve, path.parents):
            problem = "points outside the data folder"
        elif not path.is_file():
            problem = f"is missing from {folder.name}"
        elif path.stat().st_size > MAX_BYTES:
            problem = "is too large: the limit is 1 GB"
        else:
            return path.read_bytes()
    except (OSError, ValueError, RuntimeError) as error:  # the last is a loop of links
        problem = f"cannot be read ({error})"
    raise ValueError(f"{name} {problem}")
