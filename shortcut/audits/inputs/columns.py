"""A table's columns under a user's declarations, as the audit, discovery and repair all read them."""

from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.inputs import doubts
from shortcut.audits.inputs.categories import MAX_CLASSES, classes_of, recoded
from shortcut.audits.inputs.declarations import Declared
from shortcut.audits.inputs.doubts import is_few
from shortcut.data import cells
from shortcut.data.cells import Categories
from shortcut.data.tables import plain_name


class Columns:
    """Reads one table's columns in turn. It keeps which rows are `lacking` each, and `cautions` on what was done."""

    def __init__(self, frame: pd.DataFrame, declared: Declared) -> None:
        self.frame, self.declared = frame, declared
        self.cautions: list[str] = []
        self.lacking: dict[str, np.ndarray] = {}
        if ragged := frame.attrs.get("ragged"):
            self.cautions.append(
                f"Rows whose cells do not match the header count as missing, as on line {ragged[0]}: {len(ragged):,}."
            )

    def _lack(self, name: object, rows: np.ndarray) -> None:
        self.lacking[str(name)] = self.lacking.get(str(name), False) | rows

    def _set_aside(self, name: Any, odd: np.ndarray, what: str) -> None:
        if odd.any():
            row, column = int(odd.argmax()), self.frame[name]
            example = f"{str(column.iat[row])[:40]!r} in {cells.where(column, row)}"
            self.cautions.append(f"Cells that {what} count as missing, such as {example}: {odd.sum():,}.")
            self._lack(name, odd)

    def _numbers(self, name: Any, column: pd.Series, wanted: np.ndarray) -> np.ndarray:
        found, odd = np.full(len(column), np.nan), list[int]()
        found[wanted] = self.declared.numbers(column[wanted], odd)
        if not is_few(len(odd), int(wanted.sum())):
            example = f"In {cells.where(column[wanted], odd[0])}, {str(column[wanted].iat[odd[0]])[:40]!r}"
            raise ValueError(f"{example} is not a number ({len(odd):,} such in all). If it means none, give --missing.")
        self._set_aside(name, np.isin(np.arange(len(column)), np.flatnonzero(wanted)[odd]), "are not numbers")
        return found

    def categories(self, name: Any, role: str, most: int, *like: object) -> Categories:
        """A column's values, under its own rules and those of the columns that it is `like`."""
        column, kept = self.declared.recoded(self.frame[name], *like)
        if role == "attribute" and plain_name(name) in self.declared.bins:
            numbers = self._numbers(name, column, np.ones(len(column), bool))
            self.cautions += doubts.far_placeholders(str(name), numbers)
            return self.declared.binned(name, numbers)
        found = classes_of(column, role, most, kept)
        if role in ("label", "attribute"):
            self.cautions += doubts.na_among_codes(column, found, kept)
        return found

    def predictions(self, name: Any, label_name: Any, label: Categories, judged: np.ndarray) -> np.ndarray:
        """Codes among the label's classes, and negative for none. Only the `judged` rows need one."""
        found, column = self.categories(name, "prediction", MAX_CLASSES, label_name), self.frame[name]
        self._lack(name, judged & (found.codes < 0))
        judged = judged & (label.codes >= 0)
        codes = recoded(column, found, label, np.zeros(len(column), bool), "")
        if not is_few(int(np.sum(judged & (codes == -2))), int(judged.sum())):
            recoded(column, found, label, judged, "the label's", " Use --map, or --missing.")
        self._set_aside(name, judged & (codes == -2), "name no class of the label")
        return codes
