"""Independent random streams from one seed."""

import zlib

import numpy as np

from shortcut import checks

MAX_SEED = 2**32 - 1


def stream(seed: int, purpose: str) -> np.random.Generator:
    """Give a generator for one purpose, so that drawing more for one never shifts another."""
    return np.random.default_rng([checks.whole("seed", seed, 0, MAX_SEED), zlib.crc32(purpose.encode())])
