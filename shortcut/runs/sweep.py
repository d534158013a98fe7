"""The two ways to train: `sweep` gives a table of many runs, and `fit` the model of one.

A sweep takes these steps, each in its own module:

1. `plan` checks the arguments, and lists a run for each task, learner and seed. Each run gets a key.
2. `runner` looks those keys up in the store (`store/shards`). It has the missing runs trained, and stores them.
   `training/workers` spreads them over processes, `training/stacks` calls the learner, and `measuring` makes records.
3. `table` turns the stored records into a DataFrame.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from shortcut.learners import devices
from shortcut.learners.learner import Learner, as_learner
from shortcut.runs import cautions, measuring
from shortcut.runs.plan import check_task, plan
from shortcut.runs.run import sample_of
from shortcut.runs.runner import Runner
from shortcut.runs.store.shards import Folder, Store
from shortcut.runs.table import table
from shortcut.tasks.sample import Sample, Task

if TYPE_CHECKING:
    from torch import nn


def sweep(
    tasks: Iterable[Task] | Task,
    learners: Iterable[Learner] | Learner | Any,
    seeds: int | Iterable[int] = 10,
    store: Folder | None = None,
    *,
    recorded: Folder | None = None,
    device: str = "auto",
    workers: int | None = None,
    decisions: bool = False,
    client: Any = None,
    checkpoints: Iterable[int] | None = None,
    measures: Mapping[str, Callable[[Any, Sample], Any]] | None = None,
) -> pd.DataFrame:
    """Train every learner on every task at every seed, and return a row per run, in that order.

    Args:
        tasks: objects with `sample(seed)`.
        learners: such as `MLP`, `Network`, your own `Learner` or a scikit-learn classifier.
        seeds: a count, or the seeds themselves. A sweep has at most 100,000 runs.
        store: a folder that keeps finished runs, so that only missing ones train. None keeps nothing.
        recorded: a second store that is read and never written.
        device: "auto", "cpu", "cuda" (every GPU), "cuda:N" or "mps".
        workers: processes to train in; by default one for each core, or for each GPU.
        decisions: add a column with each run's ±1 decisions on the probes.
        client: a `distributed.Client`, or its scheduler's address, to train on that cluster.
        checkpoints: epochs, from 0. One training then gives a row for each, with its `epoch`.
        measures: more columns by name, each a function of the trained model, on the CPU, and its sample.

    Example:
        >>> import shortcut as sc
        >>> model = sc.MLP(depth=1, training=sc.Training(epochs=2))
        >>> runs = sc.sweep(sc.Vectors(), model, seeds=2, workers=1)
        >>> runs[["learner", "depth", "seed", "status"]]
          learner  depth  seed status
        0     mlp      1     0     ok
        1     mlp      1     1     ok
    """
    runs = plan(tasks, learners, seeds, checkpoints, measures, for_store=store is not None)
    cautions.warn_of_twins(runs)
    writable = None if store is None else Store(store)
    read_only = None if recorded is None else Store(recorded)
    records = Runner(writable, read_only, device, workers, client).records(runs)
    cautions.warn_of_unsigned_scores(runs, records)
    return table(runs, records, decisions)


def fit(task: Task, learner: Any, seed: int = 0, *, device: str = "auto") -> nn.Module:
    """The model that a sweep trains for this seed: an `nn.Module` on the CPU, in evaluation mode.

    Args:
        task: an object with `sample(seed)`.
        learner: such as an `MLP`, a `Network` or your own `Learner`.
        seed: of the data, the initial weights and the batches.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".

    Example:
        >>> import shortcut as sc
        >>> model = sc.fit(sc.Vectors(), sc.MLP(depth=1, width=8, training=sc.Training(epochs=2)))
        >>> sum(weights.numel() for weights in model.parameters())
        817
    """
    from shortcut.learners.scoring import scores

    check_task(task)
    learner = as_learner(learner)
    device = devices.resolve(device)
    with devices.isolated():
        sample = sample_of(task, seed, device)
        devices.seed_all(seed)
        (model,) = measuring.checked(learner.fit([sample], [seed], device), 1)
        if measuring.diverged(scores(model, sample.train.x, device)):
            warnings.warn("Training diverged. Lower the learning rate or the amplification.", stacklevel=2)
    return model.cpu()
