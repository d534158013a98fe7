"""A training recipe, and the order in which it visits the data."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from shortcut import checks
from shortcut.learners import optimizers
from shortcut.registry import register
from shortcut.tasks.randomness import stream

LOSSES = ("mse", "cross_entropy")
MAX_EPOCHS = 100_000
KEPT_ORDER = 500_000  # rows × epochs; a seed's batch orders are kept up to this size

Schedule = Callable[[int, int], float]


def cosine(step: int, steps: int) -> float:
    """From 1 down to 0, along half a cosine."""
    return (1 + math.cos(math.pi * step / max(1, steps))) / 2


def warmup_cosine(step: int, steps: int) -> float:
    """Up in a line over the first tenth of the steps, then down half a cosine."""
    warmup = max(1, steps // 10)
    return (step + 1) / warmup if step < warmup else cosine(step - warmup, steps - warmup)


SCHEDULES: dict[str, Schedule] = {"constant": lambda step, steps: 1.0, "cosine": cosine, "warmup_cosine": warmup_cosine}


@register("Training")
@dataclass(frozen=True)
class Training:
    """How a network is trained. The defaults are the paper's (C.3).

    Args:
        optimizer: "sgd", "adam" or "adamw"; or a class or `functools.partial` that is called as
            `optimizer(parameters, lr=learning_rate)`, with any `weight_decay` and `momentum` too.
        loss: "mse", the mean of (score − y)² with no ½; "cross_entropy"; or `loss(scores, labels)`, which
            returns one number for a batch. Labels are ±1.
        learning_rate: the step size.
        weight_decay: as the optimizer understands it.
        batch_size: examples in a step.
        epochs: passes over the training set.
        momentum: from 0 to under 1, for an optimizer that has it.
        schedule: "constant", "cosine" or "warmup_cosine"; or `schedule(step, steps)`, a factor on the rate, with
            steps counted from 0. The image recipes that augment have "warmup_cosine" in place of "constant".
    """

    optimizer: str | Callable[..., Any] = "sgd"
    loss: str | Callable[[Any, Any], Any] = "mse"
    learning_rate: float = 0.01
    weight_decay: float = 0.0
    batch_size: int = 64
    epochs: int = 100
    _: KW_ONLY
    momentum: float = 0.0
    schedule: str | Schedule = "constant"

    def __post_init__(self) -> None:
        checks.set_fields(
            self,
            learning_rate=checks.number("learning_rate", self.learning_rate, 0, 1e12),
            weight_decay=checks.non_negative("weight_decay", self.weight_decay),
            batch_size=checks.whole("batch_size", self.batch_size, 1, 1_000_000),
            epochs=checks.whole("epochs", self.epochs, 1, MAX_EPOCHS),
            momentum=checks.share("momentum", self.momentum),
            schedule=_check_schedule(self.schedule),
        )
        if not callable(self.optimizer):
            advice = "For another, give its class, such as torch.optim.RMSprop."
            checks.set_fields(self, optimizer=checks.choice("optimizer", self.optimizer, optimizers.NAMED, advice))
            if self.momentum and self.optimizer != "sgd":
                raise ValueError(f"{self.optimizer} has no momentum to set. Give its betas with functools.partial.")
        if not callable(self.loss):
            loss = self.loss.replace("-", "_") if isinstance(self.loss, str) else self.loss
            checks.set_fields(self, loss=checks.choice("loss", loss, LOSSES, "For another, give loss(scores, labels)."))
        if callable(self.optimizer) or callable(self.loss):
            from shortcut.learners import objective  # torch is loaded already, for the user's own

            optimizers.check(self)
            objective.check(self.loss)

    def orders(self, rows: int, seed: int) -> Iterator[np.ndarray]:
        """A new permutation for each epoch. Batches are its consecutive slices; the last may be short."""
        draw = _kept_orders if rows * self.epochs <= KEPT_ORDER else _orders
        return (order.astype(np.int64) for order in draw(rows, self.epochs, seed))

    def factor(self, step: int, steps: int) -> float:
        """What the schedule multiplies the rate by."""
        return float((SCHEDULES[self.schedule] if isinstance(self.schedule, str) else self.schedule)(step, steps))

    def lasting(self, epochs: int) -> "Training":
        """The same for another number of epochs, which may be 0, for a checkpoint before training."""
        changed = copy.copy(self)
        checks.set_fields(changed, epochs=checks.whole("epochs", epochs, 0, MAX_EPOCHS))
        return changed


def required(training: Training | None, need: str, learner: str) -> Training:
    """The recipe of the learner of this name, which is refused if it has none. `need` says what it is wanted for."""
    if training is None:
        raise ValueError(f"{need}, and {learner!r} has no sc.Training as its `training`")
    return training


def _orders(rows: int, epochs: int, seed: int) -> Iterator[np.ndarray]:
    rng = stream(seed, "batches")
    return (rng.permutation(rows) for _ in range(epochs))


@lru_cache(32, typed=True)  # a CPU's stack; the next stack usually has the same seeds
def _kept_orders(rows: int, epochs: int, seed: int) -> list[np.ndarray]:
    return [order.astype(np.min_scalar_type(rows)) for order in _orders(rows, epochs, seed)]


def _check_schedule(schedule: Any) -> Any:
    if not callable(schedule):
        name = "constant" if schedule is None else schedule
        return checks.choice("schedule", name, SCHEDULES, "For another, give schedule(step, steps).")
    rule = f"The schedule {checks.label(schedule)} must take (step, steps) and return a factor on the rate"
    checks.takes(schedule, 2, rule)
    for step in (0, 9999):
        with checks.blaming(rule):
            checks.non_negative("the factor", float(schedule(step, 10_000)))
    return schedule
