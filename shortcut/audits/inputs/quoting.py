"""A user's own words, quoted for a message or for a command that a report suggests."""

import os
import shlex
import unicodedata
from collections.abc import Sequence
from pathlib import Path

CONTROLS = ("Cc", "Cf", "Cs", "Zl", "Zp")
JOINERS = "\u200c\u200d"  # part of ordinary spelling in Persian, in Indic scripts and in emoji


def listed(names: Sequence[str], most: int = 6) -> str:
    """Quote the first few of some names."""
    return ", ".join(repr(name[:40]) for name in names[:most]) + (", …" if len(names) > most else "")


def visible(text: object) -> str:
    """Spell out the control characters in some text, so that it cannot move a cursor or reorder a line."""
    return "".join(ascii(letter)[1:-1] if _is_control(letter) else letter for letter in str(text))


def command(*words: object) -> str:
    """Join words into a command for a POSIX shell. Give each file as a `Path`, so that none is taken for an option."""
    return " ".join(map(_quoted, words))


def _is_control(letter: str) -> bool:
    return unicodedata.category(letter) in CONTROLS and letter not in JOINERS


def _quoted(word: object) -> str:
    text = str(word)
    if isinstance(word, Path):
        text = os.path.expanduser(text)  # a shell leaves a quoted ~ as it is
        if text.startswith("-"):
            text = f"./{text}"
    if visible(text) == text:
        return shlex.quote(text)
    # A control character is never printed, so the shell is asked to make it.
    octal = "".join(f"\\{byte:03o}" for byte in os.fsencode(text))
    return f"\"$(printf '{octal}')\""
