"""The first release's path to the store, which programs written against it import."""

from shortcut.store.shards import FORMAT, SUFFIX, Store, UnreadableShard, provenance

__all__ = ["FORMAT", "SUFFIX", "Store", "UnreadableShard", "provenance"]
