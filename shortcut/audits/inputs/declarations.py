"""What a user says of a table's values: which are missing and which are not, which stand for others, and bins."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.data import cells
from shortcut.data.cells import Categories, Key
from shortcut.data.tables import plain_name

MOST_BINS = 20


@dataclass
class Rule:
    """A declaration about one column, or with None, about all. `readings` are the pairs (old, new) that it may mean."""

    option: str
    column: str | None
    readings: list[tuple[Any, Any]]
    matched: bool = False


def several(given: Any) -> list[Any]:
    """One thing, some things or None, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def _column(option: str, name: object, columns: Sequence[Any]) -> str:
    if plain_name(name) not in map(plain_name, columns):
        raise ValueError(f"{option} names the column {name!r}, which is not among {list(columns)}")
    return plain_name(name)


def _entries(option: str, given: Any, columns: Sequence[Any], marks: str) -> Iterator[tuple[str | None, Any]]:
    """Pairs of a column and a value, from a mapping, or from values that may begin with a column and a mark."""
    if isinstance(given, Mapping):
        yield from ((_column(option, name, columns), value) for name, value in given.items())
        return
    for value in several(given):
        cuts = [place for place, sign in enumerate(value) if sign in marks] if isinstance(value, str) else []
        cut = next((place for place in cuts if plain_name(value[:place]) in map(plain_name, columns)), None)
        yield (None, value) if cut is None else (plain_name(value[:cut]), value[cut + 1 :])


def _maps(given: Any, columns: Sequence[Any]) -> Iterator[Rule]:
    if isinstance(given, Mapping):
        for name, new in given.items():
            if isinstance(new, Mapping):
                yield from (Rule("--map", _column("--map", name, columns), [pair]) for pair in new.items())
            else:
                yield Rule("--map", None, [(name, new)])
        return
    for column, text in _entries("--map", given, columns, ":"):
        if "=" not in str(text):
            raise ValueError(f"--map takes OLD=NEW or COLUMN:OLD=NEW, not {text!r}")
        # A value such as <=50K holds the sign too, so the column's own values decide where to cut.
        yield Rule("--map", column, [(text[:cut], text[cut + 1 :]) for cut, sign in enumerate(text) if sign == "="])


def _bins(given: Any) -> int | list[float]:
    """A number of bins, or the edges between them."""
    try:
        if isinstance(given, Integral) or (isinstance(given, str) and given.strip().isdecimal()):
            return checks.whole("bins", int(given), 2, MOST_BINS)
        parts = given.strip(", ").split(",") if isinstance(given, str) else several(given)
        edges = sorted({edge for edge in map(float, parts) if np.isfinite(edge)})
        checks.whole("edges", len(edges), 1, MOST_BINS)
    except (TypeError, ValueError):
        raise ValueError(
            f"--bins takes from 2 to {MOST_BINS} bins of equal size, as in age=4, or their edges, as in age=30,50 or "
            f"(for one edge) age=40, with its comma; not {given!r}"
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
        """From a command's arguments, as Python or the command line gives them."""
        found = cls(list(_maps(options["mapping"], columns)), decimal=options.get("decimal"))
        if found.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal is a point or a comma, not {found.decimal!r}")
        for option, given in (("--missing", options["missing"]), ("--not-missing", options["not_missing"])):
            for column, values in _entries(option, given, columns, "=:"):
                found.rules += [Rule(option, column, [(value, None)]) for value in several(values)]
        for column, given in _entries("--bins", options.get("bins"), attributes, "=:"):
            if not attributes:
                raise ValueError("--bins means nothing without --attribute")
            if column is None and (
                len(attributes) > 1
                or "=" in str(given)
                or not isinstance(given, str | int)
                or len(several(options["bins"])) > 1
            ):
                raise ValueError(f"--bins needs one of the attributes, as in {attributes[0]}=4, not {given!r}")
            found.bins[column or plain_name(attributes[0])] = _bins(given)
        return found

    def _about(self, names: Iterable[object], *options: str) -> list[Rule]:
        columns = {None, *map(plain_name, names)}
        return [rule for rule in self.rules if rule.column in columns and rule.option in options]

    def recoded(self, column: pd.Series, *like: object) -> tuple[pd.Series, set[Key]]:
        """A column under its rules and those of the columns that it is `like`, and its values that are not missing."""
        rules = self._about([column.name, *like], "--map", "--missing", "--not-missing")
        if not rules:
            return column, set()
        codes, values, keys = cells.spellings(column)
        values, keys, kept = [*values, ""], [*keys, ""], set()  # the last stands for NaN
        for rule in rules:
            for old, new in rule.readings:
                key = cells.folded(old) if cells.folded(old) in keys else cells.meaning(old)
                if key in keys:
                    rule.matched = True
                    if rule.option == "--not-missing":
                        kept.add(key)
                    else:
                        values = [new if own == key else value for own, value in zip(keys, values, strict=True)]
                    break
        return pd.Series(np.array(values, object)[codes], column.index, object, column.name), kept

    def numbers(self, column: pd.Series, odd: list[int]) -> np.ndarray:
        """A column of numbers, less those declared missing. Its other rows that hold no number are added to `odd`."""
        unread: list[int] = []
        found = cells.numbers(column, self.decimal, unread).copy()
        for rule in self._about([column.name], "--missing"):
            key, before = cells.meaning(rule.readings[0][0]), len(unread)
            unread = [row for row in unread if cells.meaning(column.iat[row]) != key]
            equal = found == key if isinstance(key, float) else np.zeros(len(found), bool)
            rule.matched |= bool(equal.any()) or len(unread) < before
            found[equal] = np.nan
        odd += unread
        return found

    def binned(self, name: object, values: np.ndarray) -> Categories:
        """Some numbers in the bins declared for a column. A bin includes its lower edge."""
        edges, known = self.bins[plain_name(name)], np.isfinite(values)
        if isinstance(edges, int):
            if not known.any():
                raise ValueError(f"{name!r} has no numbers to put in bins")
            steps, seen = np.arange(1, edges) / edges, values[known]
            cuts = np.quantile(seen, steps, method="higher")
            cuts[cuts == seen.min()] = seen[seen > seen.min()].min(initial=seen.max())
            edges = self.bins[plain_name(name)] = np.unique(cuts).tolist()
        names = [f"{low:.10g} to under {high:.10g}" for low, high in pairwise(edges)]
        names = [f"under {edges[0]:.10g}", *names, f"{edges[-1]:.10g} or more"]
        return Categories(np.where(known, np.searchsorted(edges, values, "right"), -1), list(names), names)

    def words(self, columns: Sequence[object]) -> list[str]:
        """The options that say the same of these columns to another command."""
        words = []
        for rule in self._about(columns, "--map", "--missing", "--not-missing"):
            (old, new), is_map = rule.readings[0], rule.option == "--map"
            column = "" if rule.column is None else rule.column + (":" if is_map else "=")
            words += [rule.option, f"{column}{old}={new}" if is_map else f"{column}{old}"]
        for column in self.bins.keys() & map(plain_name, columns):
            words += ["--bins", f"{column}={','.join(f'{edge:.15g}' for edge in several(self.bins[column]))},"]
            words += ["--decimal", self.decimal] if self.decimal else []
        return words

    def unmatched(self) -> list[str]:
        """A note for each rule that changed nothing."""
        return [
            f"{rule.option} did nothing for {str(rule.readings[-1][0])[:40]!r}, which no cell holds."
            for rule in self.rules
            if not rule.matched
        ]
