"""A few numbers that show what a user's own task, learner or measure does.

A key covers the code that a fingerprint can find. These cover what it cannot, such as a setting in another module.
"""

import copy
import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from shortcut import measures
from shortcut.learners import devices
from shortcut.learners.learner import declared, training_of, with_epochs
from shortcut.runs import measuring
from shortcut.runs.run import Run, sample_of
from shortcut.runs.store import keys
from shortcut.runs.store.fingerprint import Fingerprint
from shortcut.tasks.sample import Probe, Sample

Check = dict[str, list[float]]  # a sketch for each part, whose name begins with a key of TOLERANCES
# Of a sketch's size. They leave room for another processor's rounding, which training magnifies.
TOLERANCES = {"data": 1e-5, "schedule": 1e-6, "start": 1e-4, "step": 2e-3, "end": 1e-3, "measure": 1e-3}
SKETCHED_VALUES = 2_000_000
TRIAL_EPOCHS = 2
TRIAL_ROWS, TRIAL_IMAGES = 128, 32


def sketch(values: Any) -> list[float]:
    """An array's length and two fixed random projections of it, which any change is likely to move."""
    rows = np.reshape(values, (len(values), -1))
    rows = rows[:: -(-rows.size // SKETCHED_VALUES)].astype(float)
    if not np.isfinite(rows).all():
        rows = np.nan_to_num(rows, nan=-7, posinf=7, neginf=-9)
    rng = np.random.default_rng(0)
    down, across = rng.standard_normal((len(rows), 2)), rng.standard_normal((rows.shape[1], 2))
    return [float(f"{value:.9g}") for value in (np.linalg.norm(rows), *(down * (rows @ across)).sum(axis=0))]


def _of_sample(sample: Sample) -> Check:
    arrays = {f"{name}.{n}": array for name, part in vars(sample).items() for n, array in vars(part).items()}
    return {f"data {name}": sketch(array) for name, array in arrays.items() if array is not None}


def differing(first: Check, second: Check) -> set[str]:
    """The parts that two checks both have, and disagree on."""
    return {
        part
        for part in first.keys() & second.keys()
        if np.abs(np.subtract(first[part], second[part])).max() > TOLERANCES[part.split()[0]] * first[part][0]
    }


def only_measures(parts: set[str]) -> bool:
    """Whether these differences leave the run itself as it was."""
    return all(part.startswith("measure") for part in parts)


def in_words(parts: set[str]) -> str:
    """What these parts say has changed."""
    kinds = {part.split()[0] for part in parts}
    if "data" in kinds:
        return "its task gives other data"
    if parts and only_measures(parts):
        return f"its measure {min(parts).removeprefix('measure ').rpartition(':')[0]!r} gives another value"
    return "its network gives other scores" if "start" in kinds else "its learner trains differently"


def spared(value: Any) -> Any:
    """A copy, where one can be made, so that a trial leaves no trace in a user's object, and so none in its key."""
    try:
        return value if keys.is_plain(value) else copy.deepcopy(value)
    except Exception:
        return value


class Behaviour:
    """The checks of runs, as this process computes them. A part that cannot be computed here is left out."""

    def __init__(self) -> None:
        self._values: dict[int, Any] = {}
        self._own = cache(self._users_copy)
        self._data, self._trial = cache(self._sketch_data), cache(self._try)
        self._erratic = cache(self._erratic_parts)

    def _id(self, value: Any) -> int:
        self._values[id(value)] = value
        return id(value)

    def _users_copy(self, identity: int) -> Any:
        value = self._values[identity]
        return None if keys.is_plain(value) or not Fingerprint(value).foreign else spared(value)

    def _usable(self, identity: int) -> Any:
        return self._values[identity] if (own := self._own(identity)) is None else own

    def _arguments(self, run: Run) -> tuple[int, int, int, int]:
        return self._id(run.task), self._id(run.learner), self._id(run.measures), run.seed

    def of(self, run: Run) -> Check:
        """A run's check. It is empty if the run has nothing of a user's."""
        return self._check(self._data, self._trial, *self._arguments(run))

    def changed(self, run: Run, check: Check) -> set[str]:
        """The parts of a stored check, or of a worker's, that come out otherwise here."""
        parts = differing(self.of(run), check)
        return parts and parts - self._erratic(*self._arguments(run))

    def _check(self, data: Callable[..., Check], trial: Any, task: int, learner: int, own: int, seed: int) -> Check:
        found = {} if self._own(task) is None else data(task, seed)
        if self._own(learner) is None and not self._values[own]:
            return found
        # One trial serves every seed, unless the task has no seed 0.
        return found | (trial(task, learner, own, 0) or trial(task, learner, own, seed))

    def _erratic_parts(self, *arguments: int) -> set[str]:
        first, again = (self._check(self._sketch_data, self._try, *arguments) for _ in range(2))
        if parts := differing(first, again):
            warnings.warn(
                f"A run cannot be checked against a stored one, as {in_words(parts)} each time. Draw every random "
                "number from the seed.",
                stacklevel=1,
            )
        return parts

    def _sketch_data(self, task: int, seed: int) -> Check:
        with _attempt():
            return _of_sample(sample_of(self._own(task), seed))
        return {}

    def _try(self, task: int, learner: int, own: int, seed: int) -> Check:
        """The scores before and after a little training on a few rows, and each measure's value after it."""
        found: Check = {}
        model = None
        with _attempt():
            sample, whole = _few_rows(sample_of(self._usable(task), seed)), self._usable(learner)
            training, train = training_of(whole), partial(_trained, sample=sample, seed=seed)
            model, end = train(with_epochs(whole, TRIAL_EPOCHS) if training else whole)
            if self._own(learner) is not None:
                found["end"] = sketch(end)
                if training:
                    found["schedule"] = sketch([training.factor(step, 10_000) for step in range(0, 10_000, 50)])
                    start = train(with_epochs(whole, 0))[1]
                    found = {"schedule": found["schedule"], "start": sketch(start), "step": sketch(end - start)}
        if model is None:
            return found
        for name, measure in self._values[own].items():
            try:
                with devices.isolated():
                    found[f"measure {name}"] = sketch([measuring.of_own(measure.function, model, sample) or 0])
            except (TypeError, NameError, AttributeError) as error:
                raise ValueError(f"The measure {measure.name!r} failed on a trial model: {error}") from error
            except Exception:
                continue  # it may need a model that has been trained in full
        return found


class Witness:
    """The `checks` of runs that were sent to this process, by key, for the sender to compare with its own.

    A task and a learner are tried once in a `sweep`, however many stacks they have. The data are sketched as they
    are drawn for training.
    """

    def __init__(self, runs: Iterable[Run], sweep: str | None) -> None:
        behaviour, known = Behaviour(), _at_seed_0(sweep) if sweep else {}
        self.checks: dict[str, Check] = {}
        for run in runs:
            name = json.dumps([run.task_description, run.learner_description, sorted(run.measures)])
            if name not in known:
                known[name] = behaviour.of(replace(run, seed=0))
            self.checks[run.key] = known[name] or behaviour.of(run)  # the task may have no seed 0

    def saw(self, runs: list[Run], sample: Sample) -> None:
        """Note the sample that the checkpoints of one training are about to learn from."""
        if "data train.x" in self.checks[runs[0].key]:
            data = _of_sample(sample)
            for run in runs:
                self.checks[run.key] = self.checks[run.key] | data


@lru_cache(1)  # code may change from one sweep to the next
def _at_seed_0(sweep: str) -> dict[str, Check]:
    return {}


@contextmanager
def _attempt() -> Iterator[None]:
    """A failure here means that the data are elsewhere, or that the run itself will fail and say why."""
    with devices.isolated(), suppress(Exception), np.errstate(all="ignore"):
        yield


def _trained(learner: Any, sample: Sample, seed: int) -> tuple[Any, np.ndarray]:
    import torch

    from shortcut.learners.scoring import scores

    torch.manual_seed(seed)
    (model,) = declared(learner).fit([sample], [seed], "cpu")
    return model, scores(model, sample.train.x)


def _few_rows(sample: Sample) -> Sample:
    """The first rows of each group, so that a remedy can still train."""
    large = sample.train.x[0].size > 2048

    def first(labels: np.ndarray, z: np.ndarray | None) -> np.ndarray:
        groups = measures.groups(labels, labels if z is None else z[:, 0])
        each = (TRIAL_IMAGES if large else TRIAL_ROWS) // len(set(groups))
        return np.sort(np.concatenate([np.flatnonzero(groups == group)[:each] for group in set(groups)]))

    probe = sample.probe
    if large:
        rows = first(probe.z[:, 1], probe.z)
        probe = Probe(*(None if array is None else array[rows] for array in vars(probe).values()))  # type: ignore[arg-type]
    train, val = (split.take(first(split.y, split.z)) for split in (sample.train, sample.val))
    return Sample(train, val, probe)
