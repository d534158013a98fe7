"""How far the inputs move with each attribute, the others held fixed: its amplification, before any training.

The inputs are regressed on all attributes at once, and an attribute's availability is the length of its
coefficients. Noise would inflate a plain length, so the rows are dealt into folds, and only estimates from
different folds are multiplied. The same folds give a jackknife interval.
"""

import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.audits.inputs.matrices import BLOCK, Matrix, as_matrix
from shortcut.audits.statistics.intervals import critical
from shortcut.data import cells
from shortcut.measures import Interval

KERNELS = ("linear", "quadratic", "arccos", "ntk", "polynomial", "rbf")
FOLDS = 40
LANDMARKS = 512
LEAST_FOLDS = 5  # that must hold a value
MOST_CODES, MOST_VALUES = 50, 10  # whole numbers that are categories: counted from 0 or ±1, and otherwise
MAX_TERMS, MAX_COEFFICIENTS = 256, 1_000_000


class Term(NamedTuple):
    """An attribute: each row's code among `size` values, or with a size of 1, its number."""

    values: np.ndarray
    size: int


class Measured(NamedTuple):
    """Each term's availability or the reason for none, and the rows whose inputs were missing."""

    estimates: list[Interval | str]
    incomplete: int


def availability(
    X: Any, attributes: Any, kernel: str = "linear", *, standardise: bool = False, continuous: Collection[Any] = ()
) -> pd.Series:
    """Each attribute's availability in the inputs, in the inputs' units. `attrs["interval"]` has 95% limits.

    For two values it is half the distance between their mean inputs, and for more, the root mean square distance
    from their centre. For a continuous attribute it is the distance for one unit, which is α for `sc.Vectors`.
    Numbers are continuous unless they are whole and few: at most 10, or 50 if counted from 0 or ±1. A column of
    type "category" never is. `attrs["continuous"]` lists the attributes that were taken so.

    Args:
        X: a row for each example, as an array, a DataFrame or a file. Images are flattened.
        attributes: a DataFrame with the same rows. Include the label, or an attribute gets its credit.
        kernel: "linear", or another of `KERNELS` to measure in that kernel's space, through 512 of the rows.
        standardise: measure a continuous attribute for one standard deviation, so that its unit does not matter.
        continuous: attributes to measure for one unit, however few their values.
    """
    checks.choice("kernel", kernel, KERNELS)
    table, matrix = pd.DataFrame(attributes), as_matrix(X)
    if matrix.shape[0] != len(table) or table.empty:
        raise ValueError(f"X has {matrix.shape[0]:,} rows and attributes has {len(table):,}; they must be the same")
    continuous = [continuous] if isinstance(continuous, str) else list(continuous)
    if unknown := [name for name in continuous if name not in table]:
        raise ValueError(f"continuous names {unknown[0]!r}, which is not among the attributes")
    parts = [_term(column, standardise, name in continuous or _is_continuous(column)) for name, column in table.items()]
    terms, complete = zip(*parts, strict=True)
    rows = np.all(complete, axis=0)
    estimates, incomplete = measure(matrix, terms, rows, None, kernel)
    if left_out := incomplete + int(np.sum(~rows)):
        warnings.warn(f"{left_out:,} of {len(rows):,} rows have missing values, and were left out", stacklevel=2)
    if matrix.ignored:
        warnings.warn(f"These columns of X are ids or text, and were left out: {matrix.ignored}", stacklevel=2)
    found = []
    for name, estimate in zip(table.columns, estimates, strict=True):
        if isinstance(estimate, str):
            raise ValueError(f"{name!r} has no availability: {estimate}")
        found.append(estimate)
    result = pd.Series([estimate.mean for estimate in found], table.columns, name="availability")
    result.attrs["interval"] = {name: estimate[1:3] for name, estimate in zip(table.columns, found, strict=True)}
    result.attrs["continuous"] = [name for name, term in zip(table.columns, terms, strict=True) if term.size == 1]
    return result


