"""One reader for tables, as people and spreadsheets really save them."""

import sys
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from shortcut.data import formats
from shortcut.data.cells import unquoted
from shortcut.data.formats import Grid


class MissingColumn(ValueError):
    """A table lacks a column that was asked for."""


def plain_name(name: object) -> str:
    """A column's name, whatever its case and spacing."""
    return "_".join(unquoted(str(name).replace("\ufeff", "")).casefold().split())


def _places(header: Sequence[object], columns: Sequence[object], source: str) -> list[list[int]]:
    """Where each column is in a header. Case and spaces count only between columns that differ in nothing else."""
    names, places = [plain_name(name) for name in header], []
    for column in columns:
        alike = [place for place, name in enumerate(names) if name == plain_name(column)]
        if not alike:
            spelt = {name[:60]: str(cell).strip()[:60] for name, cell in zip(names, header, strict=True) if name}
            nearest = get_close_matches(plain_name(column), spelt, n=1, cutoff=0)
            listed = ", ".join(map(repr, list(spelt.values())[:8])) + (", …" if len(spelt) > 8 else "")
            hint = f" The nearest is {spelt[nearest[0]]!r}, of {listed}." if nearest else ""
            raise MissingColumn(f"{source} has no column {column!r}.{hint}")
        places.append([place for place in alike if str(header[place]).strip() == column] or alike)
    return places


def _wanted(header: Sequence[object], columns: Sequence[object], source: str, rest: bool) -> list[int]:
    named = {place for places in _places(header, columns, source) for place in places}
    return [place for place, name in enumerate(header) if place in named or (rest and plain_name(name))]


def select(table: pd.DataFrame, columns: Sequence[Any], source: str, rest: bool = False) -> pd.DataFrame:
    """The named columns under those names, and with `rest` all others after them. Identical twins count as one."""
    places = _places(list(table.columns), columns, source)
    for column, (first, *twins) in zip(columns, places, strict=True):
        if not all(table.iloc[:, first].equals(table.iloc[:, twin]) for twin in twins):
            raise ValueError(f"{source} has two columns named {column!r}, which differ. Rename one.")
    found = table.iloc[:, [first for first, *_ in places]].set_axis(list(columns), axis="columns")
    if rest:
        others = ~table.columns.duplicated() & ~np.isin(np.arange(table.shape[1]), np.concatenate(places))
        found = pd.concat([found, table.loc[:, others]], axis="columns")
    return found


def read_table(
    path: Path,
    columns: Sequence[str],
    index: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    rest: bool = False,
) -> pd.DataFrame:
    """What `select` takes from a file, indexed by line number. Only Parquet's cells are typed.

    The header is the first line that has all the columns, with any separator; blank rows and repeats of the header
    are skipped. A stray separator shifts every later cell, so such a row comes back blank, and its line is in
    `attrs["ragged"]`. With `index`, a text file's first column comes first under that name, named or not.
    """
    kind, ragged = formats.kind_of(path, sheet), list[int]()
    if kind == "parquet":
        with formats.parquet(path, len(columns)) as file:
            header = file.schema_arrow.names
            wanted = {header[place]: None for place in _wanted(header, columns, path.name, rest)}
            table = file.read(list(wanted)).to_pandas(ignore_metadata=True)
        table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    elif kind == "JSON Lines":
        names, keys, parts = set(map(plain_name, columns)), dict[str, None](), []
        for part in formats.records(path, encoding, len(columns), parse_float=str, parse_int=sys.intern):
            keys |= dict.fromkeys(part)
            parts.append(part[[name for name in part if rest or plain_name(name) in names]])
        _places(list(keys), columns, path.name)
        table = pd.concat(parts)
    else:
        with formats.grids(path, sheet, encoding, len(columns)) as grids:
            table, ragged = _collect(*_find_header(path, grids, columns), columns, index, rest)
    if not len(table):
        raise ValueError(f"{path.name} has a header and no rows")
    table = select(table, [index, *columns] if index else columns, path.name, rest)
    table.attrs["ragged"] = ragged
    return table


def _find_header(path: Path, grids: list[Grid], columns: Sequence[str]) -> tuple[Grid, int]:
    """The sheet or separator, and the line, that have the most of the columns."""
    wanted, found = {plain_name(column) for column in columns}, []
    for grid in grids:
        for number, cells in grid.head.items():
            names = set(map(plain_name, cells)) - {""}
            # A title splits at its spaces too, so any other separator comes first.
            found.append((len(wanted & names), grid.separator != " " and len(names) > 1, -number, len(cells), grid))
    if not found:
        raise ValueError(f"{path.name} is empty, or blank in its first {formats.HEAD} lines")
    sheets = list(dict.fromkeys(grid.sheet for count, *_, grid in found if count == len(wanted) and grid.sheet))
    if len(sheets) > 1:
        raise ValueError(f"{path.name} has these columns on the sheets {sheets}. Name one with --sheet.")
    *_, number, _, grid = max(found, key=lambda entry: entry[:4])
    if "\0" in "".join(grid.head[-number]):
        raise ValueError(f"{path.name} is not text, or is UTF-16 with no byte-order mark, which needs --encoding")
    return grid, -number


def _collect(
    grid: Grid, start: int, columns: Sequence[str], index: str | None, rest: bool
) -> tuple[pd.DataFrame, list]:
    header = grid.head[start]
    places, width = _wanted(header, columns, grid.path.name, rest), len(header)
    names = [header[place] for place in places]
    first = [cells for number, cells in grid.head.items() if number > start]
    if not grid.sheet and mode([*map(len, first), 0]) == width + 1 and any(any(cells[width:]) for cells in first):
        if grid.separator == "," and not index:
            raise ValueError(
                f"{grid.path.name} has {width} names in its header and {width + 1} cells in its rows. That is an index "
                "column, which then needs a comma before the header, or a decimal comma, which needs quotes."
            )
        places, width = [place + 1 for place in places], width + 1
    if index:
        places, names = [0, *places], [index, *names]
    parts, ragged = [], []
    for chunk, shifted in grid.chunks(start, width, places, header=True):
        cells = np.frompyfunc(str.strip, 1, 1)(chunk.to_numpy())
        cells[shifted] = ""
        ragged += chunk.index[shifted].tolist()
        parts.append(pd.DataFrame(cells, chunk.index, dtype=object))
    return pd.concat(parts).set_axis(names, axis="columns"), ragged
