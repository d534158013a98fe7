"""Matching embeddings to a table's rows, by the ids that they share."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.inputs.numbers import as_ids, identities
from shortcut.audits.inputs.table import HEAD, Table
from shortcut.data import cells
from shortcut.data.tables import plain_name

INDEX_NAME = re.compile(r"|index|unnamed:_0|__index_level_0__")
ID_NAME = re.compile(rf"{INDEX_NAME.pattern}|(.*_)?ids?")
ADVICE = "Give each row one id of its own in both, or drop the ids from the embeddings to match rows by order."


def join(others: pd.DataFrame, table: Table, notes: list[str]) -> np.ndarray | None:
    """Give the embedding of each row of a table, or −1 for a row with no id. If no join is needed, give None.

    Args:
        others: The columns of ids and text that came with the embeddings.
        table: The table whose order they must have.
        notes: A list to which the join is reported.
    """
    pairs = [pair for pair in _shared(others, table) if _can_join(*pair)]
    if not pairs:
        return None
    theirs, ours = max(pairs, key=_trust)
    # A column of repeats, such as the label, cannot join rows, but shows their order however each side spells it.
    if 2 * theirs.nunique() <= len(theirs) and np.array_equal(identities(theirs), identities(ours)):
        return None
    if theirs.tolist() == ours.tolist():
        return None
    name = repr(ours.name or "the unnamed first column")
    if not _usual(theirs.name) and _counts_rows(theirs):
        raise ValueError(f"The table's {name} is shuffled, and the embeddings' may only count their rows. {ADVICE}")
    for ids, whose in ((theirs, "embeddings"), (ours, "table")):
        if repeats := ids[ids.duplicated() & (ids != "")].tolist():
            raise ValueError(f"The rows differ in {name}, and {repeats[0]!r} repeats in the {whose}. {ADVICE}")
    rows = ours.map({value: place for place, value in enumerate(theirs)} | {"": -1})
    if absent := ours[rows.isna()].tolist():
        raise ValueError(
            f"The ids do not match: {len(absent):,} in the table's {name} have no embedding, such as {absent[0]!r}. "
            f"The embeddings' first is {theirs.iat[0]!r}. {ADVICE}"
        )
    notes.append(f"Embeddings were joined to rows on {name}: {sum(rows >= 0):,} of {len(theirs):,} found a row.")
    return rows.to_numpy(int)


def _shared(others: pd.DataFrame, table: Table) -> Iterator[tuple[pd.Series, pd.Series]]:
    """Give each pair of columns of ids that have one name, or else the same values."""
    for _, column in others.items():
        # Measurements are no ids, since they may have been rounded.
        if cells.as_texts(column).str.fullmatch(r"-?\d+\.\d*[1-9]").mean() > 0.5:
            continue
        theirs = as_ids(column)
        known = set() if _counts_rows(theirs) else set(_stems(theirs))
        for name, first in table.cells.head(HEAD).items():
            ids = cells.as_texts(first)
            alike = len(known.intersection(_stems(ids))) > 0.9 * len(ids) and (_usual(name) or not _counts_rows(ids))
            if alike or _usual(name) == _usual(theirs.name):
                ours = as_ids(table.read([name])[name])
                yield (theirs, ours) if any(set(theirs) & set(ours)) else (_stems(theirs), _stems(ours))


def _can_join(theirs: pd.Series, ours: pd.Series) -> bool:
    """An index that counts the rows of one file says nothing of another's, unless that has the same values."""
    if not _usual(theirs.name) and (_counts_rows(theirs) or _counts_rows(ours)):
        return set(theirs) == set(ours)
    return any(theirs) and any(ours)


def _stems(ids: pd.Series) -> pd.Series:
    """Strip ids of any folder and suffix, since one file may have `images/a.jpg` where the other has `a`."""
    return ids.str.replace(r"^.*[/\\]|\.[A-Za-z]{3,4}$", "", regex=True)


def _trust(pair: tuple[pd.Series, pd.Series]) -> tuple:
    """Rank a pair of columns. Row numbers may have been made afresh for each file, so real ids come first."""
    counters = sum(map(_counts_rows, pair))
    return counters < 2, pair[0].nunique(), -counters, _usual(pair[0].name)


def _usual(name: Any) -> str:
    """Give a column's plain name, or nothing for any of the names that an unnamed index gets."""
    return "" if INDEX_NAME.fullmatch(plain_name(name)) else plain_name(name)


def _counts_rows(ids: pd.Series) -> bool:
    """Say whether some ids only number their rows, from 0 as pandas does or from 1 as R does."""
    return any(ids.tolist() == list(map(str, range(start, start + len(ids)))) for start in (0, 1))
