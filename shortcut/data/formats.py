"""Text, JSON Lines, xlsx and Parquet files, opened within limits and split into rows."""

import csv
import gzip
import io
import json
import re
import warnings
import zipfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortcut import checks

MAX_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000
MAX_CELLS = 50_000_000
MAX_XLSX_BYTES = 40_000_000  # unpacked: about a million cells
HEAD = 50  # the lines in which a header is sought
KINDS = {
    rb"PAR1": "Parquet",
    rb"\x93NUMPY": "a .npy array",
    rb"PK\x03\x04.{,99}\.npy": "a .npz archive",
    rb"\x80[\x02-\x05]|PK\x03\x04.{,99}\.pkl": "a pickle, which can run code and is never loaded",
    rb"PK\x03\x04": "xlsx",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    rb"BZh9|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed by something other than gzip",
    rb'[\s\x80-\xff[]*([#/`][^\n]*\n)?\{\s*"': "JSON Lines",
}
# Windows does not record its code page, and the byte of ø in one is ř or ш in another. Detectors guess wrongly on a
# few names, so Windows-1252 is taken only if this finds nothing: any letter or sign but the following.
DOUBTFUL = re.compile(
    r"""(?ix)(?!
        [\xa0€‘’„“”«»–—…•°±µ§©®] | £\d                                      # the same signs in the others
        | (?<=[a-z])[àáäåçéêíóôöúüß] | [àáäåçéêíóôöúüß][a-z] | (?<=[a-z]\ )à  # within Latin text
        | ñ[aeiou] | ão | (?<=[^\Waeiou])è[^\Waeiouk] | (?<=i)èr             # where ń, ă and č do not occur
    )[^\0-\x7f]"""
)

BLANK = ',;|" \t\xa0'

Lines = Iterator[tuple[int, str]]


def limit(source: str, size: int, most: int, unit: str, advice: str) -> None:
    """Refuse what is too large."""
    if size > most:
        raise ValueError(f"{source} is past the limit of {most:,} {unit}. {advice}")


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large. Only the columns in use count."""
    limit(source, rows, MAX_ROWS, "rows", "Take a random sample of them.")
    limit(source, rows * columns, MAX_CELLS, "cells", "Use fewer columns at a time.")


def unpacked_size(path: Path) -> int:
    """Count the bytes in a zip file, without unpacking it."""
    with zipfile.ZipFile(path) as archive:
        return sum(part.file_size for part in archive.infolist())


@contextmanager
def reading(path: Path, sheet: str | None = None) -> Iterator[str]:
    """Give a file's kind, by its content and not its name, and name the file in whatever a parser raises."""
    if not path.is_file():
        raise ValueError(f"{path} is not an ordinary file" if path.exists() else f"There is no file {path}")
    try:
        start = _bytes(path, 200).replace(b"\0", b"")
        kind = next((kind for pattern, kind in KINDS.items() if re.match(pattern, start, re.DOTALL)), "text")
        if sheet and kind != "xlsx":
            raise ValueError(f"{path.name} is not an xlsx file, so it has no sheet {sheet!r}")
        with warnings.catch_warnings(action="ignore"):  # about styles and mixed types, which do not matter here
            yield kind
    except Exception as error:
        if isinstance(error, ValueError) and path.name in str(error):
            raise
        raise ValueError(f"Cannot read {path.name}: {str(error).strip()[:300]!r}") from None


def _bytes(path: Path, most: int) -> bytes:
    with path.open("rb") as file:
        opener: Any = gzip.open if file.read(2) == b"\x1f\x8b" else open
    with opener(path, "rb") as file:
        return file.read(most)


def _encoding(path: Path, content: bytes) -> str:
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    if content[:200].count(0) > 3:
        raise ValueError(f"{path.name} is not text, or is UTF-16 with no byte-order mark, which needs --encoding")
    with suppress(UnicodeDecodeError):
        content.decode()
        return "utf-8"
    text = content.decode("cp1252", "replace")
    if doubt := DOUBTFUL.search(text):
        line = text.count("\n", 0, doubt.start()) + 1
        raise ValueError(
            f"{path.name}, line {line}: the text is not UTF-8, and its letters depend on its encoding. Save it as "
            "'CSV UTF-8', or give --encoding: cp1252 (Western), cp1250 (Central European), cp1251 (Cyrillic), gbk…"
        )
    return "cp1252"


def open_text(path: Path, encoding: str | None = None) -> Callable[[], io.TextIOWrapper]:
    """Load a text file, gzipped or not. Each call of the result opens it at its start."""
    content = _bytes(path, MAX_BYTES + 1)
    limit(path.name, len(content), MAX_BYTES, "bytes, unpacked", "Save it as Parquet.")
    check_size(path.name, content.count(b"\n") - 1, 1)
    encoding = encoding or _encoding(path, content)
    content = content.removeprefix(b"\xef\xbb\xbf")  # UTF-8's byte-order mark
    return lambda: io.TextIOWrapper(io.BytesIO(content), encoding, newline="")


