"""How a sweep's time and memory grow with its runs, and a lookup's time in a large store."""

import secrets
import subprocess
import sys
import tempfile
from unittest.mock import patch

from report import compare, missed, target

import shortcut as sc
from shortcut.runs.store.shards import Store

STORED, WANTED = 100_000, 560
SWEEP = """
import resource, sys, tempfile, time
import shortcut as sc
sc.sweep(sc.Vectors(), sc.MLP(1), 1, workers=1)
with tempfile.TemporaryDirectory() as store:
    start = time.perf_counter()
    sc.sweep(sc.Vectors(), sc.MLP(1), int(sys.argv[1]), store, device="cpu", workers=1)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def growth() -> None:
    outputs = [subprocess.run([sys.executable, "-c", SWEEP, n], capture_output=True, check=True) for n in ("48", "480")]
    (time, memory), (long_time, long_memory) = (map(float, done.stdout.split()) for done in outputs)
    print(f"\n48 runs of depth 1 in {time:.1f} s, and 480 in {long_time:.1f} s")
    target("Times the time", long_time / time, most=11)
    target("Times the peak memory", long_memory / memory, most=1.25)


def lookup() -> None:
    task, model = sc.Vectors(train_size=64, val_size=16), sc.MLP(1, 8, training=sc.Training(epochs=1))
    with tempfile.TemporaryDirectory() as folder:
        sc.sweep(task, model, WANTED, folder, workers=1)
        real, origins = zip(*Store(folder).read(), strict=True)
    records = [*real, *(real[n % WANTED] | {"key": secrets.token_hex(12)} for n in range(STORED - WANTED))]
    for size in (12, 1):  # as the default MLP writes them, and as a user's own network does
        with tempfile.TemporaryDirectory() as folder:
            with patch("os.fsync"):
                for start in range(0, STORED, size):
                    Store(folder).write(records[start : start + size], origins[0])
            title = f"Finding {WANTED} runs among {STORED:,}, stored {size} a file"
            seconds = compare(title, {"sc.sweep": lambda: len(sc.sweep(task, model, WANTED, folder)) / WANTED}, 3)
            target("Seconds", seconds["sc.sweep"], most=2)


if __name__ == "__main__":
    growth()
    lookup()
    sys.exit(bool(missed))
