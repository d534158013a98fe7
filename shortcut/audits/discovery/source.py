"""What `shortcut discover` and `shortcut repair` read: a table, and the embeddings or the images of its rows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from shortcut.audits.discovery.examples import Examples
from shortcut.audits.inputs.declarations import Declared, several
from shortcut.audits.inputs.table import Table
from shortcut.data.pictures import Pictures

MAX_IMAGES = 250_000  # whose features are held in memory
ROLES = ("label", "images", "text", "prediction", "cluster", "split", "attribute")


class Source:
    """A command's table, with its columns checked before any slow work starts.

    Args:
        options: The command's arguments, by name.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        if not options["embeddings"] and not options["images"]:
            raise ValueError("Give --embeddings FILE, or --images COL to have them made")
        if options["embeddings"] and (options["backbone"] or options["device"]):
            raise ValueError("--backbone and --device are for embedding images, and mean nothing with --embeddings")
        if options["image_folder"] and not options["images"]:
            raise ValueError("--image-folder means nothing without --images")
        self.options = options
        self.names = [name for role in ROLES for name in several(options.get(role))]
        if len(set(self.names)) < len(self.names):
            raise ValueError("Each option needs a column of its own, and one is given twice")
        self.declared = Declared.of(options, self.names, several(options.get("attribute")))
        self.table = Table(options["file"], self.names, options["sheet"], options["encoding"])
        self.frame = self.table.read()
        self.pictures = None
        if options["images"]:
            folder = Path(options["image_folder"] or Path(options["file"]).parent).expanduser()
            self.pictures = Pictures(folder, self.frame[options["images"]].fillna("").map(str))

    def examples(self) -> Examples:
        """Read the embeddings, or make them, and match them to the labels."""
        options = self.options
        embeddings = options["embeddings"]
        problems: list[str] = []
        if self.pictures and not embeddings:
            embeddings, problems = _embed(self.pictures, options["backbone"], options["device"])
        cluster = self.frame.get(options["cluster"])
        examples = Examples(embeddings, self.frame[options["label"]], cluster, self.declared, self.table)
        examples.notes += problems
        return examples

    def repeat(self, *names: str) -> dict[str, Any]:
        """Return some of the options, for the command that a report suggests."""
        return {name: self.options[name] for name in names}


def _embed(pictures: Pictures, source: str | None, device: str | None) -> tuple[np.ndarray, list[str]]:
    """Return a backbone's features of some pictures, with NaN and a sentence for each that cannot be read."""
    from shortcut.learners.images.embedding import embed_files
    from shortcut.learners.pretrained import HUB_NAME, backbone

    if len(pictures.names) > MAX_IMAGES:
        raise ValueError(f"The limit is {MAX_IMAGES:,} images, and there are {len(pictures.names):,}. Take a sample.")
    vectors, problems = embed_files(pictures, backbone(source or HUB_NAME), device or "auto")
    if np.isnan(vectors[:, 0]).all():
        raise ValueError(f"No image can be read: {problems[0]}. If they are elsewhere, give --image-folder.")
    return vectors, problems
