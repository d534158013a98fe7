"""What a table's cells mean, however they are spelt, and how they are written back safely."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MISSING = {"", "na", "n/a", "nan", "null", "<na>", "nat", "#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!"}
# Among words these may be values, as "none" is for a kind of marking.
MISSING_AMONG_NUMBERS = {"none", "-", "–", "—", "?", "."}
TRUTH = {"true": 1.0, "false": 0.0}
NUMBER = re.compile(r"(?!\d{16,}$)'?[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")  # a float would round a longer code
UNUSUAL = re.compile(r"-?(0\d+([.,]\d*)?|\d*[.,]\d*[1-9]\d*0|[1-9]\d{0,2}[.,]000)")  # with zeros that add nothing
# After a sign, a number, a telephone number or a row of dashes runs nothing. After @, only a call or a link does.
FORMULA = re.compile(r"(?is)\s*(=.|@.*[(|!]|[+-](?!([\d\s().,/%-]*|[\d.,]+e[+-]?\d+|inf)$))")

Key = float | str


class Categories(NamedTuple):
    """A column of categories.

    Attributes:
        codes: Each row's place among the values, or −1 where it has none.
        keys: Each value's meaning, by which it is compared.
        names: Each value's usual spelling.
    """

    codes: np.ndarray
    keys: list[Key]
    names: list[str]


def as_texts(column: pd.Series) -> pd.Series:
    """Spell each cell, even in a column of raw bytes such as hashes. A missing one is blank."""
    try:
        return column.astype("string[pyarrow]").fillna("").str.strip()
    except UnicodeDecodeError:
        return as_texts(column.map(repr, na_action="ignore"))


def example(column: pd.Series, rows: Any) -> str:
    """Name the first of the cells that a mask marks, with its place: `'cat' in line 3 of 'y'`."""
    row = rows.argmax()
    unit = "line" if column.index.name == "line" else "row"
    return f"{str(column.iat[row])[:40]!r} in {unit} {column.index[row]} of {column.name!r}"


def is_few(odd: int, rows: int) -> bool:
    """Say whether some odd rows are few enough to be left out with a note: 1%, or up to three that make 5%."""
    return odd <= max(rows // 100, min(3, rows // 20))


def spelling(value: Any) -> str:
    """Give a value's text without stray spaces, or the quote that `inert` may have put before it."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return " ".join(re.sub("^'(?=[=+@-])|[\u200b\ufeff]", "", text).split())


def folded(value: Any) -> str:
    """Give a value's text, whatever its case and spacing."""
    return unicodedata.normalize("NFKC", spelling(value)).casefold().replace("−", "-")


def meaning(value: Any) -> Key:
    """Give one key for `1`, `1.0`, `1,0` and `TRUE`, and one for a word in any case."""
    text = folded(value)
    if NUMBER.fullmatch(text):
        return float(text.lstrip("'").replace(",", ".")) + 0.0  # which turns −0 into 0
    return TRUTH.get(text, text)


def distinct(column: pd.Series) -> tuple[np.ndarray, list[Any]]:
    """Give each row's place among a column's distinct cells, or −1 for a null, and those cells."""
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError):
        raise ValueError(f"{column.name!r} holds lists or arrays, where one value a row is needed") from None
    return codes, values.tolist()


def meanings(values: list[Any]) -> list[Key]:
    """Give the meanings of some distinct cells. Where two codes are equal only as numbers, the unusual one is a word.

    So `1.10` is kept apart from `1.1`, `1,000` from `1`, and `007` from `7`.
    """
    keys = list(map(meaning, values))
    forms = [text if UNUSUAL.fullmatch(text) else "" for text in map(folded, values)]
    count = Counter(key for key, _ in set(zip(keys, forms, strict=True)))
    return [form if form and count[key] > 1 else key for key, form in zip(keys, forms, strict=True)]


def categories(column: pd.Series, kept: Collection[Key] = ()) -> Categories:
    """Read a column's values, in order: numbers first, then words. Those in `kept` are never taken as missing."""
    codes, values = distinct(column)
    keys = meanings(values)
    present = set(keys) - MISSING
    if {type(key) for key in present - MISSING_AMONG_NUMBERS} == {float}:
        present -= MISSING_AMONG_NUMBERS
    ordered = sorted(present.union(kept), key=lambda key: (isinstance(key, str), key))
    names: dict[Key, str] = {}
    for place in np.argsort(-np.bincount(codes[codes >= 0]), kind="stable"):  # the commonest spelling first
        names.setdefault(keys[place], _name(values[place], keys[place]))
    return Categories(renumbered(codes, keys, ordered), ordered, [names[key] for key in ordered])


def renumbered(codes: np.ndarray, keys: list[Key], target: list[Key], absent: int = -1) -> np.ndarray:
    """Turn places among `keys` into places among `target`. A key that is not there gets `absent`, and −1 stays."""
    places = {key: place for place, key in enumerate(target)}
    return np.array([*(places.get(key, absent) for key in keys), -1], np.int32)[codes]


def _name(value: Any, key: Key) -> str:
    text = unicodedata.normalize("NFC", spelling(value))
    if isinstance(key, str):
        return text or "(blank)"
    return text.title() if text.isalpha() else f"{key:.15g}"


def as_signs(column: pd.Series) -> pd.Series:
    """Read 0/1 or ±1, however a spreadsheet spelt it, as ±1. Anything else becomes 0."""
    return column.map(meaning).map({1: 1, 0: -1, -1: -1}).fillna(0).astype(int)


def inert(value: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def as_csv(table: pd.DataFrame) -> bytes:
    """Write a table with every cell `inert`. Letters beyond ASCII get the byte-order mark that Excel needs."""
    # Without the type, pandas would turn integers beside a blank into floats.
    cells = np.frompyfunc(inert, 1, 1)(table.to_numpy(object))
    safe = pd.DataFrame(cells, columns=table.columns.map(inert), dtype=object)
    text = safe.to_csv(index=False, lineterminator="\n")
    if "\r" in text:  # a cell that holds one is quoted only if lines end in one too
        text = safe.to_csv(index=False, lineterminator="\r\n")
    return text.encode("ascii" if text.isascii() else "utf-8-sig")
