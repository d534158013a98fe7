"""A table's columns under a user's declarations, as the audit, discovery and repair all read them."""

from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.inputs import doubts
from shortcut.audits.inputs.declarations import Declared
from shortcut.audits.inputs.quoting import listed, quoted
from shortcut.data import cells
from shortcut.data.tables import plain_name

MAX_VALUES = 50
MAX_CLASSES = 1000


class Columns:
    """Reads one table's columns in turn.

    Attributes:
        lacking: For each column, the rows that have no usable value in it.
        cautions: Notes on what was set aside, or may be misread.
    """

    def __init__(self, frame: pd.DataFrame, declared: Declared) -> None:
        self.frame = frame
        self.declared = declared
        self.cautions: list[str] = []
        self.lacking: dict[str, np.ndarray] = {}

    def lack(self, name: object, rows: np.ndarray) -> None:
        """Record that some rows have no value in a column."""
        self.lacking[str(name)] = self.lacking.get(str(name), False) | rows

    def set_aside(self, name: Any, odd: np.ndarray, among: np.ndarray, what: str) -> None:
        """Count a few odd cells `among` some rows as missing, and refuse more. They `what`, as "are not numbers"."""
        if not odd.any():
            return
        found = f"Cells that {what}: {odd.sum():,}, such as {cells.example(self.frame[name], odd)}."
        if not cells.is_few(odd.sum(), among.sum()):
            raise ValueError(f"{found} Say what they mean, as with --missing or --map.")
        self.cautions.append(f"{found} They count as missing.")
        self.lack(name, odd)

    def recoded(self, name: Any) -> pd.Series:
        """Give a column with its rules applied."""
        return self.declared.recoded(self.frame[name])[0]

    def numbers(self, column: pd.Series, wanted: np.ndarray) -> np.ndarray:
        """Read the numbers in the `wanted` rows, and give NaN elsewhere. A few cells of text are set aside."""
        found, odd = self.declared.numbers(column.where(wanted))
        self.set_aside(column.name, odd, wanted, "are not numbers")
        return found

    def categories(self, name: Any, role: str, most: int, *like: object) -> cells.Categories:
        """Read a column's values, under its own rules and those of the columns that it is `like`."""
        column, kept = self.declared.recoded(self.frame[name], *like)
        if role == "attribute" and plain_name(name) in self.declared.bins:
            numbers = self.numbers(column, np.ones(len(column), bool))
            self.cautions += doubts.far_placeholders(name, numbers)
            return self.declared.binned(name, numbers)
        found = _classes(column, role, most, kept)
        if role in ("label", "attribute"):
            self.cautions += doubts.na_among_codes(column, found)
            blank = found.codes < 0
            if len(found.keys) == 1 and blank.any():
                raise ValueError(
                    f"The {role} {name!r} has one value only, {found.names[0]!r}, and {blank.sum():,} cells that are "
                    f"blank or missing. If a blank is the other value, name it, as by --map {quoted(f'{name}:=0')}."
                )
        return found

    def predictions(self, name: Any, label_name: Any, label: cells.Categories, judged: np.ndarray) -> np.ndarray:
        """Give codes among the label's classes, and a negative one for none. Only the `judged` rows need one.

        If every class is predicted somewhere, the spellings match. Then other values, unless they are a few strays,
        are classes that these rows happen to lack, and get the code after the last.
        """
        found = self.categories(name, "prediction", MAX_CLASSES, label_name)
        self.lack(name, judged & (found.codes < 0))
        judged = judged & (label.codes >= 0)
        codes = cells.renumbered(found.codes, found.keys, label.keys, absent=-2)
        others = judged & (codes == -2)
        what = f"are outside the label's values ({listed(label.names)})"
        if cells.is_few(others.sum(), judged.sum()) or not np.isin(label.codes[judged], codes).all():
            self.set_aside(name, others, judged, what)
            return codes
        first = cells.example(self.frame[name], others)
        self.cautions.append(f"Predictions that {what} count as wrong: {others.sum():,}, such as {first}.")
        return np.where(others, len(label.keys), codes)


def _classes(column: pd.Series, role: str, most: int, kept: set[cells.Key]) -> cells.Categories:
    """Read a column's categories. A continuous one is refused, from its first rows if those show it."""
    for part in (column.iloc[: 20 * most], column):
        found = cells.categories(part, kept)
        numbers = [key for key in found.keys if isinstance(key, float)]
        if len(found.keys) > most or (len(numbers) > 10 and any(key % 1 for key in numbers)):
            is_numeric = 2 * len(numbers) > len(found.keys)
            what = "looks continuous" if is_numeric else "has too many values"
            binning = f"Cut it into bins, as by --bins {quoted(f'{column.name}=4')}."
            advice = {
                "attribute": binning if is_numeric else "Give a coarser column, such as the year of a date.",
                "prediction": "A score goes under --score, and --threshold makes predictions of it.",
            }
            raise ValueError(
                f"The {role} {column.name!r} {what}: {len(found.keys):,} or more distinct values, such as "
                f"{listed(found.names, 3)}, where the limit is {most:,}, or 10 with fractions. "
                f"{advice.get(role, 'It must name classes.')}"
            )
    return found
