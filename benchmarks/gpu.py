"""Prove a GPU: every kind of learner and step, and embedding, against the CPU; then recorded runs and two timings.

A case takes a device, and returns a few words or raises. The output is one report to send us.
"""

import argparse
import os
import platform
import re
import runpy
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib.externals.loky import ProcessPoolExecutor
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import shortcut as sc
from shortcut.analysis.grids import shortcut_grid
from shortcut.audits.inputs.own_model import with_last_layer
from shortcut.experiments.components.muon import Muon
from shortcut.learners import devices, mlp, training
from shortcut.learners.images.resnet import RECIPES
from shortcut.learners.images.resnet_layers import resnet18
from shortcut.runs.store.shards import Store
from shortcut.runs.training import workers
from shortcut.runs.verify import verify

ROOT = Path(__file__).resolve().parents[1]
TRAINED_TOLERANCE = 2e-3  # as for the pins, which hold from one processor to another
EMBEDDED_TOLERANCE = 1e-4  # finer than the ten bits of TF32
GRADIENT_TOLERANCE = 0.05  # rounding flips a few of a ResNet's ReLUs
MOST_CASE_SECONDS = 600
MOST_FIG_4_SECONDS = 240
FIG_2_SECONDS = 20  # on an H100

VECTORS = sc.Vectors(train_size=200, val_size=200, dimension=10)
SHAPES = sc.Shapes(image_size=32, train_size=40, val_size=8)
SGD = sc.Training(epochs=4)

Cases = dict[str, Callable[[str], str]]


def against_cpu(compute: Callable[[str], Any], tolerance: float, device: str) -> str:
    """Compare arrays by name. A difference is a share of the CPU's largest entry, and a NaN on either side fails."""
    there = compute(device)
    differences = []
    for name, here in compute("cpu").items():
        share = np.abs(there[name] - here).max() / max(np.abs(here).max(), 1e-9)
        assert share <= tolerance, f"{name} differs from the CPU's by {share:.1e}, and {tolerance:.0e} is allowed"
        differences.append(share)
    return f"differs from the CPU by {max(differences):.1g}"


def trained(task: Any, learner: Any, seeds: list[int], columns: str, checkpoints: Any = None) -> Callable[[str], str]:
    def compute(device: str) -> dict[str, np.ndarray]:
        runs = sc.sweep(task, learner, seeds, device=device, workers=1, checkpoints=checkpoints)
        return {name: runs[name].to_numpy() for name in runs if re.fullmatch(columns, name)}

    return partial(against_cpu, compute, TRAINED_TOLERANCE)


def kinds(folder: Path) -> Cases:
    """The pins have an example of every registered kind, and tiny random networks to embed with."""
    pins = runpy.run_path(str(ROOT / "tests/runs/test_pins.py"))
    pins["make_assets"](folder)
    cases = {kind: trained(*example, [1], pins["SMOOTH"]) for kind, example in pins["examples"](folder).items()}

    def published(device: str) -> dict[str, np.ndarray]:
        return {
            "images": sc.embed(sorted(folder.glob("1?.png")), folder / "resnet", device=device).vectors,
            "texts": sc.embed(["good", "bad plane", "good good bad"], folder / "bert", device=device).vectors,
        }

    return cases | {"Embedding with a published network": partial(against_cpu, published, EMBEDDED_TOLERANCE)}


def own_module(device: str) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    loader = DataLoader(TensorDataset(torch.rand(12, 3, 64, 64), torch.arange(12) % 2), batch_size=8)
    model = resnet18(16, "unit").to(device)
    seen = sc.embed(loader, model)
    repaired = with_last_layer(model, np.eye(2, seen.vectors.shape[1] + 1), np.arange(2), seen.vectors, seen.labels)
    return {"vectors": seen.vectors, "scores": seen.scores, "repaired scores": sc.embed(loader, repaired).scores}


