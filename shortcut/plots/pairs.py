"""Moved to `shortcut.experiments`."""

from importlib import import_module
from typing import Any


def crosses(*arguments: Any) -> Any:
    return import_module("shortcut.experiments.audit.crosses").crosses(*arguments)
