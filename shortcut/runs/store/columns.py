"""The settings of a task or learner, as columns of a table."""

import dataclasses
import inspect
from contextlib import suppress
from typing import Any

import numpy as np

from shortcut import checks
from shortcut.data.assets import Asset
from shortcut.runs.store.keys import is_ours
from shortcut.tasks.latents import Feature, LatentTask


def settings(value: Any, prefix: str = "", defaults: bool = False) -> dict[str, Any]:
    """Each scalar by its name, each function by its own name, and a `partial`'s keywords after their setting's.

    With `defaults`, the keywords that a function was not given are there too.
    """
    if dataclasses.is_dataclass(value):
        fields = {f.metadata.get("column", f.name): getattr(value, f.name, None) for f in dataclasses.fields(value)}
    else:
        fields = getattr(value, "__dict__", {})
    columns: dict[str, Any] = {}
    for name, setting in fields.items():
        if name[0] == "_" or name == "name":
            continue
        if isinstance(setting, Feature):
            columns |= settings(setting, f"{name}_")
        elif isinstance(setting, Asset):
            columns[name] = setting.name
        elif is_ours(setting) or name == "learner":
            columns |= settings(setting, defaults=defaults)
        elif callable(setting):
            columns |= {f"{name}_{word}": given for word, given in _keywords(setting, defaults).items()}
            if name != "build":  # the learner's own name stands for that
                columns[name] = checks.label(setting)
        elif setting is None or np.isscalar(setting):
            columns[prefix + name] = setting
    if isinstance(value, LatentTask):
        columns["ratio"] = value.ratio
    return columns


def _keywords(function: Any, defaults: bool) -> dict[str, Any]:
    found = getattr(function, "keywords", {})
    if defaults:
        with suppress(ValueError, TypeError):  # compiled code may have no signature
            parameters = inspect.signature(function).parameters.values()
            found = {p.name: p.default for p in parameters if p.default is not p.empty} | found
    shown = {word: checks.label(given) for word, given in found.items()}
    return {word: given for word, given in shown.items() if _is_cell(given)}


def _is_cell(value: Any) -> bool:
    return all(map(_is_cell, value)) if isinstance(value, tuple) else value is None or np.isscalar(value)
