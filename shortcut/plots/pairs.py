"""Moved to `shortcut.experiments`."""

from importlib import import_module
from typing import Any


def crosses(*arguments: Any) -> Any:
    return import_module("shortcut.experiments.audit.crosses").crosses(*arguments)


def embedding(ax: Any) -> Any:
    return import_module("shortcut.experiments.generator.diagram").embedding_diagram(ax)
