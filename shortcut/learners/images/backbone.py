"""Former name."""

from typing import Any

from shortcut.data.pictures import Pictures
from shortcut.learners.images import embedding, frozen


class Frozen(frozen.Frozen):
    def __init__(self, weights: Any) -> None:
        super().__init__(weights)
        self.weights = weights

    def features_of_files(self, folder: Any, paths: Any, device: str, advance: Any) -> Any:
        return embedding.embed_files(Pictures(folder, paths), self.weights, device)[0]
