"""A last layer on fixed embeddings: a logistic regression, plain or with the groups of each class weighted equally."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from shortcut.audits.discovery.candidates import MOST_FITTED_VALUES, blocks, gathered
from shortcut.audits.inputs.matrices import Matrix

INVERSE_PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0)  # for embeddings of mean squared length 1
FOLDS = 3
MOST_ROWS, MOST_TUNED_VALUES = 100_000, 10_000_000
SMALL_GROUP = 10  # rows; a smaller one is neither weighted up in full nor allowed to choose the penalty


class Layer(NamedTuple):
    """Logits are `embeddings @ weight.T + bias`: one for each class, or for the second of two."""

    weight: np.ndarray
    bias: np.ndarray
    inverse_penalty: float
    rows: int

    def logits(self, matrix: Matrix) -> np.ndarray:
        """Those of every row; NaN where an embedding is missing."""
        with np.errstate(invalid="ignore", over="ignore"):
            return np.concatenate([block @ self.weight.T + self.bias for _, block in blocks(matrix)])


def decide(logits: np.ndarray) -> np.ndarray:
    """Each row's class."""
    return (logits[:, 0] > 0).astype(int) if logits.shape[1] == 1 else logits.argmax(axis=1)


def fit(
    matrix: Matrix,
    rows: np.ndarray,
    classes: np.ndarray,
    groups: np.ndarray | None,
    seed: int,
    inverse_penalty: float | None = None,
) -> Layer:
    """Fit on the marked rows. A penalty that is not given is cross-validated: for accuracy, or for the worst group.

    `groups` number the parts of the classes, and no two classes share one.
    """
    rng, balanced = np.random.default_rng(seed), groups is not None
    groups = classes if groups is None else groups
    rows = _at_most(rows, groups, min(MOST_ROWS, MOST_FITTED_VALUES // matrix.width), balanced, rng)
    x, centre, scale = gathered(matrix, rows)
    classes, groups = classes[rows], groups[rows]
    tuned = _at_most(np.ones(len(x), bool), groups, min(MOST_ROWS, MOST_TUNED_VALUES // matrix.width), balanced, rng)
    best = inverse_penalty or _choose(x[tuned], classes[tuned], groups[tuned], balanced, rng)
    model = _fitted(None, best, x, classes, _weights(classes, groups) if balanced else None)
    weight = model.coef_.astype(float) / scale
    return Layer(weight, model.intercept_ - weight @ centre, best, len(x))


def _at_most(rows: np.ndarray, groups: np.ndarray, most: int, balanced: bool, rng: np.random.Generator) -> np.ndarray:
    """About `most` of the marked rows: alike from every group, or if `balanced`, sparing the small groups."""
    if rows.sum() <= most:
        return rows
    members = [np.flatnonzero(rows & (groups == group)) for group in np.unique(groups[rows])]
    chosen = np.zeros(len(rows), bool)
    for own in members:
        share = 1 / len(members) if balanced else len(own) / rows.sum()
        chosen[rng.permutation(own)[: max(FOLDS, int(most * share))]] = True
    return chosen


def _weights(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    weights = 1 / np.maximum(np.bincount(groups), SMALL_GROUP)[groups]
    weights /= np.bincount(classes, weights)[classes]
    return np.asarray(weights / weights.mean())


def _choose(x: np.ndarray, classes: np.ndarray, groups: np.ndarray, balanced: bool, rng: np.random.Generator) -> float:
    folds = np.argsort(np.lexsort((rng.random(len(x)), groups, classes))) % FOLDS
    right = np.empty((len(INVERSE_PENALTIES), len(x)))
    for fold in range(FOLDS):
        seen, model = folds != fold, None
        inputs, unseen, weights = x[seen], x[~seen], _weights(classes[seen], groups[seen]) if balanced else None
        for place, inverse_penalty in enumerate(INVERSE_PENALTIES):
            model = _fitted(model, inverse_penalty, inputs, classes[seen], weights)
            right[place, ~seen] = model.predict(unseen) == classes[~seen]
    sizes = np.bincount(groups)
    judged = [groups == group for group in np.flatnonzero(sizes >= min(SMALL_GROUP, sizes.max()))]
    merit = np.min([right[:, own].mean(axis=1) for own in judged], axis=0) if balanced else right.mean(axis=1)
    return INVERSE_PENALTIES[int(merit.argmax())]  # of equals, the strongest penalty


def _fitted(start: Any, inverse_penalty: float, x: np.ndarray, classes: np.ndarray, weights: np.ndarray | None) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    model = start or LogisticRegression(warm_start=True, tol=1e-5, max_iter=200)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is one more penalty, and is validated too
        return model.set_params(C=inverse_penalty).fit(x, classes, weights)
