"""Candidates from the columns of a table: a range of a number or a date, or some values of a category."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from shortcut.audits.discovery.candidate import Candidate, crowding, information
from shortcut.audits.discovery.half import Half
from shortcut.audits.inputs.numbers import numbers
from shortcut.audits.inputs.quoting import listed
from shortcut.data.cells import MISSING, as_texts

MOST_CODES = 12  # distinct numbers, up to which they are taken for the names of categories
LEAST_REPEATS = 5  # rows to a value, on average; with fewer the column holds names or ids
DOUBT = 2  # rows of the usual mix of classes, which are added to each value's own
LONGEST_DATE = 50  # characters
APART = 0.1  # the crowding below which a range stands apart
ID = re.compile(r"(?i)(\b|_)(id|index|unnamed)\b")

Parts = Iterator[tuple[str, np.ndarray, bool]]  # each with its words, how far each row is in it, and if it is blind


def from_columns(table: pd.DataFrame, kind: str, fit: Half) -> Iterator[Candidate]:
    """Yield the parts that each column falls into, blind to the labels, and its best part for each class."""
    for source, column in table.rename(columns=str).items():
        values, spelt = _ordered(column)
        distinct = len(pd.unique(values))
        if distinct <= MOST_CODES:
            parts = [*_by_values(column, fit)]
        elif distinct < len(values) or not ID.search(source):
            parts = [
                *_by_range(values, spelt, fit),
                *_by_values(pd.Series("given", column.index).mask(np.isnan(values)), fit),
            ]
        else:
            continue
        for words, depths, blind in parts:
            tried = blind * len(parts) * table.shape[1]
            crowded = crowding(depths)
            yield Candidate(
                kind, f"{source} {words}", np.where(depths > 0, np.int8(1), -1), source, tried, crowded, crowded < APART
            )


def _ordered(column: pd.Series) -> tuple[np.ndarray, Callable[[float], str]]:
    """Read a column of numbers or of dates, and give the function that writes one. Any other gives no values."""
    with suppress(ValueError):
        return np.nan_to_num(numbers(column), nan=np.nan, posinf=np.nan, neginf=np.nan), "{:,.10g}".format
    texts = as_texts(column).str[:LONGEST_DATE]
    texts = texts.mask(texts.str.lower().isin(MISSING))
    with warnings.catch_warnings(action="ignore"):  # that a cell puts its day elsewhere than was asked
        guesses = [guess_datetime_format(cell, first) for first in (False, True) for cell in texts.dropna().head()]
    # A date is written back as it was read, so that it is right even if day and month cannot be told apart.
    for read, written in {"ISO8601": "%Y-%m-%d %H:%M", **{form: form for form in guesses if form}}.items():
        with suppress(ValueError):
            dates = pd.to_datetime(texts, format=read, utc=True)
            seconds = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
            return seconds.to_numpy(float), partial(_date, written)
    return np.empty(0), str


def _date(form: str, seconds: float) -> str:
    return pd.Timestamp(seconds, unit="s").strftime(form)


def _by_range(values: np.ndarray, spelt: Callable[[float], str], fit: Half) -> Parts:
    known = ~np.isnan(values)
    own = values[fit.rows & known]
    if len(set(own)) < 2:
        return
    best = {_best_cut(own, fit.classes[known[fit.rows]] == target) for target in fit.targets}
    gaps = _gaps(np.sort(values[known]))
    for cut in sorted(best | gaps):
        if np.mean(values[known] > cut) > 0.5:  # a candidate is the rarer side
            yield f"below {spelt(cut)}", cut - values, cut in gaps
        else:
            yield f"above {spelt(cut)}", values - cut, cut in gaps


def _by_values(column: pd.Series, fit: Half) -> Parts:
    codes, names = pd.factorize(as_texts(column).mask(column.isna(), "missing"), sort=True)
    if not 1 < len(names) <= len(codes) / LEAST_REPEATS:
        return
    sizes = np.bincount(codes)
    own = codes[fit.rows]
    blind = {}
    for target in fit.targets:
        member = fit.classes == target
        hits = np.bincount(own, member, len(names)) + DOUBT * member.mean()
        shares = hits / (np.bincount(own, None, len(names)) + DOUBT)
        if np.ptp(shares[own]):
            chosen = shares > _best_cut(shares[own], member)
            chosen ^= chosen[codes].mean() > 0.5
            blind[tuple(code for code in np.argsort(-sizes) if chosen[code])] = False
    if len(names) <= MOST_CODES:
        blind |= {(code,): True for code in np.flatnonzero(sizes <= len(codes) / 2)}
    for part in blind:
        shown = dict.fromkeys(_shortened(names[code]) or "blank" for code in part)
        yield f"is {listed(list(shown), 3)}", np.isin(codes, part), blind[part]


def _shortened(value: str) -> str:
    """Cut a fraction that is written to the full precision of a float to six digits."""
    return f"{float(value):g}" if re.fullmatch(r"-?\d\.\d{14,}(e-\d+)?", value) else value


def _best_cut(values: np.ndarray, member: np.ndarray) -> float:
    """Return the threshold that tells most of membership."""
    levels, places = np.unique(values, return_inverse=True)
    inside, outside = (np.bincount(places, rows).cumsum() / max(rows.sum(), 1) for rows in (member, ~member))
    return _between(levels, np.argmax(information(inside, outside)[:-1]))


def _gaps(ordered: np.ndarray) -> set[float]:
    """Return a threshold in the widest gap of each doubling of the odds of lying below, so that a few rows can part."""
    below = np.arange(1, len(ordered))
    steps = pd.DataFrame({"width": np.diff(ordered), "doubling": np.trunc(np.log2(below / below[::-1]))})
    return {_between(ordered, place) for place in steps[steps.width > 0].groupby("doubling").width.idxmax()}


def _between(levels: np.ndarray, place: np.intp) -> float:
    """Return a number of few digits near the middle between one level and the next."""
    low, high = levels[place : place + 2]
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(2, 17))
    return next((cut for cut in rounded if abs(cut - middle) < (high - low) / 4), middle)
