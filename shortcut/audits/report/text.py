"""Showing a user's words as text, in a report and in the commands that it suggests."""

import shlex
import unicodedata
from pathlib import Path

INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")  # Unicode's categories
# Persian, Hebrew and the Indic scripts are spelt with these joiners and marks, which cannot override a line's order.
SPELLING = "\u200c\u200d\u200e\u200f"


def visible(text: object) -> str:
    """Spell out the control characters in some text, so that it cannot move a cursor or reorder a line."""
    return "".join(map(_visible_character, str(text)))


def _visible_character(character: str) -> str:
    if unicodedata.category(character) in INVISIBLE and character not in SPELLING:
        return ascii(character)[1:-1]
    return character


def command(*words: object, **options: object) -> str:
    """Write a `shortcut` command that a shell runs as it is printed, whatever its words hold.

    Args:
        words: The command's name and its arguments. Give a file as a `Path`.
        options: Each becomes `--its-name value`. A list repeats the option, and None leaves it out.

    Example:
        >>> command("audit", Path("-t.csv"), label="the class", test_value=[1, 2], split=None)
        "shortcut audit ./-t.csv --label 'the class' --test-value 1 --test-value 2"
    """
    for name, values in options.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                words += ("--" + name.replace("_", "-"), value)
    return " ".join(["shortcut", *map(_quoted, words)])


def _quoted(word: object) -> str:
    text = str(word)
    if isinstance(word, Path):
        text = str(word.expanduser())  # a shell leaves a quoted ~ as it is
        if text.startswith("-"):
            text = f"./{text}"
    if visible(text) == text:
        return shlex.quote(text)
    # Inside $'...' a shell reads Python's escapes of bytes, so a control character is both visible and right.
    escaped = text.encode(errors="surrogateescape").decode("latin-1").encode("unicode_escape").decode()
    return "$'" + escaped.replace("'", r"\'") + "'"
