"""Time and peak memory of `shortcut discover` and `shortcut repair`. Exits non-zero if a target is missed."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROWS = 100_000
WIDTH = 2048
TARGET = (60, 2)  # seconds of processor time, GB
REFUSAL_TARGET = (5, 1)
MOST_GROWTH = 5  # in time, for four times the rows


def write(folder: Path) -> None:
    """The inputs. A process of its own writes them, since a child's peak memory starts from its parent's."""
    import numpy as np
    import pandas as pd

    from shortcut.experiments.discovery.simulated import planted

    x, y, (site,) = planted([4], 0, ROWS, width=2)
    x = np.hstack([x, np.random.default_rng(1).standard_normal((ROWS, WIDTH - 2), np.float32)], dtype=np.float32)
    table = pd.DataFrame({"y": y, "site": site, "split": np.resize(["train", "train", "val", "test"], ROWS)})
    for rows in (ROWS // 4, ROWS):
        table[:rows].to_csv(folder / f"{rows}.csv", index=False)
        np.save(folder / f"{rows}.npy", x[:rows])
    np.lib.format.open_memmap(folder / "wide.npy", "w+", np.uint8, (ROWS, 9000))


def measure(folder: Path, name: str, rows: int, *options: str, refused: bool = False) -> tuple[float, bool]:
    """One command's processor time, and whether it met its target and gave the planted answer."""
    inputs = [f"{rows}.csv", "--label", "y", "--embeddings", "wide.npy" if refused else f"{rows}.npy", "--json"]
    command = [sys.executable, "-c", "from shortcut.cli import main; main()", name, *inputs, *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    cpu = usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    if refused or status:
        right = refused and "limits" in output
    else:
        found = json.JSONDecoder().raw_decode(output[output.index("{") :])[0]
        if name == "discover":
            right = [entry["resembles"] for entry in found["candidates"]] == ["site"]
        else:
            right = found["worst_group_accuracy"]["change_interval"][0] > 0
    seconds, memory = REFUSAL_TARGET if refused else TARGET
    met = right and cpu <= seconds and peak <= memory
    outcome = "ok" if met else "MISSED"
    if not right:
        outcome = f"WRONG: {output[:200]}"
    title = "refusing a width past the limit" if refused else f"{name}, {rows:,} × {WIDTH:,}"
    print(f"{title:<34}{cpu:5.1f} s of CPU {peak:5.2f} GB, of {seconds} s, {memory} GB: {outcome}", flush=True)
    return cpu, met


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, __file__, name], check=True)
        small, large = (measure(folder, "discover", rows) for rows in (ROWS // 4, ROWS))
        repair = measure(folder, "repair", ROWS, "--split", "split", "--out", "repaired.csv")
        refusal = measure(folder, "discover", ROWS, refused=True)
    growth = large[0] / small[0]
    print(f"Four times the rows take {growth:.1f} times as long (target {MOST_GROWTH})")
    sys.exit(growth > MOST_GROWTH or not all(met for _, met in (small, large, repair, refusal)))


if __name__ == "__main__":
    write(Path(sys.argv[1])) if sys.argv[1:] else main()
