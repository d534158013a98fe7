"""A column that parts rows into those for training, for validation and for testing."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortcut.data import cells

USUAL = {
    "train": "train(ing|set|val)?|trn|^tr$|derivation",
    "test": "(public|private)?test(ing|set)?|tst|^te$|h[oe]ld.?out|eval(uation)?",
    "val": "val(id|idate|idation)?|^va$|dev",
}
NUMBERED: dict[cells.Key, str] = {0: "train", 1: "val", 2: "test"}


class Splits(NamedTuple):
    """Whether each row is in each part. There may be no validation rows."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


def part_named(value: Any) -> str:
    """Give the part that a value names, alone or as in `ood_test` and `train2017`. If there is none, give ""."""
    for part, words in USUAL.items():
        if re.search(f"(?<![a-z])({words})(?![a-z])", cells.folded(value)):
            return part
    return ""


def read_splits(
    column: pd.Series,
    notes: list[str],
    values: Mapping[str, Any] | None = None,
    needs_training: bool = True,
) -> Splits:
    """Find each part by its usual names, or by 0, 1 and 2. Beside training rows, a lone other value is the test.

    Beside test rows that are given, a lone other value is the training set, if that is needed.

    Args:
        column: Each row's part.
        notes: A list to which what was assumed or left out is added.
        values: For any of "train", "val" and "test", the value or the list of values that marks it, or None.
        needs_training: Whether a column with no training rows is refused.
    """
    codes, keys, names = cells.categories(column)
    given = {}
    free = set(keys)
    for part, marks in (values or {}).items():
        if marks is not None:
            given[part] = set(map(cells.meaning, np.ravel(marks)))
            if unknown := given[part] - free:
                raise ValueError(
                    f"The split {column.name!r} has no value {unknown.pop()!r} for the {part} rows. Its values are "
                    f"{names[:6]}, and the training, validation and test rows need different ones."
                )
            free -= given[part]
    parts = {key: part_named(key) for key in keys}
    if keys == [0, 1, 2] and all(NUMBERED[key] == part for part in given for key in given[part]):
        parts = NUMBERED
        notes.append(f"In {column.name!r}, 0 was taken to mean training, 1 validation and 2 test.")
    found = {part: {key for key in free if parts[key] == part} for part in Splits._fields}
    if len(found["test"]) > 1:  # one of them may have served for validation
        found["test"] = set()
    found |= given
    others = set(keys) - found["train"]
    if not found["test"] and len(others) == 1 and "val" not in given:
        if found["val"]:
            notes.append(f"{column.name!r} marks no test rows, so its validation rows were held out in their place.")
        found |= {"val": set(), "test": others}
    if needs_training and "test" in given and not found["train"] and len(free - found["val"]) == 1:
        found["train"] = free - found["val"]
        notes.append(f"The one other value of {column.name!r} was taken to mark the training rows.")
    for part in ("train", "test") if needs_training else ("test",):
        if not found[part]:
            advice = "Call them train, val and test." if values is None else f"Give --{part}-value."
            raise ValueError(f"Which of {names[:6]} in {column.name!r} marks the {part} rows? {advice}")
    splits = Splits(*(cells.renumbered(codes, keys, list(marks)) >= 0 for marks in found.values()))
    if unused := np.sum(~np.any(splits, axis=0)):
        notes.append(
            f"Rows whose {column.name!r} is blank or names no part were neither fitted nor judged: {unused:,}."
        )
    return splits
