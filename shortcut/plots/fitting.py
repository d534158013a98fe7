"""Moved to `shortcut.book.fitting`."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    return getattr(import_module("shortcut.book.fitting"), name)
