"""The unit of work, here or on a cluster: runs of one learner that train together."""

import math
import pickle
import traceback
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

from shortcut.learners import devices
from shortcut.learners.learner import Learner, declared, training_of
from shortcut.runs import measuring, tracking
from shortcut.runs.behaviour import Witness, spared
from shortcut.runs.run import Run, early_epoch, sample_of
from shortcut.runs.store import keys
from shortcut.runs.store.shards import Provenance, Record, provenance
from shortcut.tasks.sample import Sample

CPU_SAMPLE_BYTES, GPU_SAMPLE_BYTES = 3e8, 4e9  # held at once

Checkpoints = list[Run]  # of one training; a run with none is a list of one
Stack = list[Checkpoints]


class Failure(NamedTuple):
    """A run's exception, in a form that any process can send."""

    key: str
    kind: type[Exception]
    message: str
    trace: str


class Finished(NamedTuple):
    """A stack's records, where they were made, and its runs that raised."""

    records: list[Record]
    origin: Provenance
    failures: list[Failure]


def trainings(runs: Sequence[Run]) -> list[Checkpoints]:
    """Runs, gathered where they are moments of one training."""
    found = defaultdict(list)
    for run in runs:
        found[id(run.task), id(run.learner), run.seed].append(run)
    return list(found.values())


def obstacle(run: Run, device: str) -> str | None:
    """Why a learner that stacks its runs will not stack those like this one."""
    learner = declared(run.learner)
    if learner.stack_size(device) == 1:
        return None
    with suppress(Exception):  # the run itself will fail, and say why
        if keys.is_plain(learner):  # it needs at most a sample, so the task is copied only for that
            task = SimpleNamespace(sample=lambda seed: spared(run.task).sample(seed))
            return learner.obstacle(task, run.seed, device)
        return spared(learner).obstacle(spared(run.task), run.seed, device)
    return None


def divide(runs: Sequence[Run], device: str, workers: int) -> list[Stack]:
    """Trainings of one learner in even stacks, with the learners interleaved so that time left is steady."""
    by_learner = defaultdict(list)
    for training in sorted(trainings(runs), key=lambda training: training[0].seed):  # one seed's runs share work
        by_learner[id(training[0].learner)].append(training)
    placed = []
    for group in by_learner.values():
        first, share = group[0][0], math.ceil(workers / len(by_learner))
        size = 1 if len(group) == 1 or obstacle(first, device) else declared(first.learner).stack_size(device)
        count = min(len(group), share * math.ceil(len(group) / size / share))
        ends = [len(group) * index // count for index in range(count + 1)]
        placed += [((index + 0.5) / count, group[ends[index] : ends[index + 1]]) for index in range(count)]
    return [stack for _, stack in sorted(placed, key=lambda item: item[0])]


def train_stack(stack: Stack, device: str, folder: str | None = None, sent: bool = False) -> Finished:
    """Train in this process, and tell `tracking` in `folder` how far it is.

    If the stack was `sent`, its records carry this process's checks, for the sender to compare with its own.
    """
    with devices.isolated():
        witness = Witness((run for training in stack for run in training), folder) if sent else None
        with tracking.reporting(folder, stack[0][0].key, len(stack)):
            results = _sparing_the_rest(stack, device, witness)
    records = [result for result in results if not isinstance(result, Failure)]
    if witness:
        records = [record | {"check": witness.checks[record["key"]]} for record in records]
    return Finished(records, provenance(device), [result for result in results if isinstance(result, Failure)])


def _sparing_the_rest(stack: Stack, device: str, witness: Witness | None) -> list[Record | Failure]:
    """The whole stack at once. If that raises, as when it does not fit in memory, each half."""
    try:
        return [result for part in _sampled(stack, device, witness) for result in execute(*part, device)]
    except Exception as error:
        if len(stack) == 1:
            return [_failure(stack[0][0], error, device)]
    # Outside the handler, whose traceback would keep the failed attempt's tensors alive.
    middle = len(stack) // 2
    return _sparing_the_rest(stack[:middle], device, witness) + _sparing_the_rest(stack[middle:], device, witness)


def _failure(run: Run, error: Exception, device: str, culprit: str = "") -> Failure:
    trace, words = "".join(traceback.format_exception(error)), str(error).lower()
    if isinstance(error, MemoryError) or "out of memory" in words or "can't allocate memory" in words:
        error = ValueError(f"One run does not fit in the memory of {device}. Lower its batch size or its sizes.")
    return Failure(run.key, next(filter(_travels, type(error).__mro__)), f"{culprit}{error}", trace)


def _travels(kind: type) -> bool:
    try:
        return type(pickle.loads(pickle.dumps(kind("message")))) is kind
    except Exception:
        return False


def _sampled(stack: Stack, device: str, witness: Witness | None) -> Iterator[tuple[Stack, list[Sample]]]:
    """The stack with its samples, in parts if they are large."""
    room, start, samples = CPU_SAMPLE_BYTES if device.startswith("cpu") else GPU_SAMPLE_BYTES, 0, []
    for end, training in enumerate(stack, 1):
        samples.append(sample_of(training[0].task, training[0].seed))
        if witness:
            witness.saw(training, samples[-1])
        if end == len(stack) or (len(samples) + 1) * sum(part.x.nbytes for part in vars(samples[-1]).values()) > room:
            yield stack[start:end], samples
            start, samples = end, []


def execute(stack: Stack, samples: list[Sample], device: str) -> list[Record | Failure]:
    """Train on these samples together, and measure each run at its epoch."""
    import torch

    given, seeds = stack[0][0].learner, [training[0].seed for training in stack]
    learner, optimal = declared(given), [measuring.of_optimal(sample) for sample in samples]
    wanted = {early_epoch(given, run.epoch) for training in stack for run in training}
    stops: list[Any] = sorted(wanted, key=lambda epoch: math.inf if epoch is None else epoch)
    recipe = training_of(given)
    epochs = [recipe.epochs if stop is None else stop for stop in stops] if recipe and stops != [None] else None
    torch.manual_seed(seeds[0])  # for a learner that does not seed itself
    results: list[Record | Failure] = []
    for stop, models in zip(stops, learner.fit_at(samples, seeds, device, epochs), strict=True):
        for place, model in enumerate(measuring.checked(models, len(stack))):
            for run in (run for run in stack[place] if early_epoch(given, run.epoch) == stop):
                results += _measured(run, learner, model, samples[place], optimal[place], device)
    return results


def _measured(
    run: Run, learner: Learner, model: Any, sample: Sample, optimal: dict[str, float], device: str
) -> Iterator[Record | Failure]:
    """A run's record. A user's measure that raises costs that column, and not the run."""
    record = {"key": run.key, "task": run.task_description, "learner": run.learner_description, "seed": run.seed}
    record |= measuring.of_model(learner, model, sample, optimal, device)
    if early_epoch(run.learner, run.epoch) is not None:
        record["epoch"] = run.epoch
    own = {}
    for name, measure in run.measures.items():
        try:
            own[name] = measuring.of_own(measure.function, model, sample) if record["status"] == "ok" else None
        except Exception as error:
            yield _failure(run, error, device, f"The measure {measure.name!r} failed: ")
    yield record | {"own": own} if own else record
