"""The stable names of our own tasks and learners, by which a store knows them wherever their code lives."""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

CLASSES: dict[str, type] = {}
KINDS: dict[type, str] = {}


def register(kind: str) -> Callable[[Class], Class]:
    """Name one of the library's classes for good. The name is part of the key of every run that uses the class.

    Args:
        kind: a name that no other class has. It must stay the same if the class is moved or renamed.
    """

    def decorate(cls: Class) -> Class:
        CLASSES[kind] = cls
        KINDS[cls] = kind
        return cls

    return decorate