def branching_loss(scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    squares = (scores - labels).square()
    return squares[labels > 0].mean() + squares.mean()


def convolutions(shape: tuple[int, ...]) -> nn.Module:
    """A GPU stacks these, which a CPU does not on images of this size."""
    return nn.Sequential(nn.Conv2d(shape[0], 4, 8, 8), nn.BatchNorm2d(4), nn.Tanh(), nn.Flatten(), nn.Linear(64, 1))


def steps() -> Cases:
    """Each trainer and each branch of its step, for a stack of runs with a checkpoint."""
    deep = sc.MLP(2, 20, "tanh", SGD)
    recipes = {
        "momentum": replace(SGD, momentum=0.5, schedule="cosine"),
        "a user's optimizer": replace(SGD, optimizer=partial(torch.optim.RMSprop, alpha=0.8)),
        "a closure": replace(SGD, optimizer=partial(torch.optim.LBFGS, max_iter=2)),
        "a user's loss": replace(SGD, loss=branching_loss),
    }
    for optimizer, loss in product(training.OPTIMIZERS, training.LOSSES):
        recipes[f"{optimizer}, {loss} and decay"] = replace(SGD, optimizer=optimizer, loss=loss, weight_decay=0.3)
    learners = {name: replace(deep, training=recipe) for name, recipe in recipes.items()}
    learners |= {name: replace(deep, activation=name) for name in mlp.ACTIVATIONS}
    for activation, optimizer in product(["linear", "relu", "tanh"], ["sgd", "adam"]):
        shallow = sc.MLP(1, 20, activation, replace(SGD, optimizer=optimizer))
        learners[f"one {activation} layer and {optimizer}"] = shallow
    gentle = replace(SGD, learning_rate=0.001)  # since batch normalisation magnifies rounding at the usual rate
    normalised = replace(deep, norm="batch", training=gentle)
    learners |= {
        "layer normalisation": replace(deep, norm="layer"),
        "batch normalisation and residuals": replace(normalised, residual=True),
        "dropout": replace(deep, dropout=0.3),
        "dropout after ReLUs": replace(deep, activation="relu", dropout=0.3),
        "Muon": replace(deep, training=replace(gentle, optimizer=Muon)),
        "averaged batch statistics": sc.Averaged(replace(normalised, dropout=0.1), share=0.75),
    }
    runs = {name: (VECTORS, learner) for name, learner in learners.items()}
    runs["stacked convolutions"] = (SHAPES, sc.Network(convolutions, training=SGD))
    cases = {f"Step with {name}": trained(*run, [0, 1, 2, 3], "train_mse", [2, 4]) for name, run in runs.items()}
    lone = replace(deep, dropout=0.3, training=recipes["momentum"])
    return cases | {"Step with dropout in a lone run": trained(VECTORS, lone, [0], "train_mse", [2, 4])}


def wide_resnet(device: str) -> dict[str, np.ndarray]:
    """One step of a ResNet that is wide enough for the channels-last layout. Its loss would hide a wrong gradient."""
    learner = sc.ResNet(16, training=sc.Training(epochs=1))
    before = learner.untrained(None, seed=0)[1][0].weight
    after = sc.fit(SHAPES, learner, device=device)[1][0].weight
    return {"the first layer's step": (after - before).detach().numpy()}


def random_state(device: str) -> str:
    learner = sc.MLP(1, 8, training=SGD, dropout=0.5)
    torch.manual_seed(5)
    expected = torch.rand(3, device=device)
    torch.manual_seed(5)
    first = sc.fit(VECTORS, learner, device=device)
    assert torch.rand(3, device=device).equal(expected), "training moved the caller's generator"
    assert first[0].weight.equal(sc.fit(VECTORS, learner, device=device)[0].weight), "one seed gave two networks"
    return "a run repeats to the bit, and leaves the caller's generator alone"


def recorded_runs(small: bool, device: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(ROOT / "book" / "runs")
        if small:
            shallow = [(record, origin) for record, origin in store.read() if record["learner"].get("depth") == 1]
            store = Store(folder)
            store.write([record for record, _ in shallow[:100]], shallow[0][1])
        report = verify(store, 5 if small else 40, seed=0, device=device)
    workers.dismiss()  # which would hold the device's memory during the timings
    runs = report.runs
    words = f"{runs.agrees.sum()} of {len(runs)} agree; the worst differs on {runs.differ.max():.1%} of its probes"
    assert report.passed, ". ".join([words, *report.problems])
    return words


def fig_2(small: bool, device: str) -> str:
    grid = shortcut_grid(sc.Vectors(), [2**n for n in range(7)], [n / 100 for n in range(55, 91, 5)])
    brief = sc.MLP(training=sc.Training(epochs=1))
    sc.sweep(grid[0], brief, 2, device=device, workers=1)  # loads the kernels
    design = (grid[-2:], brief, 2) if small else (grid, sc.MLP(), 10)
    start = time.perf_counter()
    runs = sc.sweep(*design, device=device, workers=1)
    seconds = time.perf_counter() - start
    assert (runs.status == "ok").mean() > 0.9, "a tenth of the runs or more diverged"
    target = "at a small size" if small else f"the target on an H100 is {FIG_2_SECONDS} s"
    return f"{len(runs)} runs in {seconds:.1f} s ({target}); mean bias {runs.bias.mean():.3f}"


def fig_4(small: bool, device: str) -> str:
    """On a slow device it stops short of the paper's 100 epochs, and says so."""
    task = SHAPES if small else sc.Shapes()

    def timed(epochs: int) -> tuple[float, Any]:
        start = time.perf_counter()
        model = sc.ResNet(4 if small else 64, training=replace(RECIPES["best_epoch"], epochs=epochs))
        run = sc.sweep(task, model, 1, device=device).iloc[0]
        return time.perf_counter() - start, run

    of_one, _ = timed(1)
    of_three, _ = timed(3)
    affordable = int(MOST_FIG_4_SECONDS / max((of_three - of_one) / 2, of_three / 10))
    epochs = 5 if small else max(1, min(100, affordable))
    seconds, run = timed(epochs)
    assert run.status == "ok", "the run diverged"
    words = f"{epochs} of 100 epochs at {task.image_size} px in {seconds:.0f} s"
    return f"{words}; bias {run.bias:.2f}, accuracy {run.val_accuracy:.2f}"


def outcomes(cases: Cases, device: str, patience: float = MOST_CASE_SECONDS) -> Iterator[tuple[str, bool, str]]:
    """Run the cases in another process. It is replaced after each failure, which may have spoilt its CUDA context."""
    new_worker = partial(ProcessPoolExecutor, 1, initializer=workers.prepare, initargs=(os.getpid(),))
    worker = new_worker()
    try:
        for name, case in cases.items():
            try:
                yield name, True, worker.submit(case, device).result(patience)
            except Exception as error:
                worker.shutdown(kill_workers=True)
                worker = new_worker()
                yield name, False, reason(error)
    finally:
        worker.shutdown(kill_workers=True)


def reason(error: Exception) -> str:
    """One line, with the place in the library where the trouble began."""
    first_trace = str(error.__cause__).partition("The above exception")[0]
    places = re.findall(re.escape(str(ROOT)) + r'/(shortcut/\S+)", line (\d+)', first_trace)
    place = " at {}:{}".format(*places[-1]) if places else ""
    message = " ".join(str(error).split()) or "no answer"
    return f"{type(error).__name__}{place}: {message[:500]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N, mps or cpu")
    parser.add_argument("--small", action="store_true", help="at a size that suits a CPU")
    parser.add_argument("--only", default="", help="only the cases with this text in their names")
    options = parser.parse_args()
    try:
        device = devices.resolve(options.device)
    except ValueError as error:
        sys.exit(f'{error} To try this report on the CPU: make gpu ARGS="--device cpu --small"')
    card = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    print(f"shortcut {sc.__version__} on {card}; {platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    print(f"Python {platform.python_version()}, torch {torch.__version__}, CUDA {torch.version.cuda}")

    failed = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SHORTCUT_FEATURES"] = f"{folder}/features"  # cached features would never reach the device
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
        cases = steps()
        try:
            cases |= kinds(Path(folder))
        except Exception as error:  # as when transformers is not installed
            failed.append("Making the examples of every kind")
            print(f"FAILED  {failed[0]}: {reason(error)}")
        cases |= {
            "Step with channels last": partial(against_cpu, wide_resnet, GRADIENT_TOLERANCE),
            "Embedding with a user's module": partial(against_cpu, own_module, EMBEDDED_TOLERANCE),
            "Random state": random_state,
            "Recorded runs": partial(recorded_runs, options.small),
            "Fig. 2": partial(fig_2, options.small),
            "Fig. 4, one run": partial(fig_4, options.small),
        }
        cases = {name: case for name, case in cases.items() if options.only in name}
        if not cases:
            sys.exit(f"No case has {options.only!r} in its name.")
        for name, passed, words in outcomes(cases, device):
            print(f"{'ok' if passed else 'FAILED':8}{name}: {words}", flush=True)
            if not passed:
                failed.append(name)
    print(f"{len(failed)} FAILED: {'; '.join(failed)}." if failed else f"All {len(cases)} passed.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
