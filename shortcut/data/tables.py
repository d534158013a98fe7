"""One reader for tables, as people and spreadsheets really save them."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import pandas as pd
from pyarrow import parquet

from shortcut.data import formats
from shortcut.data.cells import folded
from shortcut.data.formats import Grid

TYPED = ("Parquet", "JSON Lines")


def plain_name(name: object) -> str:
    """Give a column's name, whatever its case and spacing."""
    return folded(name).replace(" ", "_")


def select(table: pd.DataFrame, columns: Sequence[Any], source: str, rest: bool = False) -> pd.DataFrame:
    """Take the named columns under those names, and with `rest` all the others that have a name.

    Case and spaces count only between columns that differ in nothing else. Identical twins count as one.
    """
    found = {}
    for column in columns:
        alike = [values for name, values in table.items() if plain_name(name) == plain_name(column)]
        if not alike:
            names = [str(name).strip()[:60] for name in table]
            nearest = get_close_matches(str(column), names, n=1, cutoff=0) or [""]
            raise ValueError(f"{source} has no column {column!r}. The nearest is {nearest[0]!r}, of {names[:12]}.")
        first, *twins = [values for values in alike if str(values.name).strip() == column] or alike
        if column != "" and not all(map(first.equals, twins)):
            raise ValueError(f"{source} has two columns named {column!r}, which differ. Rename one.")
        found[column] = first
    if rest:
        taken = {"", *map(plain_name, columns)}
        for name, values in table.items():
            if plain_name(name) not in taken:
                found.setdefault(name, values)
    return pd.DataFrame(found, table.index)


def read_table(
    path: Path,
    columns: Sequence[str],
    index: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    rest: bool = False,
) -> pd.DataFrame:
    """Read what `select` takes from a file, indexed by line number. The cells of CSV and xlsx are text.

    The header is the first line that has all the columns, with any separator. Blank rows and repeats of the header
    are skipped. A stray separator shifts every later cell, so such a row comes back blank, and its line is listed in
    `attrs["ragged"]`. With `index`, a text file's first column comes first under that name, named or not.
    """
    names = [index, *columns] if index else columns
    wanted = set(map(plain_name, names))
    ragged: list[int] = []
    with formats.reading(path, sheet) as kind:
        if kind in TYPED:
            table = _typed(path, kind, encoding, None if rest else wanted)
        else:
            grid, header, start = _find_header(path, kind, columns, sheet, encoding, index)
            places = [place for place, name in enumerate(header) if rest or plain_name(name) in wanted]
            table, ragged = _tidied(grid, header, start, places)
    table = select(table, names, path.name, rest)
    if not len(table):
        raise ValueError(f"{path.name} has a header and no rows")
    table.attrs["ragged"] = ragged
    return table


def read_cells(
    path: Path,
    columns: Sequence[str],
    sheet: str | None = None,
    encoding: str | None = None,
    most: int | None = None,
) -> pd.DataFrame:
    """Read every cell of the table that has these columns, just as it was saved, or only the `most` first rows."""
    with formats.reading(path, sheet) as kind:
        if kind in TYPED:
            return _typed(path, kind, encoding, most=most)
        grid, header, start = _find_header(path, kind, columns, sheet, encoding)
        rows = {number: grid.split(line) for number, line in islice(grid.lines(), most) if number > start}
    width = max(map(len, [header, *rows.values()]))
    for cells in (header, *rows.values()):
        cells += [""] * (width - len(cells))
    return pd.DataFrame(rows.values(), rows.keys(), header, object)


def _typed(
    path: Path,
    kind: str,
    encoding: str | None,
    wanted: set[str] | None = None,
    most: int | None = None,
) -> pd.DataFrame:
    """Read JSON Lines or Parquet. Integers stay integers beside a null, since a float would round a long id."""
    if kind == "JSON Lines":
        return formats.read_json_lines(path, encoding, most)
    with parquet.ParquetFile(path) as file:
        names = file.schema_arrow.names
        if wanted and wanted.issubset(map(plain_name, names)):
            names = [name for name in names if plain_name(name) in wanted]
        formats.check_size(path.name, file.metadata.num_rows, 1 if most else len(names))
        content = next(file.iter_batches(most)) if most else file.read(names)
    table = content.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    table.index += 1
    return table


def _find_header(
    path: Path,
    kind: str,
    columns: Sequence[str],
    sheet: str | None,
    encoding: str | None,
    index: str | None = None,
) -> tuple[Grid, list[str], int]:
    """Find the sheet or separator and the line that have the most of the columns, and give that header."""
    wanted = set(map(plain_name, columns))
    ranks = {}
    for grid in formats.grids(path, kind, encoding, sheet):
        for number, cells in grid.head().items():
            names = set(map(plain_name, cells))
            # A title splits at its spaces too, so any other separator comes first.
            ranks[grid, number] = (len(wanted & names), grid.separator != " " and len(names) > 1, -number, len(cells))
    if not ranks:
        raise ValueError(f"{path.name} is empty, or blank in its first {formats.HEAD} lines")
    sheets = sorted({grid.sheet for (grid, _), rank in ranks.items() if rank[0] == len(wanted)})
    if len(sheets) > 1:
        raise ValueError(f"{path.name} has these columns on the sheets {sheets}. Name one with --sheet.")
    grid, start = max(ranks, key=ranks.__getitem__)
    header, *below = (cells for number, cells in grid.head().items() if number >= start)
    select(pd.DataFrame(columns=header), columns, path.name)  # which refuses a missing column at once
    longer = [cells for cells in below if len(cells) == len(header) + 1 and cells[-1].strip()]
    if not grid.sheet and 2 * len(longer) > len(below):
        if grid.separator == "," and not index:
            raise ValueError(
                f"{path.name} has {len(header)} names in its header and one more cell in its rows. That is an index "
                "column, which then needs a comma before the header, or a decimal comma, which needs quotes."
            )
        header.insert(0, "")
    if index:
        header[0] = index
    return grid, header, start


def _tidied(grid: Grid, header: list[str], start: int, places: list[int]) -> tuple[pd.DataFrame, list[int]]:
    """Give some columns of the filled rows below a header, and the lines that do not match it."""
    lines = dropwhile(lambda entry: entry[0] < start, grid.lines())
    _, top = next(lines)
    filled = ((number, line) for number, line in lines if line != top and line.strip(formats.BLANK))
    table, ragged = grid.parse(filled, len(header), places, dtype=str, na_filter=False)
    table = table.apply(lambda column: column.str.strip())
    table.loc[ragged] = ""
    return table.set_axis([header[place].strip() for place in places], axis="columns"), ragged.tolist()
