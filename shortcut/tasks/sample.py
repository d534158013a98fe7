"""What every task hands to a learner."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from shortcut import checks

MAX_IMAGE_BYTES = 4 * 10**9


def _inputs(values: Any) -> np.ndarray:
    if isinstance(values, np.ndarray) and values.dtype == np.uint8 and values.ndim == 4:
        x = values
    else:
        x = checks.array("x", values, np.float32)
        if np.asarray(values).dtype.kind in "iu":
            x = np.ascontiguousarray(values, np.int64)
    if x.ndim < 2 or x.size == 0:
        raise ValueError(f"x must have a row for each example, and at least one; its shape is {x.shape}")
    return x


def _latents(values: Any, rows: int) -> np.ndarray:
    z = checks.array("z", values, np.float64)
    if z.shape != (rows, 2):
        raise ValueError(f"z must have shape ({rows}, 2), the shortcut and then the core, not {z.shape}")
    return z


@dataclass(frozen=True, eq=False)
class Split:
    """Inputs `x`, labels `y` (±1, 0/1 or booleans; kept as ±1) and, if known, the two features `z`.

    Images of bytes (rows × channels × height × width) stay bytes, and reach a network as floats from 0 to 1.
    Other integers stay integers, and reach a network as such if it refuses floats, as `nn.Embedding` does.
    """

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray | None = None

    def __post_init__(self) -> None:
        x = _inputs(self.x)
        z = None if self.z is None else _latents(self.z, len(x))
        checks.set_fields(self, x=x, y=checks.labels("y", self.y, len(x)).astype(np.float32), z=z)

    def take(self, rows: np.ndarray) -> "Split":
        """Some of its rows."""
        return Split(self.x[rows], self.y[rows], None if self.z is None else self.z[rows])


@dataclass(frozen=True, eq=False)
class Probe:
    """Inputs `x` on which reliance is measured. The signs of `z` say which label each feature supports.

    For images, `masks` may say which pixels are the core's.
    """

    x: np.ndarray
    z: np.ndarray
    masks: np.ndarray | None = None

    def __post_init__(self) -> None:
        x = _inputs(self.x)
        z = _latents(self.z, len(x))
        if not ((z.min(axis=0) < 0) & (z.max(axis=0) > 0)).all():
            raise ValueError("each column of the probes' z needs both signs: write 0/1 attributes as ±1")
        checks.set_fields(self, x=x, z=z)


def _part(name: str, value: Any, kind: type, form: str) -> Any:
    if isinstance(value, kind):
        return value
    if not isinstance(value, tuple | list) or len(value) not in ((2, 3) if kind is Split else (2,)):
        raise ValueError(f"{name} must be an sc.{kind.__name__} or a tuple {form}")
    try:
        return kind(*value)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


@dataclass(frozen=True, eq=False)
class Sample:
    """One draw of a task. Tuples will do: `(x, y)` or `(x, y, z)` for a split, `(x, z)` for the probes."""

    train: Split
    val: Split
    probe: Probe

    def __post_init__(self) -> None:
        checks.set_fields(
            self,
            train=_part("train", self.train, Split, "(x, y)"),
            val=_part("val", self.val, Split, "(x, y)"),
            probe=_part("probe", self.probe, Probe, "(x, z)"),
        )
        shapes = [part.x.shape[1:] for part in (self.train, self.val, self.probe)]
        if len(set(shapes)) > 1:
            raise ValueError(f"train, val and probe inputs must have one shape, not {shapes}")
        if len(np.unique(self.train.y)) < 2:
            raise ValueError("train holds one class only")

    def mapped(self, function: Callable[[np.ndarray], np.ndarray]) -> "Sample":
        """The same, with a function applied to each part's inputs."""
        return Sample(**{name: replace(part, x=function(part.x)) for name, part in vars(self).items()})


def check_image_sizes(task: Any, extra_images: int) -> None:
    """The sizes that every image task has."""
    checks.set_fields(
        task,
        image_size=checks.whole("image_size", task.image_size, 16, 1024),
        train_size=checks.whole("train_size", task.train_size, 4, 1_000_000),
        val_size=checks.whole("val_size", task.val_size, 2, 1_000_000),
    )
    if (task.train_size + task.val_size + extra_images) * 3 * task.image_size**2 > MAX_IMAGE_BYTES:
        raise ValueError(
            f"A sample's images may take at most {MAX_IMAGE_BYTES // 10**9} GB. Use fewer or smaller ones."
        )


class Task(Protocol):
    """Anything that turns a seed into a sample. If it has `check(seed)`, a sweep calls that before any training."""

    def sample(self, seed: int) -> Sample: ...
