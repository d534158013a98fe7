"""What a column's cells mean, however they are spelt: categories, identities, numbers and counts."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MISSING = {"", "na", "n/a", "nan", "null", "<na>", "nat", "#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!"}
# Among words these may be values, as "none" is for a kind of marking.
MISSING_AMONG_NUMBERS = {"none", "-", "–", "—", "?", "."}
TRUTH = {"true": 1.0, "false": 0.0}
NUMBER = re.compile(r"'?[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ’]\d{3})+")

Key = float | str


class Categories(NamedTuple):
    """Each row's place among the values, or −1 where it has none; each value's meaning and usual spelling."""

    codes: np.ndarray
    keys: list[Key]
    names: list[str]


def where(column: pd.Series, row: int) -> str:
    """A cell's place, for a message."""
    unit = "line" if column.index.name == "line" else "row"
    return f"{unit} {column.index[row : row + 1].tolist()[0]!r} of {column.name!r}"


def folded(value: Any) -> str:
    """A value's text, whatever its case and spacing."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return " ".join(unicodedata.normalize("NFKC", text).replace("\u200b", "").casefold().split()).replace("−", "-")


def unquoted(text: str) -> str:
    """Some text without the quote that `inert` may have put before it."""
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def meaning(value: Any) -> Key:
    """One key for `1`, `1.0`, `1,0` and `TRUE`, and one for a word in any case."""
    text = unquoted(folded(value))
    return float(text.lstrip("'").replace(",", ".")) + 0.0 if NUMBER.fullmatch(text) else TRUTH.get(text, text)


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError):
        raise ValueError(f"{column.name!r} holds lists or arrays, where one value a row is needed") from None
    return codes, values.tolist()


def _code(text: str, decimal: bool) -> str:
    """What tells apart codes that are equal as numbers, as `1.10` is to `1.1`, `1,000` to `1` and `007` to `7`."""
    if GROUPED.fullmatch(text) and text.endswith("0") and not decimal:
        return text
    plain = re.sub(r"\.0*$", "", re.sub(r"^(-?)\.", r"\g<1>0.", text.lstrip("'+").replace(",", ".")))
    return "" if "e" in plain or plain in ("-0", f"{float(plain):.15g}") else plain


def spellings(column: pd.Series) -> tuple[np.ndarray, list[Any], list[Key]]:
    """Each row's place among the distinct cells, those cells, and their meanings.

    Where two codes are equal only as numbers, the unusual one stays a word.
    """
    codes, values = _distinct(column)
    meanings = [meaning(value) for value in values]
    if len(set(meanings)) < len(meanings):
        texts = list(map(folded, values))
        decimal = any(re.fullmatch(r"-?0[.,]\d{3}", text) for text in texts)
        marks = [_code(text, decimal) if NUMBER.fullmatch(text) else "" for text in texts]
        forms = list(zip(meanings, marks, strict=True))
        count = Counter(key for key, _ in set(forms))
        meanings = [form if form and count[key] > 1 else key for key, form in forms]
    return codes, values, meanings


def categories(column: pd.Series, kept: Collection[Key] = ()) -> Categories:
    """A column's values in order: numbers first, then words. Those in `kept` are not missing, however they look."""
    codes, values, meanings = spellings(column)
    words = {key for key in meanings if isinstance(key, str)} - MISSING - MISSING_AMONG_NUMBERS
    absent = (
        MISSING if words or not any(isinstance(key, float) for key in meanings) else MISSING | MISSING_AMONG_NUMBERS
    )
    keys = sorted(set(meanings) - absent.difference(kept), key=lambda key: (isinstance(key, str), key))
    places, names = {key: place for place, key in enumerate(keys)}, {}
    for index in np.argsort(-np.bincount(codes[codes >= 0], minlength=len(values)), kind="stable"):
        key = meanings[index]
        if key not in names:
            spelt = " ".join(unicodedata.normalize("NFC", unquoted(str(values[index]))).split()) or "(blank)"
            names[key] = spelt if isinstance(key, str) else spelt.title() if spelt.isalpha() else f"{key:.15g}"
    recoded = np.array([*(places.get(key, -1) for key in meanings), -1], np.int32)[codes]
    return Categories(recoded, keys, [names[key] for key in keys])


