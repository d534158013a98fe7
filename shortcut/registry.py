"""The stable names of our own tasks and learners, by which a store knows them wherever their code lives."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TypeVar

Class = TypeVar("Class", bound=type)

CLASSES: dict[str, type] = {}
KINDS: dict[type, str] = {}


def register(kind: str) -> Callable[[Class], Class]:
    """Name one of the library's classes for good. The name is part of the key of every run that uses the class.

    A registered class is keyed by its settings and its `METHOD_VERSION`, and not by its code. So raise that version
    whenever you change what the class computes.

    Args:
        kind: a name that no other class has. It must stay the same if the class is moved or renamed.
    """

    def decorate(cls: Class) -> Class:
        CLASSES[kind] = cls
        KINDS[cls] = kind
        return cls

    return decorate


@cache
def find(kind: str) -> type | None:
    """The class of this kind, or None if the library has none."""
    if kind in CLASSES:
        return CLASSES[kind]
    package = Path(__file__).parent
    # Importing every module to fill the registry would take many seconds, so only the one that names the kind loads.
    for file in package.rglob("*.py"):
        if f'@register("{kind}")' in file.read_text("utf-8"):
            module = file.relative_to(package.parent).with_suffix("")
            import_module(".".join(module.parts))
            break
    return CLASSES.get(kind)