def _is_continuous(column: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(column):
        return False
    values = np.unique(cells.numbers(column))
    values = values[np.isfinite(values)]
    if len(values) <= 2:
        return False
    counted = values[0] in (-1, 0, 1)
    if (values % 1).any() or len(values) > (MOST_CODES if counted else MOST_VALUES):
        return True
    if len(values) > (MOST_VALUES if counted else 3):
        warnings.warn(
            f"The {len(values)} numbers in {column.name!r} were taken as categories. For the distance per unit, give "
            f"continuous=[{column.name!r}]; if they are categories, give the column that type.",
            stacklevel=2,
        )
    return False


def _term(column: pd.Series, standardise: bool, continuous: bool) -> tuple[Term, np.ndarray]:
    if continuous and column.nunique() > 1:
        values = cells.numbers(column)
        known = np.isfinite(values)
        return Term((values - values[known].mean()) / (values[known].std() if standardise else 1), 1), known
    codes, keys, _ = cells.categories(column)
    if len(keys) < 2:
        raise ValueError(f"{column.name!r} has one value only, so the inputs cannot move with it")
    return Term(codes, len(keys)), codes >= 0


def _design(terms: Sequence[Term], rows: np.ndarray) -> np.ndarray:
    columns = [values[rows, None] if size == 1 else values[rows, None] == np.arange(size) for values, size in terms]
    return np.hstack([np.ones((len(rows), 1)), *columns])


def _finite(x: np.ndarray) -> np.ndarray:
    """Rows with no NaN, and nothing so large that its products would overflow."""
    return np.asarray((x.max(axis=1) < 1e30) & (x.min(axis=1) > -1e30))


def _features(matrix: Matrix, rows: np.ndarray, kernel: str) -> tuple[Callable[..., np.ndarray], np.ndarray | None]:
    """A map of the inputs, and the matrix that makes its distances the kernel's (Nyström's method)."""
    if kernel == "linear":
        return lambda x: x, None
    from shortcut.theory.kernels import gram

    landmarks = matrix.take(np.sort(np.random.default_rng(0).permutation(np.flatnonzero(rows))[:LANDMARKS]))
    landmarks = landmarks[_finite(landmarks)]
    values, vectors = np.linalg.eigh(gram(kernel, landmarks))
    kept = values > 1e-10 * values.max()
    return lambda x: gram(kernel, x, landmarks), vectors[:, kept] / np.sqrt(values[kept])


def measure(
    matrix: Matrix, terms: Sequence[Term], rows: np.ndarray, clusters: np.ndarray | None, kernel: str = "linear"
) -> Measured:
    """Every term's availability among the chosen rows, in one pass over the inputs. A cluster stays in one fold."""
    size = 1 + sum(term.size for term in terms)
    if size > MAX_TERMS + 1 or size * matrix.width > MAX_COEFFICIENTS:
        raise ValueError(
            f"Availability has a limit of {MAX_TERMS} classes and attribute values in all, and of "
            f"{MAX_COEFFICIENTS:,} for their number times the embeddings' width; here {size - 1:,} × {matrix.width:,}"
        )
    units = np.arange(rows.sum()) if clusters is None else np.unique(clusters[rows], return_inverse=True)[1]
    too_few = Measured(["there are too few rows"] * len(terms), 0)
    if not len(units):
        return too_few
    folds = np.zeros(len(rows), int)
    folds[rows] = np.random.default_rng(0).permutation(units.max() + 1)[units] % FOLDS
    features, whiten = _features(matrix, rows, kernel)
    gram, sums, incomplete = np.zeros((FOLDS, size, size)), None, 0
    step = max(1, 4 * BLOCK // max(matrix.width, LANDMARKS))
    for start in range(0, len(rows), step):
        x = matrix.take(slice(start, start + step))
        wanted, finite = rows[start : start + step], _finite(x)
        incomplete += int(np.sum(wanted & ~finite))
        for fold in np.unique(folds[start : start + step][wanted & finite]):
            own = np.flatnonzero(wanted & finite & (folds[start : start + step] == fold))
            z, mapped = _design(terms, start + own), features(x[own])
            sums = np.zeros((FOLDS, size, mapped.shape[1])) if sums is None else sums
            gram[fold] += z.T @ z
            sums[fold] += z.T @ mapped
    filled = gram[:, 0, 0] > 0
    if sums is None or filled.sum() < LEAST_FOLDS:
        return too_few._replace(incomplete=incomplete)
    return Measured(
        _estimates(terms, gram[filled], sums[filled] if whiten is None else sums[filled] @ whiten), incomplete
    )


def _estimates(terms: Sequence[Term], gram: np.ndarray, sums: np.ndarray) -> list[Interval | str]:
    scale = np.sqrt(np.diagonal(gram.sum(axis=0)))
    scale = np.where(scale > 0, scale, 1)[:, None]  # so that no attribute's unit decides the rank

    def inverse(part: np.ndarray) -> np.ndarray:
        return np.linalg.pinv(part / scale / scale.T, rcond=1e-10, hermitian=True) / scale / scale.T

    folds, total = len(gram), gram.sum(axis=0)
    coefficients = inverse(total) @ sums.sum(axis=0)
    for own, part in zip(gram, sums, strict=True):
        part[:] = coefficients + (folds - 1) * inverse(total - own) @ (part - own @ coefficients)  # a pseudo-value
    found: list[Interval | str] = []
    for term, end in zip(terms, 1 + np.cumsum([term.size for term in terms]), strict=True):
        places = np.arange(end - term.size, end)
        places = places[np.sum(gram[:, places, places] > 0, axis=0) >= LEAST_FOLDS]
        if len(places) < min(term.size, 2):
            found.append("there are too few rows")
            continue
        contrast = np.eye(len(total))[places]
        if term.size > 1:
            contrast = (contrast - contrast.mean(axis=0)) / np.sqrt(len(places))
        scaled = contrast / scale.T
        if np.abs(contrast @ inverse(total) @ total / scale.T - scaled).max() > 1e-6 * np.abs(scaled).max():
            found.append("the other columns determine it in these rows, so its part cannot be told from theirs")
        else:
            found.append(_length((contrast @ sums).reshape(folds, -1)))
    return found


def _length(pseudo: np.ndarray) -> Interval:
    """The length of the mean of some independent vectors, from the products of different ones."""
    folds, products = len(pseudo), pseudo @ pseudo.T
    np.fill_diagonal(products, 0)
    square = products.sum() / (folds * (folds - 1))
    without = (products.sum() - 2 * products.sum(axis=1)) / ((folds - 1) * (folds - 2))
    # The jackknife counts the noise's product with itself twice, and the variance is never less than that part.
    centred = pseudo - pseudo.mean(axis=0)
    noise = 2 * np.mean((centred @ centred.T)[np.triu_indices(folds, 1)] ** 2) / (folds * (folds - 1))
    half = critical(folds - 1) * np.sqrt(max((folds - 1) * without.var() - noise, noise))
    return Interval(*np.sqrt(np.maximum([square, square - half, square + half], 0)).tolist())
