"""Columns of numbers and of ids, however they are spelt."""

import numpy as np
import pandas as pd

from shortcut.data import cells

PLAIN = r"-?\d+(\.\d+)?(e[+-]?\d\d?)?"
GROUPED = r"[+-]?[1-9]\d{0,2}([.,' ’]\d{3})+"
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
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan), np.zeros(len(column), bool)
    texts = cells.as_texts(column)
    if decimal:
        texts = texts.str.replace(",.".replace(decimal, ""), "")
    elif len(doubtful := _ambiguous(texts)):
        raise ValueError(
            f"In {column.name!r}, {doubtful.iat[0][:40]!r} is ambiguous: its mark may be decimal, or may group "
            "thousands. Save it with one decimal mark and no other, or give --decimal . or --decimal ,"
        )
    texts = texts.str.replace(",", ".")
    is_plain = texts.str.fullmatch(PLAIN)
    found = texts.where(is_plain).astype("float64[pyarrow]").to_numpy(float, copy=True, na_value=np.nan)
    odd = np.zeros(len(column), bool)
    rest = np.flatnonzero(~is_plain & (texts != ""))
    for row, cell in zip(rest, texts.iloc[rest], strict=True):
        text = cells.folded(cell).lstrip("'")
        try:
            found[row] = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        except ValueError:
            odd[row] = text not in cells.MISSING | cells.MISSING_AMONG_NUMBERS
    return found, odd


def _ambiguous(texts: pd.Series) -> pd.Series:
    """Give the numbers whose mark may be a decimal one or may group thousands."""
    commas = texts[texts.str.contains(",")]
    points = texts[texts.str.contains(".", regex=False)]
    if len(commas) and len(points):
        return commas[commas.str.fullmatch(rf"({GROUPED}|.*\..*)")]
    # `1,234` beside `7` is doubtful, but `1.234` only beside a number such as `987`.
    marked, whole = (commas, r"[+-]?0*[1-9]\d*") if len(commas) else (points, r"[+-]?[1-9]\d\d+")
    return marked if marked.str.fullmatch(GROUPED).all() and texts.str.fullmatch(whole).any() else marked[:0]


def counts(column: pd.Series) -> np.ndarray:
    """Read a column of whole numbers. Since they are whole, `3,498` and `3.498` are both 3498."""
    texts = column.map(cells.folded)
    if texts.str.fullmatch(r"\d+[.,]000").all():
        raise ValueError(f"In {column.name!r}, {texts.iat[0]!r} may be thousands or units. Use digits alone.")
    digits = texts.str.replace(r"[.,]0{1,2}$|(?<=\d)(?<!^0)[.,' ’](?=\d{3}\b)", "", regex=True)
    if (odd := ~digits.str.fullmatch(r"(\d{1,15}|\de\+0\d)")).any():
        raise ValueError(f"{cells.example(column, odd)} is not a whole number of rows")
    return digits.to_numpy(float)


def as_ids(column: pd.Series) -> pd.Series:
    """Read ids as text, and a missing one as blank. They are not rounded as numbers are, so `1.1` is not `1.10`."""
    texts = cells.as_texts(column)
    lower = texts.str.lower()
    if (rounded := lower.str.fullmatch(ROUNDED)).any():
        raise ValueError(
            f"{cells.example(column, rounded)} is an id that was rounded, as pandas does "
            "beside a blank and Excel beyond 15 digits, so different ids may have merged. Keep the ids as text."
        )
    return texts.str.replace(r"[.,]0$", "", regex=True).mask(lower.isin(cells.MISSING), "")


def identities(column: pd.Series) -> np.ndarray:
    """Give a number for each distinct id, whatever its case, or −1 where there is none."""
    ids = as_ids(column).str.lower()
    return pd.factorize(ids.mask(ids == ""))[0]