def identities(column: pd.Series) -> np.ndarray:
    """A number for each distinct id, or −1. Ids are not rounded as numbers are, so `1.1` is not `1.10`."""
    codes, values = _distinct(column)
    texts = (str(value).strip().casefold().removesuffix(".0").removesuffix(",0") for value in values)
    merged, _ = pd.factorize(np.array([None if text in MISSING else text for text in texts], object))
    return np.append(merged, -1)[codes]


def as_signs(column: pd.Series) -> pd.Series:
    """0/1 or ±1, however a spreadsheet spelt it, as ±1; 0 for anything else."""
    codes, keys, _ = categories(column)
    signs: dict[Key, int] = {1: 1, 0: -1, -1: -1}
    return pd.Series(np.array([*(signs.get(meaning(key), 0) for key in keys), 0])[codes], column.index)


def _unclear(texts: list[str], joined: str) -> int | None:
    """The first row whose mark may be a decimal one or may group thousands."""
    if "," in joined and "." in joined:
        rows = (
            row for row, text in enumerate(texts) if "," in text and ("." in text or GROUPED.fullmatch(text.strip()))
        )
        return next(rows, None)
    mark, least = (",", 1) if "," in joined else (".", 100)
    if mark in joined and all(GROUPED.fullmatch(folded(text)) for text in texts if mark in text):
        wholes = (int(digits) for text in texts if (digits := folded(text).lstrip("+-")).isdecimal())
        if any(whole >= least for whole in wholes):
            return next(row for row, text in enumerate(texts) if mark in text)
    return None


def numbers(column: pd.Series, decimal: str | None = None, odd: list[int] | None = None) -> np.ndarray:
    """A column as floats, with NaN where it is missing. Decimal commas and percent signs are understood.

    Given the `decimal` mark, the other one groups thousands. Given the list `odd`, the rows that hold no number are
    added to it, and not refused.
    """
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_complex_dtype(column):
        return np.asarray(column.to_numpy(float, na_value=np.nan))
    texts = list(map(str, column.to_numpy(object, na_value="")))
    if decimal:
        texts = [text.replace("." if decimal == "," else ",", "") for text in texts]
    elif (row := _unclear(texts, "".join(texts))) is not None:
        raise ValueError(
            f"In {where(column, row)}, {texts[row][:40]!r} is ambiguous: its mark may be decimal, or may group "
            "thousands. Save it with one decimal mark and no other, or give the audit --decimal . or --decimal ,"
        )
    with suppress(ValueError):
        return np.fromiter(map(float, texts), float, len(texts))
    found = np.full(len(texts), np.nan)
    for row, text in enumerate(texts):
        try:
            found[row] = float(text.replace(",", ".") or "nan")
        except ValueError:
            tidy = folded(text).lstrip("'")
            if NUMBER.fullmatch(digits := tidy.removesuffix("%").strip()):
                found[row] = float(digits.replace(",", ".")) / (100 if tidy.endswith("%") else 1)
            elif tidy not in MISSING | MISSING_AMONG_NUMBERS:
                if odd is None:
                    raise ValueError(f"In {where(column, row)}, {text[:40]!r} is not a number") from None
                odd.append(row)
    return found


def counts(column: pd.Series) -> np.ndarray:
    """A column of whole numbers. Since they are whole, `3,498` and `3.498` are both 3498."""
    if not pd.api.types.is_numeric_dtype(column):
        texts = column.map(folded)
        grouped = texts.map(GROUPED.fullmatch).notna()
        if not texts.str.contains(r"[.,]000$").all():
            column = texts.mask(grouped, texts.str.replace(r"[^\d-]", "", regex=True))
        elif grouped.all():
            raise ValueError(f"In {where(column, 0)}, {column.iat[0]!r} may be thousands or units. Use digits alone.")
    found = numbers(column)
    bad = ~((found >= 0) & (found < 1e15) & (found == np.round(found)))
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(f"In {where(column, row)}, {str(column.iat[row])[:40]!r} is not a whole number of rows")
    return found


def inert(value: Any) -> Any:
    """A cell to write. Text that a spreadsheet would run as a formula gets a leading quote."""
    risky = isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) and not NUMBER.fullmatch(value)
    return f"'{value}" if risky else value


def as_csv(table: pd.DataFrame) -> bytes:
    """A table's file, with every cell `inert`."""
    return bytes(table.map(inert).rename(columns=inert).to_csv(index=False, lineterminator="\n"), "utf-8")
