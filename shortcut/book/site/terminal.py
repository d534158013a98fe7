"""Tables for a terminal."""

from typing import Any

from shortcut.book.wording import verdict_words


def print_claims(entries: list[Any]) -> None:
    """Print a line for each of the ledger's entries."""
    print_rows([(entry["chapter"], entry["id"], entry["source"], verdict_words(entry)) for entry in entries])


def print_rows(rows: list[Any]) -> None:
    """Print rows of text in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
