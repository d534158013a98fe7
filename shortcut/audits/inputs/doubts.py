"""Values that were taken as they stand, and may not be meant so."""

import re
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches

import numpy as np
import pandas as pd

from shortcut.audits.report.pages import command
from shortcut.data import cells
from shortcut.data.cells import Categories, Key

PLACEHOLDERS = {-1, -2, -9, -99, -100, -999, -9999, 99, 255, 999, 9999}
UNKNOWN = {"?", "-", "--", "—", "unknown", "unlabelled", "unlabeled", "missing", "unk", "ignore"}
REGIONS = {"apac", "emea", "latam", "eu"}
NOT_CODES = {"yes", "no", "pos", "neg", "male", "female", "low", "high"}


def is_few(odd: int, rows: int) -> bool:
    """Whether some odd rows are few enough to be left out with a note: 1%, or up to three that make 5%."""
    return odd <= max(rows // 100, min(3, rows // 20))


def na_among_codes(column: pd.Series, found: Categories, kept: Collection[Key]) -> list[str]:
    """Refuse `NA` where it looks like the column's other codes, as North America, Namibia and sodium do."""
    words = [name for key, name in zip(found.keys, found.names, strict=True) if isinstance(key, str)]
    for value, count in column[found.codes < 0].value_counts().items():
        spelt = str(value).strip()
        if cells.folded(spelt) != "na" or "na" in kept:
            continue
        style, longest = (str.isupper, 5) if spelt == "NA" else (str.istitle if spelt == "Na" else str.islower, 2)
        alike = [word for word in words if word.isalpha() and style(word) and 1 < len(word) <= longest]
        alike = [word for word in words if word.lower() in REGIONS or (word in alike and word.lower() not in NOT_CODES)]
        if alike and 2 * len(alike) >= len(words):
            declared = f"{column.name}={spelt}"
            text = (
                f"In {column.name!r}, {spelt!r} ({count:,} rows) is ambiguous: beside {alike[0]!r} it may be a code, "
                f"or mean missing. Give {command('--not-missing', declared)} or {command('--missing', declared)}."
            )
            if not is_few(count, len(column)):
                raise ValueError(text)
            return [text]
    return []


def _bare(name: str) -> str:
    """A word without its accents, spaces and punctuation. Signs such as those of `A+` and `A-` stay."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    return re.sub(r"""[\s_'"!;]|[.,:](?!\d)|(?<=[a-z])-(?=[a-z])""", "", letters)


def _twins(column: str, found: Categories, noun: str) -> list[str]:
    notes, first = [], dict[Key, str]()
    for key, name in zip(found.keys, found.names, strict=True):
        other = first.setdefault(cells.meaning(_bare(name)) if isinstance(key, str) else key, name)
        if other != name:
            notes.append(
                f"In {column!r}, {other!r} and {name!r} may be one {noun}, and were kept apart. To merge them, give "
                f"{command('--map', f'{column}:{name}={other}')}."
            )
    return notes[:5]


def _placeholders(column: str, found: Categories, noun: str) -> list[str]:
    numbers = [key for key in found.keys if isinstance(key, float) and key not in PLACEHOLDERS]
    counted = len(numbers) > 1 and numbers == [numbers[0] + step for step in range(len(numbers))]
    notes = []
    for key, name in zip(found.keys, found.names, strict=True):
        apart = counted and numbers[0] in (0, 1) and key in PLACEHOLDERS and key != numbers[-1] + 1
        if apart or (key in UNKNOWN and noun == "class"):
            others = [other for other in found.names if other != name]
            notes.append(
                f"In {column!r}, {name!r} was taken as a {noun} beside {' and '.join(map(repr, others[:2]))}. If it "
                f"means unlabelled or missing, give {command('--missing', f'{column}={name}')}."
            )
    return notes


def far_placeholders(column: str, numbers: np.ndarray) -> list[str]:
    """A note on a number such as −999 that lies far beyond the others, and was put in a bin with them."""
    usual = np.isin(numbers, list(PLACEHOLDERS))
    others = numbers[~usual & np.isfinite(numbers)]
    low, high = (others.min(), others.max()) if len(others) else (-np.inf, np.inf)
    return [
        f"In {column!r}, {value:g} lies far from the other numbers. If it means none, give "
        f"{command('--missing', f'{column}={value:g}')}."
        for value in np.unique(numbers[usual])
        if max(low - value, value - high) > (high - low) / 4
    ]


def doubts(column: str, found: Categories, noun: str) -> list[str]:
    """Notes on a label, whose `noun` is "class", or on an attribute."""
    notes = _twins(column, found, noun) + _placeholders(column, found, noun)
    if noun != "class" and len(found.keys) > 10 and all(isinstance(key, float) for key in found.keys):
        return [
            f"The {len(found.keys)} numbers in {column!r} were taken as categories. If it is continuous, use --bins."
        ]
    sizes = np.bincount(found.codes + 1, minlength=len(found.keys) + 1)[1:]
    common = [value for value, size in zip(found.names, sizes, strict=True) if size >= 20]
    rare = [value for value, size in zip(found.names, sizes, strict=True) if size <= 3][:10]
    for value in rare:
        if near := get_close_matches(value[:100], common, 1, 0.75):
            notes.append(
                f"In {column!r}, the rare value {value!r} was kept apart from {near[0]!r}. Is it a misspelling?"
            )
        elif noun == "class" and len(common) + len(rare) == len(sizes) and len(rare) < len(common):
            option = command("--missing", f"{column}={value}")
            notes.append(
                f"In {column!r}, the class {value[:40]!r} has 3 rows or fewer. To leave it out, give {option}."
            )
    return notes
