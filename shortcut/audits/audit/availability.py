"""How far the inputs move with each attribute, the others held fixed: its amplification, before any training.

The inputs are regressed on all attributes at once, and an attribute's availability is the length of its
coefficients. Noise would inflate a plain length, so the rows are dealt into folds, and only estimates from
different folds are multiplied. The same folds give a jackknife interval.
"""

import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from shortcut import checks
from shortcut.audits.inputs.declarations import several
from shortcut.audits.inputs.embeddings import read_embeddings
from shortcut.audits.inputs.matrix import Matrix, by_position
from shortcut.audits.inputs.numbers import numbers
from shortcut.audits.statistics.intervals import critical
from shortcut.data.cells import Categories, categories
from shortcut.measures import Interval

KERNELS = ("linear", "quadratic", "arccos", "ntk", "polynomial", "rbf")
FOLDS = 40
LANDMARKS = 512
LEAST_FOLDS = 5  # that must hold a value
MAX_TERMS = 256
MAX_COEFFICIENTS = 1_000_000
TOO_FEW = "there are too few rows"


def availability(
    X: Any,
    attributes: Any,
    kernel: str = "linear",
    *,
    standardise: bool = False,
    continuous: Collection[Any] = (),
) -> pd.Series:
    """Measure each attribute's availability in the inputs, in the inputs' units.

    For two values it is half the distance between their mean inputs, and for more, the root mean square distance
    from their centre. For a continuous attribute it is the distance for one unit, which is α for `sc.Vectors`.
    Numbers are continuous unless they are whole and few: at most 10, or 50 if counted from 0 or ±1. A column of
    type "category" never is.

    Args:
        X: A row for each example, as an array, a DataFrame or a file. Images are flattened.
        attributes: A DataFrame with the same rows. Include the label, or an attribute gets its credit.
        kernel: "linear", or "quadratic", "arccos", "ntk", "polynomial" or "rbf" to measure in that kernel's space,
            through 512 of the rows.
        standardise: Whether to measure a continuous attribute for one standard deviation, whatever its unit.
        continuous: Attributes to measure for one unit, however few their values.

    Returns:
        A number for each attribute. `attrs["interval"]` has their 95% limits, and `attrs["continuous"]` lists
        those that were taken as continuous.

    Example:
        >>> import numpy as np
        >>> import shortcut as sc
        >>> rng = np.random.default_rng(0)
        >>> bird, place = rng.choice([-1, 1], (2, 2000))
        >>> x = np.column_stack([bird, 3 * place]) + rng.normal(size=(2000, 2))
        >>> sc.availability(x, {"bird": bird, "place": place}).round().to_dict()
        {'bird': 1.0, 'place': 3.0}
    """
    checks.choice("kernel", kernel, KERNELS)
    table = by_position(attributes)
    matrix = read_embeddings(X)
    if matrix.shape[0] != len(table):
        raise ValueError(f"X has {matrix.shape[0]:,} rows and attributes has {len(table):,}; they must be the same")
    continuous = [checks.choice("continuous attribute", str(name), map(str, table)) for name in several(continuous)]
    terms = {}
    units = {}
    for name, column in table.items():
        if column.nunique() < 2:
            raise ValueError(f"{name!r} has one value only, so the inputs cannot move with it")
        if str(name) in continuous or _is_continuous(column):
            values = np.ma.masked_invalid(numbers(column))
            units[name] = 1 if standardise else values.std()
            terms[name] = (values.anom() / values.std()).filled(np.nan)
        else:
            terms[name] = categories(column)
    estimates = measure(matrix, terms, True, None, matrix.notes, kernel)
    for note in matrix.notes:
        warnings.warn(note, stacklevel=2)
    result = pd.Series(np.nan, table.columns, name="availability")
    result.attrs = {"interval": {}, "continuous": list(units)}
    for name, estimate in estimates.items():
        if isinstance(estimate, str):
            raise ValueError(f"{name!r} has no availability: {estimate}")
        result[name], low, high = np.divide(estimate[:3], units.get(name, 1)).tolist()
        result.attrs["interval"][name] = low, high
    return result


