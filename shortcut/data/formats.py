"""Text, JSON Lines, xlsx and Parquet files, opened within limits and split into rows."""

import codecs
import csv
import gzip
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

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
PADDING = re.compile(r'(?<!")" +(?=[,;|\t\r\n]|$)')  # after a closing quote

Rows = Iterator[tuple[int, Any]]  # each with the number of its first line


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
def reading(path: Path) -> Iterator[str]:
    """Give a file's kind, by its content and not its name, and name the file in whatever a parser raises."""
    if not path.is_file():
        raise ValueError(f"{path} is not an ordinary file" if path.exists() else f"There is no file {path}")
    try:
        start = _bytes(path, 200).replace(b"\0", b"")
        with warnings.catch_warnings(action="ignore"):  # about styles and mixed types, which do not matter here
            yield next((kind for pattern, kind in KINDS.items() if re.match(pattern, start, re.DOTALL)), "text")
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
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in content[:200]:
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


def open_text(path: Path, encoding: str | None = None, columns: int = 1) -> Callable[[], io.TextIOWrapper]:
    """Load a text file, gzipped or not. Each call of the result opens it at its start."""
    limit(path.name, path.stat().st_size, MAX_BYTES, "bytes", "Save it as Parquet.")
    content = _bytes(path, MAX_BYTES + 1)
    limit(path.name, len(content), MAX_BYTES, "bytes, unpacked", "Save it as Parquet.")
    check_size(path.name, (content.count(b"\n") or content.count(b"\r")) - 1, columns)
    encoding = encoding or _encoding(path, content)
    content = content.removeprefix(codecs.BOM_UTF8)
    return lambda: io.TextIOWrapper(io.BytesIO(content), encoding, newline="")


def read_text(path: Path) -> str:
    """Read a file's text, with Unix line ends and plain spaces."""
    return re.sub("\r\n?", "\n", open_text(path)().read()).replace("\xa0", " ")


class Grid(NamedTuple):
    """A text file as one separator splits it, or one sheet of a workbook."""

    rows: Callable[[], Rows]
    separator: str = ""
    sheet: str = ""

    def head(self) -> dict[int, list[str]]:
        """Give the filled rows among the first few, by line number."""
        found = {}
        with suppress(ValueError):  # under the wrong separator, quotes need not match
            for number, cells in islice(self.rows(), HEAD):
                if "".join(cells).strip():
                    found[number] = cells
        return found


def _text_rows(path: Path, text: Callable[[], io.TextIOWrapper], separator: str) -> Rows:
    csv.field_size_limit(MAX_BYTES)
    lines = enumerate(text(), 1)
    for number, line in lines:
        if '"' not in line:
            yield number, line.rstrip("\r\n").split(separator.strip(" ") or None)
            continue
        # A cell may span lines, so a stray quote could swallow rows. Only strict parsing notices.
        spans = line.count('"') % 2 == 1
        reader = csv.reader(
            chain([line], (PADDING.sub('"', later) for _, later in lines)),
            delimiter=separator,
            skipinitialspace=spans or separator == " " or f'{separator} "' in line,
            strict=spans,
        )
        try:
            yield number, next(reader)
        except csv.Error:
            raise ValueError(f"{path.name}, line {number}: a quote is not closed properly") from None


def _sheet_rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # some programs write a wrong size, which would cut the table short
    for number, row in enumerate(islice(sheet.values, MAX_ROWS), 1):
        yield number, ["" if value is None else str(value) for value in row]


def grids(path: Path, kind: str, encoding: str | None = None, columns: int = 1) -> list[Grid]:
    """List the ways in which a file may be a grid of cells: one for each separator, or for each sheet."""
    if kind == "text":
        text = open_text(path, encoding, columns)
        # Semicolons come before commas, which may then be decimal.
        return [Grid(partial(_text_rows, path, text, separator), separator) for separator in ";\t|, "]
    if kind != "xlsx":
        raise ValueError(f"{path.name} is {kind}. Save a table as CSV, Parquet or xlsx, and embeddings as .npy.")
    limit(path.name, unpacked_size(path), MAX_XLSX_BYTES, "bytes, unpacked", "Save it as CSV or Parquet.")
    checks.require_extra("tables", "openpyxl", f"Reading {path.name}")
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    return [Grid(partial(_sheet_rows, sheet), sheet=sheet.title) for sheet in book.worksheets]


def records(path: Path, encoding: str | None = None) -> Rows:
    """Parse JSON Lines into a dict for each line."""
    for number, line in enumerate(open_text(path, encoding)(), 1):
        try:
            if line.strip():
                yield number, {**json.loads(line)}
        except (ValueError, TypeError):
            raise ValueError(f"{path.name}, line {number}: JSON Lines has one whole object a line") from None
