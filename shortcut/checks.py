"""Checks on settings. Each returns the value in one canonical form, or raises ValueError naming it."""

import inspect
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import Field, fields
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any, TypeVar, cast

import numpy as np

T = TypeVar("T")


def tidy(value: float) -> float:
    """Round to 12 digits, so that 3 * 0.1 and 0.3 are one setting."""
    return float(f"{value:.12g}") + 0.0


def number(name: str, value: Any, above: float = -math.inf, below: float = math.inf) -> float:
    """A finite number strictly between two bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not -1e300 < cast(float, value) < 1e300:
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    result = tidy(float(value))
    if not above < result < below:
        bounds = f"above {above:g}" if below == math.inf else f"strictly between {above:g} and {below:g}"
        raise ValueError(f"{name} must be {bounds}, not {result:g}")
    return result


def non_negative(name: str, value: Any) -> float:
    """A finite number, zero included."""
    result = number(name, value)
    if result < 0:
        raise ValueError(f"{name} must be 0 or more, not {result:g}")
    return result


def share(name: str, value: Any) -> float:
    """A number from 0 up to, but not including, 1."""
    result = non_negative(name, value)
    if result >= 1:
        raise ValueError(f"{name} must be under 1, not {result:g}")
    return result


def flag(name: str, value: Any) -> bool:
    """True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def whole(name: str, value: Any, least: int, most: int) -> int:
    """An integer in a closed range."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least:,} to {most:,}, not {int(value):,}")
    return int(value)


def choice(name: str, value: Any, options: Iterable[str], advice: str = "") -> str:
    """One of some names. `advice` ends the refusal."""
    options = list(options)
    if isinstance(value, str) and value in options:
        return str(value)
    nearest = get_close_matches(str(value).lower(), options, n=1, cutoff=0.5)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(options)}."
    raise ValueError(f"Unknown {name} {value!r}. {hint} {advice}".rstrip())


def instance(name: str, value: Any, kind: type[T]) -> T:
    """A value of one class."""
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be a {kind.__name__}, not {value!r}")
    return value


def takes(function: Any, arguments: int, rule: str) -> None:
    """A function or class that can be called with this many arguments."""
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError as error:
        raise ValueError(f"{rule} ({error})") from None
    except ValueError:
        pass  # compiled code may have no signature


def label(setting: Any) -> Any:
    """A setting as messages and columns have it: a class, a function or a `partial` of one by its name."""
    if not callable(setting):
        return setting
    function = getattr(setting, "func", setting)
    return getattr(function, "__name__", type(function).__name__)


@contextmanager
def blaming(rule: str) -> Iterator[None]:
    """Any failure of a user's code in here is a breach of this rule."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{rule} ({str(error).partition(chr(10))[0]})") from error


def array(name: str, values: Any, dtype: type = float) -> np.ndarray:
    """An array of finite numbers."""
    try:
        with np.errstate(over="ignore"):
            result: np.ndarray = np.asarray(values).astype(dtype, order="C", copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if not np.isfinite(result).all():
        raise ValueError(f"{name} holds NaN or infinite values")
    return result


def labels(name: str, values: Any, rows: int) -> np.ndarray:
    """One label a row, as ±1, from ±1, 0/1 or booleans."""
    y = array(name, values)
    if y.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"{name} must hold one label for each of {rows} rows; its shape is {y.shape}")
    found = set(np.unique(y).tolist())
    if not (found <= {-1, 1} or found <= {0, 1}):
        raise ValueError(f"{name} must be ±1, 0/1 or booleans; it holds {sorted(found)[:5]}")
    return np.where(y.ravel() > 0, 1.0, -1.0)


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Refuse early where an optional dependency is absent."""
    if not find_spec(module):
        raise ValueError(
            f"{purpose} cannot work without the package {module}. Install it, or add the extra to this "
            f'project\'s install, as in: pip install ".[{extra}]"'
        )


def set_fields(frozen: object, **values: Any) -> None:
    """Put checked values into a frozen dataclass."""
    for name, value in values.items():
        object.__setattr__(frozen, name, value)


def keyword_only(value: Any, owner: Any) -> list[Field[Any]]:
    """The keyword-only fields that a value has from the class `owner`.

    Those are the ones added since the first release, so a user's subclass may have a field of the same name. That one
    is the user's own, and is left out.
    """
    return [field for field in fields(owner) if field.kw_only and value.__dataclass_fields__[field.name] is field]


def added(value: Any, owner: Any) -> dict[str, Any]:
    """Those of its `keyword_only` settings that are not at their defaults."""
    settings = ((field, getattr(value, field.name)) for field in keyword_only(value, owner))
    return {f.name: given for f, given in settings if type(given) is not type(f.default) or given != f.default}
