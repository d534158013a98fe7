"""A user's table as columns of categories, within the limits."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.inputs.doubts import is_few
from shortcut.audits.report.pages import command
from shortcut.data import cells
from shortcut.data.cells import Categories, Key
from shortcut.data.formats import check_size
from shortcut.data.tables import read_table, select

MAX_ATTRIBUTES, MAX_VALUES, MAX_CLASSES, MAX_GROUPS = 50, 50, 1000, 2000


def listed(names: Sequence[str], most: int = 6) -> str:
    """The first few of some names, quoted."""
    return ", ".join(repr(name[:40]) for name in names[:most]) + (", …" if len(names) > most else "")


def columns_of(
    table: Any,
    names: Sequence[Any],
    sheet: str | None = None,
    source: str = "The table",
    encoding: str | None = None,
    rest: bool = False,
) -> pd.DataFrame:
    """The named columns of a DataFrame or a file, under those names; with `rest`, the others too.

    A few ragged rows come back blank, with their lines in `attrs["ragged"]`.
    """
    if isinstance(table, str | Path):
        path = Path(table).expanduser()
        found = read_table(path, names, sheet=sheet, encoding=encoding, rest=rest)
        if not is_few(len(ragged := found.attrs["ragged"]), len(found)):
            raise ValueError(
                f"{path.name}, line {ragged[0]}: its cells do not match the header ({len(ragged):,} such in all). "
                "A separator inside a cell, such as a decimal comma, needs quotes."
            )
    elif isinstance(table, pd.DataFrame):
        found = select(table, names, source, rest)
    else:
        raise ValueError(f"{source} must be a DataFrame or a file's path, not a {type(table).__name__}")
    if not len(found):
        raise ValueError(f"{source} has no rows")
    check_size(source, *found.shape)
    return found


def classes_of(column: pd.Series, role: str, most: int, kept: Collection[Key] = ()) -> Categories:
    """A column's categories. Refuse a continuous one, and from its first rows if those show it."""
    for part in (column.iloc[: 20 * most], column):
        found = cells.categories(part, kept)
        numbers = [key for key in found.keys if isinstance(key, float)]
        fractional = len(numbers) > 10 and any(key % 1 for key in numbers)
        if len(found.keys) > most or fractional:
            what = "looks continuous" if 2 * len(numbers) > len(found.keys) else "has too many values"
            advice = {
                "attribute": f"Cut it into bins, as by {command('--bins', f'{column.name}=4')}.",
                "prediction": "A score goes under --score, and --threshold makes predictions of it.",
            }
            raise ValueError(
                f"The {role} {column.name!r} {what}: {len(found.keys):,} or more distinct values, such as "
                f"{listed(found.names, 3)}, where the limit is {most:,}, or 10 with fractions. "
                f"{advice.get(role, 'It must name classes.')}"
            )
    return found


def among(found: Categories, rows: np.ndarray) -> Categories:
    """Only the values that these rows have, so that a footer or a row that is left out makes no class."""
    seen = np.bincount(found.codes[rows] + 1, minlength=len(found.keys) + 1)[1:] > 0
    kept = np.flatnonzero(seen)
    recode = np.full(len(found.keys) + 1, -1, np.int32)
    recode[kept] = np.arange(len(kept))
    return Categories(recode[found.codes], [found.keys[i] for i in kept], [found.names[i] for i in kept])


def recoded(
    column: pd.Series, found: Categories, target: Categories, rows: np.ndarray, whose: str, advice: str = ""
) -> np.ndarray:
    """One column's codes among another's values."""
    places = {key: place for place, key in enumerate(target.keys)}
    codes = np.array([*(places.get(key, -2) for key in found.keys), -1])[found.codes]
    if (outside := (codes == -2) & rows).any():
        row = int(outside.argmax())
        raise ValueError(
            f"In {cells.where(column, row)}, {found.names[found.codes[row]][:40]!r} is outside {whose} values, "
            f"which are {listed(target.names)} ({outside.sum():,} such in all).{advice}"
        )
    return codes
