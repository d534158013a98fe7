"""Writing files, so that no reader sees half of one and no file of the user's is lost."""

import hashlib
import os
import re
import stat
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the whole file or none of it, whenever the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write to {path.parent}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


class Outputs:
    """The files that a command will write. Make this before the work starts, so that a refusal comes at once.

    A command may replace a file that it wrote itself, in that place, if nobody has changed it since. Any other file
    needs `overwrite`. What each command wrote is recorded under `$XDG_STATE_HOME/shortcut`, or `~/.local/state`.

    Args:
        command: The name of the command, such as "audit".
        paths: The files to write. None stands for an option that was not given.
        inputs: The files that the command reads, with None likewise.
        overwrite: Whether any file but an input may be replaced.
        mark: A pattern by which an earlier output is known where it has no record, as in a folder that was copied.
    """

    def __init__(
        self,
        command: str,
        paths: Iterable[Path | None],
        inputs: Iterable[Path | None] = (),
        overwrite: bool = False,
        mark: bytes | None = None,
    ) -> None:
        self.command = command
        self.inputs = [path.expanduser() for path in inputs if path]
        self.overwrite = overwrite
        self.mark = mark
        for path in filter(None, paths):
            self._check(path)

    def write(self, path: Path, content: bytes) -> None:
        """Write one of the files. It is checked again, since it may have changed during the work."""
        self._check(path)
        write_atomically(_target(path), content)
        # Without its record the file is still right, and a rerun only asks for --overwrite.
        with suppress(OSError):
            write_atomically(self._record(path), _digest(content))

    def _record(self, path: Path) -> Path:
        state = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
        name = _digest(os.fsencode(f"{self.command} {_target(path)}")).hex()
        return Path(state, "shortcut", "outputs", name).expanduser()

    def _check(self, path: Path) -> None:
        target = _target(path)
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise ValueError(f"Cannot write {path}: {folder} is read-only, or is not a folder")
        if not target.exists():
            return
        if not target.is_file():
            raise ValueError(f"{path} is a folder or a device. Give the name of a file.")
        if any(source.exists() and target.samefile(source) for source in self.inputs):
            raise ValueError(f"{path} is an input of this command, and would be overwritten. Choose another name.")
        if self.overwrite:
            return
        advice = "Choose another name, or give --overwrite to replace it."
        if not target.stat().st_mode & stat.S_IWUSR:
            raise ValueError(f"{path} is read-only. {advice}")
        if not self._is_own(target):
            raise ValueError(f"{path} exists, and is not an unedited output of `shortcut {self.command}`. {advice}")

    def _is_own(self, target: Path) -> bool:
        record = self._record(target)
        if record.exists():
            return record.read_bytes() == _digest(target.read_bytes())
        return bool(self.mark and re.search(self.mark, target.read_bytes()))


def _target(path: Path) -> Path:
    return path.expanduser().resolve()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
