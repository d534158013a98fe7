"""Columns of categories: their limits, and one column's values among another's."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from shortcut.audits.inputs.quoting import command, listed
from shortcut.data import cells
from shortcut.data.cells import Categories, Key

MAX_ATTRIBUTES = 50
MAX_VALUES = 50
MAX_CLASSES = 1000
MAX_GROUPS = 2000


def classes_of(column: pd.Series, role: str, most: int, kept: Collection[Key] = ()) -> Categories:
    """Read a column's categories. A continuous one is refused, from its first rows if those show it."""
    for part in (column.iloc[: 20 * most], column):
        found = cells.categories(part, kept)
        numbers = [key for key in found.keys if isinstance(key, float)]
        if len(found.keys) > most or (len(numbers) > 10 and any(key % 1 for key in numbers)):
            what = "looks continuous" if 2 * len(numbers) > len(found.keys) else "has too many values"
            advice = {
                "attribute": f"Cut it into bins, as by --bins {command(f'{column.name}=4')}.",
                "prediction": "A score goes under --score, and --threshold makes predictions of it.",
            }
            raise ValueError(
                f"The {role} {column.name!r} {what}: {len(found.keys):,} or more distinct values, such as "
                f"{listed(found.names, 3)}, where the limit is {most:,}, or 10 with fractions. "
                f"{advice.get(role, 'It must name classes.')}"
            )
    return found


def among(found: Categories, rows: np.ndarray) -> Categories:
    """Keep only the values that these rows have, so that a footer or a row that is left out makes no class."""
    seen = np.setdiff1d(found.codes[rows], -1)
    keys = [found.keys[code] for code in seen]
    return Categories(cells.renumbered(found.codes, found.keys, keys), keys, [found.names[code] for code in seen])


def recoded(
    column: pd.Series,
    found: Categories,
    target: Categories,
    rows: np.ndarray,
    whose: str,
    advice: str = "",
) -> np.ndarray:
    """Give one column's codes among another's values. One that is not among them is −2, and is refused in `rows`."""
    codes = cells.renumbered(found.codes, found.keys, target.keys, absent=-2)
    outside = rows & (codes == -2)
    if outside.any():
        row = int(outside.argmax())
        raise ValueError(
            f"In {cells.where(column, row)}, {found.names[found.codes[row]][:40]!r} is outside {whose} values, which "
            f"are {listed(target.names)} ({outside.sum():,} such in all).{advice}"
        )
    return codes
