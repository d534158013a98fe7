"""Columns of numbers, of counts and of ids, however they are spelt."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from shortcut.data import cells
from shortcut.data.cells import GROUPED, MISSING, MISSING_AMONG_NUMBERS

ROUNDED = r"-?(\d([.,]\d+)?e\+\d\d|9\d{15}\.0)"  # how a float or a spreadsheet shows an id that it cannot hold


def numbers(column: pd.Series, decimal: str | None = None, odd: list[int] | None = None) -> np.ndarray:
    """Read a column as floats, with NaN where it is missing. Decimal commas and percent signs are understood.

    Args:
        column: Numbers or text.
        decimal: The decimal mark, if the other mark groups thousands.
        odd: If given, the rows that hold no number are added to this list, and are not refused.
    """
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    texts = list(map(str, column.to_numpy(object, na_value="")))
    if decimal:
        thousands = ",.".replace(decimal, "")
        texts = [text.replace(thousands, "") for text in texts]
    elif rows := _ambiguous(texts):
        raise ValueError(
            f"In {cells.where(column, rows[0])}, {texts[rows[0]][:40]!r} is ambiguous: its mark may be decimal, or may "
            "group thousands. Save it with one decimal mark and no other, or give --decimal . or --decimal ,"
        )
    with suppress(ValueError):
        return np.fromiter(map(float, texts), float)
    found = np.full(len(texts), np.nan)
    for row, text in enumerate(texts):
        try:
            found[row] = _number(text)
        except ValueError:
            if odd is None:
                raise ValueError(f"In {cells.where(column, row)}, {text[:40]!r} is not a number") from None
            odd.append(row)
    return found


def _number(text: str) -> float:
    text = text.replace(",", ".")
    try:
        return float(text or "nan")
    except ValueError:
        text = cells.folded(text).lstrip("'")
    if text in MISSING or text in MISSING_AMONG_NUMBERS:
        return np.nan
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _ambiguous(texts: list[str]) -> list[int]:
    """List the rows whose mark may be a decimal one or may group thousands."""
    joined = "".join(texts)
    mark = "," if "," in joined else "."
    marked = (row for row, text in enumerate(texts) if mark in text)
    if mark == "," and "." in joined:
        return [row for row in marked if "." in texts[row] or GROUPED.fullmatch(texts[row])]
    # `1,234` beside `7` is doubtful, but `1.234` only beside a number such as `987`.
    whole = re.compile(r"[+-]?0*[1-9]\d*" if mark == "," else r"[+-]?[1-9]\d\d+")
    if all(GROUPED.fullmatch(text) for text in texts if mark in text) and any(map(whole.fullmatch, texts)):
        return list(marked)
    return []


def counts(column: pd.Series) -> np.ndarray:
    """Read a column of whole numbers. Since they are whole, `3,498` and `3.498` are both 3498."""
    if column.dtype.kind not in "biuf":
        texts = column.map(cells.folded)
        grouped = texts.str.fullmatch(GROUPED.pattern)
        if not texts.str.contains(r"[.,]000$").all():
            column = texts.mask(grouped, texts.str.replace(r"[^\d-]", "", regex=True))
        elif grouped.all():
            raise ValueError(f"In {column.name!r}, {column.iat[0]!r} may be thousands or units. Use digits alone.")
    found = numbers(column)
    whole = (found >= 0) & (found < 1e15) & (found == found.round())
    if not whole.all():
        raise ValueError(f"{cells.example(column, ~whole)} is not a whole number of rows")
    return found


def as_ids(column: pd.Series) -> pd.Series:
    """Read ids as text, and a missing one as null. They are not rounded as numbers are, so `1.1` is not `1.10`."""
    texts = column.astype("string[pyarrow]").str.strip()
    lower = texts.str.lower()
    rounded = lower.str.fullmatch(ROUNDED, na=False)
    if rounded.any():
        raise ValueError(
            f"{cells.example(column, rounded)} is an id that was rounded, as pandas does "
            "beside a blank and Excel beyond 15 digits, so different ids may have merged. Keep the ids as text."
        )
    return texts.str.replace(r"[.,]0$", "", regex=True).mask(lower.isin(MISSING))


def identities(column: pd.Series) -> np.ndarray:
    """Give a number for each distinct id, whatever its case, or −1 where there is none."""
    return pd.factorize(as_ids(column).str.lower())[0]
