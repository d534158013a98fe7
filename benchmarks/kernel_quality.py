"""Time and peak memory of rating kernels on 20,000 samples."""

import resource
import sys
import time

import numpy as np

from shortcut import theory

ROWS = 20_000
LIMIT_GB = 2


def main() -> None:
    rng = np.random.default_rng(0)
    labels = np.resize([1, -1], ROWS)
    train, test = ((rng.normal(size=(ROWS, 30)) + 0.2 * labels[:, None], labels) for _ in range(2))
    for kernel in ("rbf", "ntk"):
        start = time.perf_counter()
        quality = theory.quality_curve(kernel, train, test, [100])["quality"].item()
        print(f"Quality of {kernel} on {ROWS:,} samples: {quality:.3f}, in {time.perf_counter() - start:.1f} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print(f"Peak memory {peak:.2f} GB (limit {LIMIT_GB} GB)")
    sys.exit(peak > LIMIT_GB)


if __name__ == "__main__":
    main()
