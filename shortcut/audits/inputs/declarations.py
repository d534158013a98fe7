"""What a user says of a table's values: which are missing and which are not, which stand for others, and bins."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.audits.inputs.numbers import parse_numbers
from shortcut.data import cells
from shortcut.data.cells import Categories, Key
from shortcut.data.tables import plain_name

MOST_BINS = 20


@dataclass
class Rule:
    """A declaration about one column, or with None, about all: its value `old` is real, is missing or is `new`."""

    option: str
    column: str | None
    old: Any
    new: Any = None
    matched: bool = False


def several(given: Any) -> list[Any]:
    """Turn one thing, some things or None into a list."""
    if given is None:
        return []
    return list(given) if pd.api.types.is_list_like(given) else [given]


def _column_and_value(value: Any, known: set[str], marks: str) -> tuple[str | None, Any]:
    for mark in re.finditer(marks, str(value)):
        column = plain_name(mark.string[: mark.start()])
        if column in known:
            return column, value[mark.end() :]
    return None, value


def _entries(option: str, given: Any, columns: Sequence[Any], marks: str = "[=:]") -> Iterator[tuple[Any, Any]]:
    """Give pairs of a column (or None) and a value, from a dict, or from values that may begin with a column."""
    known = set(map(plain_name, columns))
    if not isinstance(given, Mapping):
        for value in several(given):
            yield _column_and_value(value, known, marks)
        return
    for name, value in given.items():
        if option == "--map" and not isinstance(value, Mapping):
            yield None, {name: value}
        elif plain_name(name) in known:
            yield plain_name(name), value
        else:
            raise ValueError(f"{option} names the column {name!r}, which is not among {list(columns)}")


def _maps(given: Any, columns: Sequence[Any]) -> Iterator[Rule]:
    for column, value in _entries("--map", given, columns, ":"):
        if isinstance(value, Mapping):
            yield from (Rule("--map", column, old, new) for old, new in value.items())
        elif pair := re.fullmatch("(.*?)(?<![<>])=(.*)", str(value)):  # the sign in `<=50K` is part of the value
            yield Rule("--map", column, pair[1], pair[2])
        else:
            raise ValueError(f"--map takes OLD=NEW or COLUMN:OLD=NEW, not {value!r}")


def _bins(given: Any) -> int | list[float]:
    """Read a number of bins, or the edges between them."""
    try:
        if str(given).strip().isdecimal():
            return checks.whole("bins", int(given), 2, MOST_BINS)
        parts = given.strip(", ").split(",") if isinstance(given, str) else several(given)
        edges = sorted(filter(np.isfinite, set(map(float, parts))))
        checks.whole("edges", len(edges), 1, MOST_BINS)
    except (TypeError, ValueError):
        raise ValueError(
            f"--bins takes one of the attributes with from 2 to {MOST_BINS} bins of equal size, as in age=4, or with "
            f"their edges, as in age=30,50 or (for one edge) age=40, with its comma; not {given!r}"
        ) from None
    return edges


@dataclass
class Declared:
    """The rules and bins for one audit. A number of bins gives way to their edges once those are known."""

    rules: list[Rule] = field(default_factory=list)
    bins: dict[str, int | list[float]] = field(default_factory=dict)
    decimal: str | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any], columns: Sequence[Any], attributes: Sequence[Any]) -> "Declared":
        """Read a command's arguments, as Python or the command line gives them."""
        found = cls(list(_maps(options["mapping"], columns)), decimal=options.get("decimal"))
        if found.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal is a point or a comma, not {found.decimal!r}")
        for option, given in (("--missing", options["missing"]), ("--not-missing", options["not_missing"])):
            for column, values in _entries(option, given, columns):
                found.rules += [Rule(option, column, value) for value in several(values)]
        for column, given in _entries("--bins", options.get("bins"), attributes):
            if column is None or column in found.bins:
                raise ValueError(f"--bins needs one of the attributes, and each once, as in age=4; not {given!r}")
            found.bins[column] = _bins(given)
        return found

    def _about(self, names: Iterable[object]) -> list[Rule]:
        columns = {None, *map(plain_name, names)}
        return [rule for rule in self.rules if rule.column in columns]

    def recoded(self, column: pd.Series, *like: object) -> tuple[pd.Series, set[Key]]:
        """Apply a column's rules, and those of the columns that it is `like`. Also give its values that are real."""
        rules = self._about([column.name, *like])
        kept: set[Key] = set()
        if not rules:
            return column, kept
        codes, values = cells.distinct(column)
        if (codes < 0).any():
            values.append("")
        keys = cells.meanings(values)
        replaced: dict[Key, Any] = {}
        for rule in rules:
            key: Key = cells.folded(rule.old)
            if key not in keys:
                key = cells.meaning(key)
            if key not in keys:
                continue
            rule.matched = True
            if rule.option == "--not-missing":
                kept.add(key)
            elif replaced.setdefault(key, rule.new) != rule.new:
                raise ValueError(f"In {column.name!r}, {key!r} is given two meanings by --map or --missing")
        values = list(map(replaced.get, keys, values))
        return pd.Series(np.array(values, object)[codes], column.index, object, column.name), kept

    def numbers(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Read a column of numbers, less those declared missing, and mark its other cells that are not numbers."""
        found, odd = parse_numbers(column, self.decimal)
        for rule in self._about([column.name]):
            if rule.option == "--missing":
                key = cells.meaning(rule.old)
                is_meant = found == key
                is_meant[odd] = column[odd].map(cells.meaning) == key
                rule.matched |= is_meant.any()
                found = np.where(is_meant, np.nan, found)
                odd &= ~is_meant
        return found, odd

    def binned(self, name: object, values: np.ndarray) -> Categories:
        """Put some numbers in the bins declared for a column. A bin includes its lower edge."""
        edges = self.bins[plain_name(name)]
        known = np.isfinite(values)
        if isinstance(edges, int):
            if not known.any():
                raise ValueError(f"{name!r} has no numbers to put in bins")
            seen = values[known]
            cuts = np.quantile(seen, np.arange(1, edges) / edges, method="higher")
            second_least = seen[seen > seen.min()].min(initial=seen.max())  # so that the first bin is not empty
            edges = self.bins[plain_name(name)] = np.unique(cuts.clip(second_least)).tolist()
        names = [f"{low:.10g} to under {high:.10g}" for low, high in pairwise(edges)]
        names = [f"under {edges[0]:.10g}", *names, f"{edges[-1]:.10g} or more"]
        return Categories(np.where(known, np.searchsorted(edges, values, "right"), -1), list(names), names)

    def words(self, columns: Sequence[object]) -> list[str]:
        """Give the options that say the same of these columns to another command."""
        words = []
        for rule in self._about(columns):
            column = f"{rule.column}:" if rule.column else ""
            new = f"={rule.new}" if rule.option == "--map" else ""
            words += [rule.option, f"{column}{rule.old}{new}"]
        binned = [column for column in map(plain_name, columns) if column in self.bins]
        for column in binned:
            words += ["--bins", f"{column}=" + "".join(f"{edge:.15g}," for edge in several(self.bins[column]))]
        return [*words, "--decimal", self.decimal] if binned and self.decimal else words

    def unmatched(self) -> list[str]:
        """Give a note for each rule that changed nothing."""
        return [
            f"{rule.option} did nothing for {str(rule.old)!r}, which no cell holds."
            for rule in self.rules
            if not rule.matched
        ]
