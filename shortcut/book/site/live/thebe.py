"""Thebe, the editor behind live cells. It is published only on npm, so it is fetched once and kept."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from shortcut.progress import tell
from shortcut.writing import write_atomically

VERSION = "0.9.3"
SHA256 = "4777b3f0c5dcee04b3e5a99fd918a9cf7cb91c3208159af2f1fb54b3c27d0899"
MAX_BYTES = 50_000_000
BY_HAND = f"run `npm pack thebe@{VERSION}` on another machine, and give the file: shortcut serve --thebe FILE"


def fetch_thebe(archive: Path | None = None) -> Path:
    """The folder of its scripts, unpacked on first use from `archive`, or else from what npm fetches."""
    folder = Path(os.getenv("XDG_CACHE_HOME") or "~/.cache").expanduser() / "shortcut" / f"thebe-{VERSION}"
    if (folder / "index.js").is_file():
        return folder
    with archive.open("rb") if archive else io.BytesIO(_from_npm()) as file:
        content = file.read(MAX_BYTES)
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise ValueError(f"{archive or 'What npm fetched'} is not the archive of Thebe {VERSION}: its checksum differs")
    with tarfile.open(fileobj=io.BytesIO(content)) as package:
        members = {Path(m.name).name: m for m in package if Path(m.name).parent == Path("package/lib")}
        for name in sorted(members, key=lambda name: name == "index.js"):  # last, as it marks a whole copy
            if not name.endswith(".map") and (member := package.extractfile(members[name])):
                write_atomically(folder / name, member.read())
    return folder


def _from_npm() -> bytes:
    npm = shutil.which("npm")
    if not npm:
        raise ValueError(f"Live cells need Thebe, which npm fetches once. Install Node.js; or {BY_HAND}")
    tell(f"Fetching Thebe {VERSION} with npm, this once")
    with tempfile.TemporaryDirectory() as folder:
        command = [npm, "pack", f"thebe@{VERSION}", "--ignore-scripts", "--fetch-retries=0", "--fetch-timeout=30000"]
        if subprocess.run(command, cwd=folder, capture_output=True).returncode:
            raise ValueError(f"npm could not fetch Thebe. Check the network; or {BY_HAND}")
        return Path(folder, f"thebe-{VERSION}.tgz").read_bytes()
