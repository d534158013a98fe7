"""Features on disk, a file for each image or text, named by its content."""

import hashlib
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

FOLDER_VARIABLE = "SHORTCUT_FEATURES"
SEAL = 16  # bytes


class FeatureCache:
    """The features by one network. An entry is sealed by its checksum, so a torn or damaged one is simply absent."""

    def __init__(self, network: str, width: int) -> None:
        shared = Path(os.getenv("XDG_CACHE_HOME") or "~/.cache") / "shortcut" / "features"
        self.folder = Path(os.getenv(FOLDER_VARIABLE) or shared).expanduser() / network
        self.width = width

    def features(
        self,
        names: Sequence[str],
        compute: Callable[[list[int]], np.ndarray],
        batch_size: int,
        advance: Callable[[int], object] = lambda count: None,
    ) -> np.ndarray:
        """A row for each name. `compute(rows)` makes those that are absent, and each batch is kept as it comes."""
        found, absent = np.empty((len(names), self.width), np.float32), dict[str, list[int]]()
        for row, name in enumerate(names):
            if (kept := self._read(name)) is None:
                absent.setdefault(name, []).append(row)
            else:
                found[row] = kept
                advance(1)
        new = list(absent)
        for batch in (new[start : start + batch_size] for start in range(0, len(new), batch_size)):
            for name, values in zip(batch, compute([absent[name][0] for name in batch]), strict=False):
                if np.isfinite(values).all():
                    self._write(name, values)
                found[absent[name]] = values
                advance(len(absent[name]))
        return found

    def _read(self, name: str) -> np.ndarray | None:
        """An image's features, if they are here and whole."""
        try:
            entry = self._path(name).read_bytes()
        except OSError:
            return None
        return np.frombuffer(entry[SEAL:], "<f4") if entry[:SEAL] == _seal(name, entry[SEAL:]) else None

    def _write(self, name: str, features: np.ndarray) -> None:
        """Keep an image's features. A full or read-only disk costs time, and not the result."""
        values, path = features.astype("<f4").tobytes(), self._path(name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_seal(name, values) + values)
        except OSError as error:
            advice = f"Set {FOLDER_VARIABLE} to another folder."
            warnings.warn(f"Features cannot be kept in {self.folder} ({error.strerror}). {advice}", stacklevel=1)

    def _path(self, name: str) -> Path:
        return self.folder / name[:2] / name[2:]


def name_of(content: bytes) -> str:
    """What an image with these bytes is called in a cache."""
    return hashlib.sha256(content).hexdigest()[:32]


def _seal(name: str, values: bytes) -> bytes:
    return hashlib.sha256(name.encode() + values).digest()[:SEAL]
