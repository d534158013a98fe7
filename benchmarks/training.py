"""`sc.sweep` beside its baselines and the processor's limit. Ours includes sampling, LDA and every measure."""

import argparse
import contextlib
import io
import platform
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import process_time
from typing import Any
from unittest.mock import patch

import baselines
import joblib
import numpy as np
import torch
from report import compare, missed, target
from threadpoolctl import threadpool_limits
from torch import nn

import shortcut as sc
from shortcut.analysis.grids import shortcut_grid
from shortcut.learners import scoring
from shortcut.learners.trainers import batched, loop, onednn

TASK = sc.Vectors()
MODEL = sc.MLP()
CORES = joblib.cpu_count()
GRID = shortcut_grid(TASK, [1, 16], [0.8, 0.85])
FIG_2 = shortcut_grid(TASK, [2**n for n in range(7)], [n / 100 for n in range(55, 91, 5)])
# The plain network's products: forward, and twice backward, but only once into the first layer.
WEIGHTS = 3 * ((MODEL.depth - 1) * MODEL.width + 1) * MODEL.width + 2 * TASK.dimension * MODEL.width
OPERATIONS = 2 * WEIGHTS * TASK.train_size * MODEL.training.epochs


def ours(tasks: object, learners: object, seeds: int, workers: int = 1, **options: Any) -> float:
    with contextlib.redirect_stderr(io.StringIO()):
        return len(sc.sweep(tasks, learners, seeds, device="cpu", workers=workers, **options))


def sgemm(size: int = 512, calls: int = 200) -> dict[str, Callable[[], float]]:
    """Square float32 products through each library at hand, counted in runs' worth of arithmetic."""
    a, b, c = torch.randn(3, 1, size, size)
    product = partial(torch.bmm, a, b, out=c)
    routes = {"torch": product, "NumPy": partial(np.matmul, a[0].numpy(), b[0].numpy(), out=c[0].numpy())}
    routes |= {"oneDNN": partial(onednn.route_for(a), product)} if onednn.is_amd() and onednn.keeps_float32() else {}

    def repeat(route: Callable[[], object]) -> float:
        for _ in range(calls):
            route()
        return calls * 2 * size**3 / OPERATIONS

    return {f"sgemm, {name}": partial(repeat, route) for name, route in routes.items()}


def limit(repeats: int) -> None:
    limits = sgemm()
    works = {"sc.sweep": partial(ours, TASK, MODEL, MODEL.stack_size("cpu")), **limits}
    s = compare("Default MLP beside square products of as many operations: a run", works, repeats, process_time)
    target("Share of the best sgemm rate", min(s[name] for name in limits) / s["sc.sweep"], 0.8)


def with_threads(threads: int, work: Callable[[], float]) -> float:
    torch.set_num_threads(threads)
    try:
        return work()
    finally:
        torch.set_num_threads(1)


def default_mlp(repeats: int, default_threads: int) -> None:
    stack = MODEL.stack_size("cpu")
    plain = partial(baselines.plain_loop, TASK, MODEL)
    others = {f"vmap, {n} at once": partial(baselines.ensemble, TASK, MODEL, n) for n in (4, 12)}
    others["MLPRegressor"] = partial(baselines.scikit_learn, TASK, MODEL)
    works = {"sc.sweep": partial(ours, TASK, MODEL, stack), "Plain loop": plain, **others}
    works["sc.sweep, all cores"] = partial(ours, TASK, MODEL, stack * CORES, CORES)
    works["Plain loop, default threads"] = partial(with_threads, default_threads, plain)
    s = compare(f"Default MLP, a run ({OPERATIONS / 1e9:.0f} GFLOP), on one core unless stated", works, repeats)
    target("Times the best other baseline", min(s[name] for name in others) / s["sc.sweep"], 1)
    target("All cores over one", s["sc.sweep"] / s["sc.sweep, all cores"], 0.9 * CORES)
    target("All cores over the plain loop's threads", s["Plain loop, default threads"] / s["sc.sweep, all cores"], 4)


def small_network(shape: tuple[int, ...]) -> nn.Module:
    return nn.Sequential(nn.Linear(shape[0], 32), nn.GELU(), nn.Linear(32, 32), nn.GELU(), nn.Linear(32, 1))


def recipes(repeats: int) -> None:
    """Processor time on one core, on tasks that share their seeds as a chapter's grid does."""
    adam = sc.Training("adam", learning_rate=0.001)
    cases: dict[str, tuple[list[Any], float]] = {
        "Depth 1, the paper's recipe": ([sc.MLP(1, activation=name) for name in ("linear", "relu", "tanh")], 25),
        "The default MLP, the paper's recipe": ([MODEL], 3),
        "Depth 1, Adam and cross-entropy": ([sc.MLP(1, training=replace(adam, loss="cross_entropy"))], 4),
        "A user's small network, Adam": ([sc.Network(small_network, training=adam)], 4),
        "The default MLP, weight decay": ([sc.MLP(training=sc.Training(weight_decay=0.001))], 2),
        "The default MLP, momentum": ([sc.MLP(training=sc.Training(learning_rate=0.001, momentum=0.9))], 2),
        "The default MLP, cross-entropy": ([sc.MLP(training=sc.Training(loss="cross_entropy"))], 2),
    }
    for title, (learners, least) in cases.items():
        works = {
            "sc.sweep": partial(ours, GRID, learners, 1 if "default" in title else 8),
            "Plain loop": lambda learners=learners: sum(baselines.plain_loop(TASK, one) for one in learners),
        }
        s = compare(f"{title}: a run", works, repeats, process_time)
        target("Times the plain loop", s["Plain loop"] / s["sc.sweep"], least)


def checkpoints(repeats: int) -> None:
    seeds = 1
    epochs = [0, 25, 50, 75, 100]
    works = {
        "With none": partial(ours, GRID, MODEL, seeds),
        "With five": lambda: ours(GRID, MODEL, seeds, checkpoints=epochs) / len(epochs),
    }
    s = compare("The default MLP and its checkpoints: a run", works, repeats, process_time)
    target("Times the time", s["With five"] / s["With none"], most=1.15)


def host_work(repeats: int) -> None:
    """All that a GPU would leave to the host: the steps and the networks' scores are taken out."""
    steps = patch.multiple(batched.BatchedTrainer, batches=loop.Trainer.batches, step=lambda *_: None)
    with steps, patch.object(scoring, "evaluate", lambda model, x, device: torch.tensor(x)[:, 0]):
        s = compare(
            "Host work for a run of Fig. 2", {"sc.sweep": partial(ours, FIG_2, MODEL, 2)}, repeats, process_time
        )
    target("Milliseconds", 1000 * s["sc.sweep"], most=10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["default", "limit", "recipes", "checkpoints", "host"])
    options = parser.parse_args()
    default_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    threadpool_limits(1, "blas")
    print(f"{platform.machine()}, {CORES} cores, {torch.backends.cpu.get_cpu_capability()}, torch {torch.__version__}")
    # Imports, and starting the workers, are not what is being timed.
    for workers in (1, CORES) if options.only in (None, "default") else (1,):
        ours(TASK, sc.MLP(training=sc.Training(epochs=5)), 12 * workers, workers)
    torch.optim.SGD([torch.zeros(1)])
    parts = {"default": partial(default_mlp, default_threads=default_threads), "limit": limit, "recipes": recipes}
    for name, part in (parts | {"checkpoints": checkpoints, "host": host_work}).items():
        if options.only in (None, name):
            part(options.repeats)
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