def _is_continuous(column: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(column) or column.nunique() <= 2:
        return False
    values = np.unique(numbers(column.dropna()))
    most = 50 if values[0] in (-1, 0, 1) else 10
    return len(values) > most or any(values != values.round())


def measure(
    matrix: Matrix,
    columns: dict[Any, Any],
    wanted: Any,
    clusters: np.ndarray | None,
    notes: list[str],
    kernel: str = "linear",
) -> dict[Any, Any]:
    """Return each column's availability as an `Interval`, or the reason for none, from one pass over the inputs.

    Args:
        matrix: The inputs.
        columns: Each attribute's `Categories`, or its standardised numbers.
        wanted: Marks the rows to use, if they lack nothing.
        clusters: Each row's cluster, which stays in one fold.
        notes: A list to which the rows that were left out are reported.
        kernel: The space to measure in.
    """
    rows = wanted & matrix.usable
    terms = [np.ones((len(rows), 1))]
    for column in columns.values():
        if isinstance(column, Categories):
            rows &= column.codes >= 0
            terms.append(column.codes[:, None] == np.arange(len(column.keys)))
        else:
            rows &= ~np.isnan(column)
            terms.append(column[:, None])
    if count := np.sum(wanted & ~rows):
        notes.append(
            f"Availability leaves out {count:,} of {len(rows):,} rows, for a missing value, or for inputs that are "
            "infinite or all zero."
        )
    owner = np.repeat(range(len(terms)), [term.shape[1] for term in terms])  # of each column of the design
    if len(owner) > MAX_TERMS + 1 or len(owner) * matrix.width > MAX_COEFFICIENTS:
        raise ValueError(
            f"Availability has a limit of {MAX_TERMS} classes and attribute values in all, and of "
            f"{MAX_COEFFICIENTS:,} for their number times the embeddings' width, which is {matrix.width:,}"
        )
    ids, units = np.unique(np.flatnonzero(rows) if clusters is None else clusters[rows], return_inverse=True)
    if len(ids) < LEAST_FOLDS:
        return dict.fromkeys(columns, TOO_FEW)
    folds = np.full(len(rows), -1)
    folds[rows] = np.random.default_rng(0).permutation(len(ids))[units] % FOLDS
    features = _features(matrix, rows, kernel)
    gram = np.zeros((folds.max() + 1, len(owner), len(owner)))
    sums = np.zeros((*gram.shape[:2], features(matrix.take(slice(0))).shape[1]))
    for block, x in matrix.blocks():
        for fold in range(len(gram)):
            own = folds[block] == fold
            design = np.hstack([term[block][own] for term in terms])
            gram[fold] += design.T @ design
            sums[fold] += design.T @ features(x[own])
    total = gram.sum(axis=0)
    inverse = _inverse(total)
    coefficients = inverse @ sums.sum(axis=0)
    for own, without, part in zip(gram, _inverse(total - gram), sums, strict=True):
        # To spare memory, each fold's jackknife pseudo-value takes the place of its sums.
        part[:] = coefficients + (len(gram) - 1) * without @ (part - own @ coefficients)
    spread_out = np.count_nonzero(gram.diagonal(axis1=1, axis2=2), axis=0) >= LEAST_FOLDS
    estimates: dict[Any, Any] = dict.fromkeys(columns, TOO_FEW)
    for place, name in enumerate(columns, 1):
        contrast = np.eye(len(owner))[spread_out & (owner == place)]
        if len(contrast) > 1:
            contrast = (contrast - contrast.mean(axis=0)) / np.sqrt(len(contrast))
        elif len(contrast) < terms[place].shape[1]:
            continue
        if np.allclose(contrast @ inverse @ total, contrast, atol=1e-6):
            estimates[name] = _length((contrast @ sums).reshape(len(gram), -1))
        else:
            estimates[name] = "the other columns determine it in these rows, so its part cannot be told from theirs"
    return estimates


def _inverse(gram: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(gram, rcond=1e-10, hermitian=True)


def _features(matrix: Matrix, rows: np.ndarray, kernel: str) -> Callable[[np.ndarray], np.ndarray]:
    """Return a map of the inputs whose distances are the kernel's, by Nyström's method."""
    if kernel == "linear":
        return np.asarray
    from shortcut.theory.kernels import gram

    landmarks = matrix.take(np.sort(np.random.default_rng(0).permutation(np.flatnonzero(rows))[:LANDMARKS]))
    values, vectors = np.linalg.eigh(gram(kernel, landmarks))
    kept = values > 1e-10 * values.max()
    whiten = vectors[:, kept] / np.sqrt(values[kept])
    return lambda x: gram(kernel, x, landmarks) @ whiten if len(x) else whiten[:0]


def _length(pseudo: np.ndarray) -> Interval:
    """Estimate the length of the mean of some independent vectors, from the products of different ones."""
    folds = len(pseudo)
    pairs = folds * (folds - 1)
    products = pseudo @ pseudo.T
    np.fill_diagonal(products, 0)
    square = products.sum() / pairs
    jackknife = 4 * products.sum(axis=1).var() / (folds - 1) / (folds - 2) ** 2
    # The jackknife counts the noise's product with itself twice, and the variance is never less than that part.
    centred = pseudo - pseudo.mean(axis=0)
    noise = 4 * np.sum(np.triu(centred @ centred.T, 1) ** 2) / pairs**2
    half = critical(folds - 1) * np.sqrt(max(jackknife - noise, noise))
    return Interval(*np.sqrt(np.maximum([square, square - half, square + half], 0)))