def read_text(path: Path) -> str:
    """Read a file's text, with Unix line ends and plain spaces."""
    return re.sub("\r\n?", "\n", open_text(path)().read()).replace("\xa0", " ")


class Grid(NamedTuple):
    """A text file as one separator splits it, or one sheet of a workbook as if it were saved as CSV.

    Attributes:
        lines: A function that gives each row's text, under the number of its first line.
    """

    lines: Callable[[], Lines]
    separator: str = ","
    sheet: str = ""

    def split(self, line: str) -> list[str]:
        """Split one row into its cells, just as they were saved."""
        padded = self.separator == " " or f'{self.separator} "' in line
        return next(
            csv.reader([line.strip(" ") if padded else line], delimiter=self.separator, skipinitialspace=padded)
        )

    def head(self) -> dict[int, list[str]]:
        """Give the cells of the filled rows among the first few, by line number."""
        found = {}
        with suppress(ValueError):  # under the wrong separator, quotes need not match
            for number, line in islice(self.lines(), HEAD):
                if line.strip(BLANK):
                    found[number] = self.split(line)
        return found

    def parse(self, lines: Lines, width: int, places: Sequence[int], **options: Any) -> tuple[pd.DataFrame, pd.Index]:
        """Have pandas split many rows of `width` cells. The `options` are those of `read_csv`.

        Returns:
            The columns at some `places`, by line number, and the lines whose cells do not match the width.
        """
        last, *spare = range(width - 1, width + 3)  # spare columns show a stray separator
        content = io.BytesIO()
        content.write(_joined(map(str, range(width + 3)), self.separator).encode())
        numbers = array("q")
        for number, line in lines:
            numbers.append(number)
            content.write(f"\n{line}".encode())
        content.seek(0)
        chunks = pd.read_csv(
            content,
            sep=self.separator,
            usecols={*places, last, *spare},
            skipinitialspace=True,
            skip_blank_lines=False,
            chunksize=50_000,
            **options,
        )
        table = pd.concat(chunks).rename(columns=int).set_axis(pd.Index(np.array(numbers), name="line"))
        filled = table[[last, *spare]].notna() & (table[[last, *spare]] != "")
        # Between spaces, a missing cell shifts the rest as an extra one does. In a sheet nothing shifts.
        ragged = filled[spare].any(axis="columns") | (~filled[last] & (self.separator == " "))
        return table[places], table.index[ragged & (not self.sheet)]


def _joined(cells: Iterable[str], separator: str = ",") -> str:
    return separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)


def _text_lines(path: Path, text: Callable[[], io.TextIOWrapper], separator: str) -> Lines:
    csv.field_size_limit(MAX_BYTES)
    lines = enumerate(text(), 1)
    for number, line in lines:
        if line.count('"') % 2:
            # A cell may span lines, so pandas would let a stray quote swallow rows. Strict parsing notices.
            rest = chain([line], (later for _, later in lines))
            try:
                cells = next(csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise ValueError(f"{path.name}, line {number}: a quote is not closed properly") from None
            line = _joined(cells, separator)
        if line.strip(" \r\n"):
            yield number, line.rstrip("\r\n")


def _sheet_lines(sheet: Any) -> Lines:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    for number, row in enumerate(islice(sheet.values, MAX_ROWS), 1):
        if row:
            yield number, _joined("" if value is None else str(value) for value in row)


def grids(path: Path, kind: str, encoding: str | None, sheet: str | None = None) -> list[Grid]:
    """List the ways in which a file may be a grid of cells: one for each separator, or for each sheet."""
    if kind == "text":
        text = open_text(path, encoding)
        # Semicolons come before commas, which may then be decimal.
        return [Grid(partial(_text_lines, path, text, separator), separator) for separator in ";\t|, "]
    if kind != "xlsx":
        raise ValueError(f"{path.name} is {kind}. Save a table as CSV, Parquet or xlsx, and embeddings as .npy.")
    limit(path.name, unpacked_size(path), MAX_XLSX_BYTES, "bytes, unpacked", "Save it as CSV or Parquet.")
    checks.require_extra("tables", "openpyxl", f"Reading {path.name}")
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    if sheet and sheet not in book:
        raise ValueError(f"{path.name} has no sheet {sheet!r}. It has {book.sheetnames}.")
    return [Grid(partial(_sheet_lines, one), sheet=one.title) for one in book if sheet in (None, one.title)]


def read_json_lines(path: Path, encoding: str | None, most: int | None = None) -> pd.DataFrame:
    """Read JSON Lines, or only the `most` first, by line number. Each value keeps its own type."""
    lines = islice(enumerate(open_text(path, encoding)(), 1), most)
    parts = []
    while batch := list(islice(lines, 10_000)):  # all the dicts at once would take far more memory than the table
        records = {}
        for number, line in batch:
            try:
                if line.strip():
                    records[number] = {**json.loads(line)}
            except (ValueError, TypeError):
                raise ValueError(f"{path.name}, line {number}: JSON Lines has one whole object a line") from None
        parts.append(pd.DataFrame(records.values(), records.keys(), dtype=object))
    return pd.concat(parts).rename_axis("line")
