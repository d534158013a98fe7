"""One reader for tables, as people and spreadsheets really save them."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any

import pandas as pd

from shortcut.data import formats
from shortcut.data.cells import folded
from shortcut.data.formats import Grid, Rows

BATCH = 2000  # rows


class MissingColumn(ValueError):
    """A table lacks a column that was asked for."""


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
            raise MissingColumn(f"{source} has no column {column!r}. The nearest is {nearest[0]!r}, of {names[:12]}.")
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
    plain = set(map(plain_name, names))
    ragged: list[int] = []
    with formats.reading(path) as kind:
        if kind in ("Parquet", "JSON Lines"):
            table = _typed(path, kind, sheet, encoding, None if rest else plain)
        else:
            grid, header, rows = _find_header(path, kind, columns, sheet, encoding, index)
            places = [place for place, name in enumerate(header) if rest or plain_name(name) in plain]
            table = as_frame(_tidied(grid, header, rows, places, ragged), str)
            table = table.reindex(columns=range(len(places))).set_axis([header[k].strip() for k in places], axis=1)
            if not plain.issubset(map(plain_name, header)):
                table = pd.DataFrame(columns=header)  # so that `select` names the nearest
            table.index.name = "row" if grid.sheet else "line"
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
    with formats.reading(path) as kind:
        if kind in ("Parquet", "JSON Lines"):
            return _typed(path, kind, sheet, encoding, most=most)
        _, header, rows = _find_header(path, kind, columns, sheet, encoding)
        table = as_frame(islice((row for row in rows if row[1] not in ([], [""])), most), object)
    header += [""] * (table.shape[1] - len(header))
    return table.reindex(columns=range(len(header))).set_axis(header, axis=1)


def as_frame(rows: Rows, dtype: type) -> pd.DataFrame:
    """Collect rows under their line numbers. A batch at a time takes far less memory than a list of them all."""
    parts = []
    while batch := dict(islice(rows, BATCH)):
        parts.append(pd.DataFrame(list(batch.values()), list(batch), dtype=dtype))
    return pd.concat(parts or [pd.DataFrame()]).rename_axis("line")


def _typed(
    path: Path,
    kind: str,
    sheet: str | None,
    encoding: str | None,
    wanted: set[str] | None = None,
    most: int | None = None,
) -> pd.DataFrame:
    """Read JSON Lines or Parquet. Integers stay integers beside a null, since a float would round a long id."""
    if sheet:
        raise ValueError(f"{path.name} is not an xlsx file, so it has no sheet {sheet!r}")
    if kind == "JSON Lines":
        return as_frame(islice(formats.records(path, encoding), most), object)
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        names = file.schema_arrow.names
        if wanted and wanted.issubset(map(plain_name, names)):
            names = [name for name in names if plain_name(name) in wanted]
        formats.check_size(path.name, file.metadata.num_rows, 0 if most else len(names))
        content = next(file.iter_batches(most), None) if most else None
        table = (content or file.read(names)).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))


def _find_header(
    path: Path,
    kind: str,
    columns: Sequence[str],
    sheet: str | None,
    encoding: str | None,
    index: str | None = None,
) -> tuple[Grid, list[str], Rows]:
    """Find the sheet or separator and the line that have the most of the columns, and give the rows below it."""
    grids = formats.grids(path, kind, encoding, len(columns))
    sheets = [grid.sheet for grid in grids if grid.sheet]
    if sheet and sheet not in sheets:
        raise ValueError(f"{path.name} has no sheet {sheet!r}. Its sheets are {sheets}.")
    wanted = set(map(plain_name, columns))
    ranks = {}
    for grid in grids:
        for number, cells in grid.head().items() if sheet in (None, grid.sheet) else ():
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
    longer = sum(len(cells) == len(header) + 1 and cells[-1].strip() != "" for cells in below)
    if grid.separator and longer and mode(map(len, below)) == len(header) + 1:
        if grid.separator == "," and not index:
            raise ValueError(
                f"{path.name} has {len(header)} names in its header and one more cell in its rows. That is an index "
                "column, which then needs a comma before the header, or a decimal comma, which needs quotes."
            )
        header.insert(0, "")
    if index:
        header[0] = index
    return grid, header, (row for row in grid.rows() if row[0] > start)


def _tidied(grid: Grid, header: list[str], rows: Rows, places: list[int], ragged: list[int]) -> Rows:
    """Give the chosen cells of each filled row, and add the lines that do not match the header to `ragged`."""
    width = len(header)
    for number, cells in rows:
        if cells == header or not "".join(cells).strip():
            continue
        if len(cells) != width:
            # Between spaces, a missing cell shifts the rest as an extra one does.
            if grid.separator and ("".join(cells[width:]).strip() or (grid.separator == " " and len(cells) < width)):
                ragged.append(number)
                cells = []
            cells += [""] * width
        yield number, [cells[place].strip() for place in places]
