"""What identifies a run: its settings, its seed and the versions of the methods that made it."""

import dataclasses
import hashlib
import json
from typing import Any

import shortcut
from shortcut.data.assets import Asset
from shortcut.learners.learner import name_of
from shortcut.runs.store.fingerprint import Fingerprint

MEASURES_VERSION = 1

Description = dict[str, Any]


def _kind(name: str) -> Any:
    """Our class of this name. Settings describe these in full, so a stored run can be made again from its record."""
    return Asset if name == "Asset" else getattr(shortcut, name, None)


def is_ours(value: Any) -> bool:
    """Whether a value is of one of the library's public dataclasses, and not of a subclass."""
    return dataclasses.is_dataclass(value) and _kind(type(value).__name__) is type(value)


def is_plain(value: Any) -> bool:
    """Whether a task or learner is one of ours, with no user's code or data in it."""
    return is_ours(value) and all(
        part is None or isinstance(part, str | float | int | tuple) or is_plain(part) for part in vars(value).values()
    )


def assets(*values: Any) -> list[Asset]:
    """The distinct data sets and weights that some of our tasks and learners use."""
    found = []
    for value in {id(value): value for value in values if is_ours(value)}.values():
        found += [value] if isinstance(value, Asset) else assets(*vars(value).values())
    return list(dict.fromkeys(found))


def digest(value: Any, lasting: bool = True) -> str:
    """The hash of a user's own code. Unless it is `lasting`, it need only tell values apart within this process."""
    found = Fingerprint(value)
    if found.unreadable and lasting:
        raise ValueError(
            f"Cannot read {found.unreadable}, so a change to it could not be told from a stored run. Pass version= "
            "to sc.Network, or give your task, learner or measure a `version` attribute, and change it with every edit."
        )
    return f"{found.digest}-{id(value)}" if found.unreadable else found.digest


def describe(value: Any, lasting: bool = True) -> Description:
    """A task or learner as JSON. Defaults are left out, so that a new field changes no key."""
    if not is_plain(value):
        return {"kind": "own", "name": name_of(value), "fingerprint": digest(value, lasting)}
    description: Description = {"kind": type(value).__name__}
    if hasattr(value, "METHOD_VERSION"):
        description["method"] = value.METHOD_VERSION
    for field in dataclasses.fields(value):
        setting = getattr(value, field.name)
        if field.compare and setting != field.default:
            description[field.name] = describe(setting) if dataclasses.is_dataclass(setting) else setting
    return description


def rebuild(description: Description) -> Any:
    """The inverse of `describe`, with today's method; None for a user's own task or learner."""
    if not isinstance(kind := _kind(description["kind"]), type):
        return None
    settings = {
        name: rebuild(value) if isinstance(value, dict) else value
        for name, value in description.items()
        if name not in ("kind", "method")
    }
    return kind(**settings)


def key(task: Description, learner: Description, seed: int, epoch: int | None = None) -> str:
    """The name under which a store keeps a run, or its checkpoint at an `epoch` before the last."""
    parts = [task, learner, seed, MEASURES_VERSION] + ([] if epoch is None else [epoch])
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]
