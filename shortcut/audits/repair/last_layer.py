"""A last layer on fixed embeddings: a logistic regression, plain or with the groups of each class weighted equally."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shortcut.audits.discovery.coordinates import MOST_FITTED_VALUES, project, standardised
from shortcut.audits.discovery.examples import Examples
from shortcut.audits.inputs.matrix import Matrix

INVERSE_PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0)  # for embeddings of mean squared length 1
FOLDS = 3
MOST_ROWS = 100_000
MOST_TUNED_VALUES = 10_000_000
SMALL_GROUP = 10  # rows; smaller ones are not weighted up in full, and count as one in choosing the penalty


class Layer(NamedTuple):
    """Logits are `embeddings @ weight.T + bias`: one for each class, or for the second of two."""

    weight: np.ndarray
    bias: np.ndarray
    inverse_penalty: float
    rows: int

    def predict(self, matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return every row's class and logits. A row with no usable embedding gets −1 and NaN."""
        logits = project(matrix, self.weight.T) + self.bias
        logits[~matrix.usable] = np.nan
        classes = logits[:, 0] > 0 if len(self.bias) == 1 else logits.argmax(axis=1)
        return np.where(matrix.usable, classes, -1), logits


@dataclass
class Regression:
    """A logistic regression that is still to be fitted.

    Args:
        matrix: The embeddings.
        classes: Each row's class.
        groups: Each row's group, of which no two classes share one.
        clusters: Each row's cluster, which cross-validation keeps in one fold.
        balanced: Whether the classes, and the groups of each, are weighted equally. Otherwise the rows are.
    """

    matrix: Matrix
    classes: np.ndarray
    groups: np.ndarray
    clusters: np.ndarray
    balanced: bool

    def fit(self, rows: np.ndarray, seed: int, inverse_penalty: float | None = None) -> Layer:
        """Fit on the marked rows. Unless it is given, the penalty is chosen by cross-validation."""
        rng = np.random.default_rng(seed)
        places = self._sample(np.flatnonzero(rows & (self.classes >= 0)), MOST_FITTED_VALUES, rng)
        x, centre, scale = standardised(self.matrix, places)
        if not inverse_penalty:
            tuned = self._sample(places, MOST_TUNED_VALUES, rng)
            inverse_penalty = self._choose(x[np.isin(places, tuned)], tuned, rng)
        (model,) = self._path(x, places, [inverse_penalty])
        weight = model.coef_.astype(float) / scale
        return Layer(weight, model.intercept_ - weight @ centre, inverse_penalty, len(x))

    def _sample(self, places: np.ndarray, values: int, rng: np.random.Generator) -> np.ndarray:
        """Keep enough rows for this many values: alike from every group, or if balanced, sparing the small ones."""
        most = min(MOST_ROWS, values // self.matrix.width)
        if len(places) <= most:
            return places
        present = np.unique(self.groups[places])
        kept = []
        for group in present:
            own = places[self.groups[places] == group]
            share = 1 / len(present) if self.balanced else len(own) / len(places)
            kept.append(rng.permutation(own)[: max(FOLDS, int(most * share))])
        return np.sort(np.concatenate(kept))

    def _choose(self, x: np.ndarray, places: np.ndarray, rng: np.random.Generator) -> float:
        """Return the inverse penalty with the best worst group, or if nothing is balanced, the best accuracy."""
        groups = self.groups[places]
        _, first, clusters = np.unique(self.clusters[places], return_index=True, return_inverse=True)
        folds = np.argsort(np.lexsort((rng.random(len(first)), groups[first])))[clusters] % FOLDS
        right = np.empty((len(INVERSE_PENALTIES), len(x)))
        for fold in range(FOLDS):
            held = folds == fold
            models = self._path(x[~held], places[~held], INVERSE_PENALTIES)
            right[:, held] = [model.predict(x[held]) == self.classes[places[held]] for model in models]
        merit = right.mean(axis=1)
        if self.balanced:
            pooled = np.where(np.bincount(groups)[groups] < SMALL_GROUP, 0, groups + 1)
            sizes = np.bincount(pooled)
            large = np.flatnonzero(sizes >= min(SMALL_GROUP, sizes.max()))
            merit = np.min([right[:, pooled == group].mean(axis=1) for group in large], axis=0)
        return INVERSE_PENALTIES[merit.argmax()]  # of equals, the strongest penalty

    def _path(self, x: np.ndarray, places: np.ndarray, inverse_penalties: Iterable[float]) -> Iterator[Any]:
        """Yield one scikit-learn model at each penalty in turn, each fit starting from the last."""
        from sklearn.linear_model import LogisticRegression

        classes = self.classes[places]
        weights = None
        if self.balanced:
            groups = self.groups[places]
            weights = 1 / np.maximum(np.bincount(groups), SMALL_GROUP)[groups]
            weights /= np.bincount(classes, weights)[classes]
            weights /= weights.mean()
        model = LogisticRegression(warm_start=True, tol=1e-5, max_iter=200)
        for inverse_penalty in inverse_penalties:
            with warnings.catch_warnings(action="ignore"):  # stopping early is one more penalty, and is validated too
                model.set_params(C=inverse_penalty).fit(x, classes, weights)
            yield model


def refit(examples: Examples, rows: np.ndarray, groups: np.ndarray, seed: int, balanced: bool = True) -> Layer:
    """Fit a last layer on some of the examples, with these groups weighted equally if it is `balanced`."""
    return Regression(examples.matrix, examples.classes, groups, examples.clusters, balanced).fit(rows, seed)
