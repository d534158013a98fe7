"""Columns of numbers, of counts and of ids, however they are spelt."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from shortcut.data import cells
from shortcut.data.cells import GROUPED, MISSING, MISSING_AMONG_NUMBERS

ROUNDED = r"-?(\d([.,]\d+)?e\+\d\d|9\d{15}\.0)"  # how a float or a spreadsheet shows an id that it cannot hold


def numbers(column: pd.Series) -> np.ndarray:
    """Read a column as `parse_numbers` does, and refuse any cell that is not a number."""
    found, odd = parse_numbers(column, None)
    if odd.any():
        raise ValueError(f"{cells.example(column, odd)} is not a number")
    return found


def parse_numbers(column: pd.Series, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Read a column as floats, with NaN where it is missing, and mark the cells that are not numbers.

    Decimal commas and percent signs are understood. If the `decimal` mark is given, the other one groups thousands.
    """
    odd = np.zeros(len(column), bool)
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan), odd
    texts = list(map(str, column.to_numpy(object, na_value="")))
    if decimal:
        thousands = ",.".replace(decimal, "")
        texts = [text.replace(thousands, "") for text in texts]
    elif text := _ambiguous(texts):
        raise ValueError(
            f"In {column.name!r}, {text[:40]!r} is ambiguous: its mark may be decimal, or may group thousands. Save "
            "it with one decimal mark and no other, or give --decimal . or --decimal ,"
        )
    with suppress(ValueError):
        return np.fromiter(map(float, texts), float), odd
    found = np.full(len(texts), np.nan)
    for row, text in enumerate(texts):
        try:
            found[row] = _number(text)
        except ValueError:
            odd[row] = True
    return found, odd


def _number(text: str) -> float:
    text = text.replace(",", ".")
    try:
        return float(text or "nan")
    except ValueError:
        text = cells.folded(text).lstrip("'")
    if text in MISSING or text in MISSING_AMONG_NUMBERS:
        return np.nan
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _ambiguous(texts: list[str]) -> str:
    """Give a number whose mark may be a decimal one or may group thousands, if there is one."""
    joined = "".join(texts)
    mark = "," if "," in joined else "."
    marked = [text for text in texts if mark in text]
    if mark == "," and "." in joined:
        return next((text for text in marked if "." in text or GROUPED.fullmatch(text)), "")
    # `1,234` beside `7` is doubtful, but `1.234` only beside a number such as `987`.
    whole = re.compile(r"[+-]?0*[1-9]\d*" if mark == "," else r"[+-]?[1-9]\d\d+")
    is_doubtful = marked and all(map(GROUPED.fullmatch, marked)) and any(map(whole.fullmatch, texts))
    return marked[0] if is_doubtful else ""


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
