"""Prove a GPU: the device's tests, recorded runs seed for seed, and two timings, as one report to send us."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

import shortcut as sc
from shortcut.analysis.grids import shortcut_grid
from shortcut.learners import devices
from shortcut.learners.images.resnet import RECIPES
from shortcut.runs.store.shards import Store
from shortcut.runs.verify import verify

ROOT = Path(__file__).resolve().parents[1]
FIG_2_SECONDS = 20  # on an H100
MOST_FIG_4_SECONDS = 240

Outcome = tuple[bool, str]


def device_tests(device: str, small: bool) -> Outcome:
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", "--tb=line", "-W", "default", "tests/gpu"]
    environment = os.environ | {"SHORTCUT_TEST_DEVICE": device}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    lines = (done.stdout or done.stderr).strip().splitlines()
    failures = [line[:150] for line in lines if line.startswith(("FAILED", "ERROR"))]
    return done.returncode == 0, "\n  ".join([*lines[-1:], *failures])


def recorded_runs(device: str, small: bool) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(ROOT / "book" / "runs")
        if small:
            shallow = [(record, origin) for record, origin in store.read() if record["learner"].get("depth") == 1]
            store = Store(folder)
            store.write([record for record, _ in shallow[:100]], shallow[0][1])
        report = verify(store, 5 if small else 40, seed=0, device=device)
    runs = report.runs
    return (
        report.passed,
        f"{runs.agrees.sum()} of {len(runs)} agree; the worst differs on {runs.differ.max():.1%} of its probes",
    )


def fig_2(device: str, small: bool) -> Outcome:
    grid = shortcut_grid(sc.Vectors(), [2**n for n in range(7)], [n / 100 for n in range(55, 91, 5)])
    grid, model, seeds = (grid[-2:], sc.MLP(training=sc.Training(epochs=2)), 2) if small else (grid, sc.MLP(), 10)
    sc.sweep(grid[0], sc.MLP(training=sc.Training(epochs=1)), 2, device=device, workers=1)  # loads the kernels
    start = time.perf_counter()
    runs = sc.sweep(grid, model, seeds, device=device, workers=1)
    timing = f"{len(runs)} runs in {time.perf_counter() - start:.1f} s"
    return bool((runs.status == "ok").mean() > 0.9), (
        f"{timing}, at a small size" if small else f"{timing} (target on an H100: {FIG_2_SECONDS} s)"
    ) + f"; mean bias {runs.bias.mean():.3f}"


def fig_4(device: str, small: bool) -> Outcome:
    """On a slow device it stops short of the paper's 100 epochs, and says so."""
    task = sc.Shapes(image_size=32, train_size=128, val_size=16) if small else sc.Shapes()

    def timed(epochs: int) -> tuple[float, bool, str]:
        start = time.perf_counter()
        model = sc.ResNet(4 if small else 64, training=replace(RECIPES["best_epoch"], epochs=epochs))
        run = sc.sweep(task, model, 1, device=device).iloc[0]
        seconds = time.perf_counter() - start
        words = f"{epochs} of 100 epochs at {task.image_size} px in {seconds:.0f} s"
        return seconds, run.status == "ok", f"{words}; bias {run.bias:.2f}, accuracy {run.val_accuracy:.2f}"

    first = timed(1)[0]
    second = timed(3)[0]
    affordable = int(MOST_FIG_4_SECONDS / max((second - first) / 2, second / 10))
    return timed(5 if small else max(1, min(100, affordable)))[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N, mps or cpu")
    parser.add_argument("--small", action="store_true", help="at a size that suits a CPU")
    options = parser.parse_args()
    try:
        device = devices.resolve(options.device)
    except ValueError as error:
        sys.exit(f'{error} To try this report on the CPU: make gpu ARGS="--device cpu --small"')
    name = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    lines = [
        f"shortcut {sc.__version__} on {name}; {platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        f"Python {platform.python_version()}, torch {torch.__version__}, CUDA {torch.version.cuda}",
    ]
    parts = {"Device tests": device_tests, "Recorded runs": recorded_runs, "Fig. 2": fig_2, "Fig. 4, one run": fig_4}
    outcomes = {title: attempt(partial(part, device, options.small)) for title, part in parts.items()}
    lines += [f"{title}: {'ok' if passed else 'FAILED'}. {words}" for title, (passed, words) in outcomes.items()]
    print("", *lines, sep="\n")
    sys.exit(not all(passed for passed, _ in outcomes.values()))


def attempt(part: Callable[[], Outcome]) -> Outcome:
    """A part that raises is reported, and the rest still run."""
    try:
        return part()
    except Exception as error:
        return False, f"{type(error).__name__}: {str(error)[:300]}"


if __name__ == "__main__":
    main()
