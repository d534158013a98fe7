"""A table's columns under a user's declarations, as the audit, discovery and repair all read them."""

from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.inputs import doubts
from shortcut.audits.inputs.categories import MAX_CLASSES, classes_of, recoded
from shortcut.audits.inputs.declarations import Declared
from shortcut.audits.inputs.quoting import command
from shortcut.audits.inputs.table import is_few
from shortcut.data import cells
from shortcut.data.cells import Categories
from shortcut.data.tables import plain_name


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
        if ragged := frame.attrs.get("ragged"):
            self.cautions.append(
                f"Rows whose cells do not match the header count as missing, as on line {ragged[0]}: {len(ragged):,}."
            )

    def lack(self, name: object, rows: np.ndarray) -> None:
        """Record that some rows have no value in a column."""
        self.lacking[str(name)] = self.lacking.get(str(name), False) | rows

    def set_aside(self, name: Any, odd: np.ndarray, what: str) -> None:
        """Count a column's odd cells as missing, with a note that they `what`, such as "are not numbers"."""
        if odd.any():
            example = cells.example(self.frame[name], odd)
            self.cautions.append(f"Cells that {what} count as missing, such as {example}: {odd.sum():,}.")
            self.lack(name, odd)

    def numbers(self, name: Any, column: pd.Series, wanted: np.ndarray) -> np.ndarray:
        """Read the numbers in the `wanted` rows, and give NaN elsewhere. A few cells of text are set aside."""
        found = np.full(len(column), np.nan)
        places: list[int] = []
        found[wanted] = self.declared.numbers(column[wanted], places)
        odd = np.isin(np.arange(len(column)), np.flatnonzero(wanted)[places])
        if not is_few(len(places), wanted.sum()):
            raise ValueError(
                f"{cells.example(column, odd)} is not a number ({len(places):,} such in all). If it means none, "
                "give --missing."
            )
        self.set_aside(name, odd, "are not numbers")
        return found

    def categories(self, name: Any, role: str, most: int, *like: object) -> Categories:
        """Read a column's values, under its own rules and those of the columns that it is `like`."""
        column, kept = self.declared.recoded(self.frame[name], *like)
        if role == "attribute" and plain_name(name) in self.declared.bins:
            numbers = self.numbers(name, column, np.ones(len(column), bool))
            self.cautions += doubts.far_placeholders(name, numbers)
            return self.declared.binned(name, numbers)
        found = classes_of(column, role, most, kept)
        if role in ("label", "attribute"):
            self.cautions += doubts.na_among_codes(column, found)
            blank = found.codes < 0
            if len(found.keys) == 1 and blank.any():
                raise ValueError(
                    f"The {role} {name!r} has one value only, {found.names[0]!r}, and {blank.sum():,} cells that are "
                    f"blank or missing. If a blank is the other value, name it, as by --map {command(f'{name}:=0')}."
                )
        return found

    def predictions(self, name: Any, label_name: Any, label: Categories, judged: np.ndarray) -> np.ndarray:
        """Give codes among the label's classes, and a negative one for none. Only the `judged` rows need one."""
        found = self.categories(name, "prediction", MAX_CLASSES, label_name)
        self.lack(name, judged & (found.codes < 0))
        judged = judged & (label.codes >= 0)
        codes = cells.renumbered(found.codes, found.keys, label.keys, absent=-2)
        odd = judged & (codes == -2)
        if not is_few(odd.sum(), judged.sum()):
            recoded(self.frame[name], found, label, judged, "the label's", " Use --map, or --missing.")
        self.set_aside(name, odd, "name no class of the label")
        return codes
