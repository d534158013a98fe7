"""A last layer on fixed embeddings: a logistic regression, plain or with some attributes made useless to it."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import expit

from shortcut.audits.discovery.coordinates import MOST_FITTED_VALUES, project, standardised
from shortcut.audits.discovery.examples import Examples
from shortcut.audits.discovery.half import class_means
from shortcut.audits.inputs.matrix import Matrix
from shortcut.audits.repair.groups import FOLDS, Groups, folds
from shortcut.audits.statistics.ranks import for_each_class

INVERSE_PENALTIES = (0.1, 1.0, 10.0, 100.0, 1000.0, 10_000.0)  # for embeddings of mean squared length 1
MOST_ROWS = 100_000
MOST_TUNED_VALUES = 10_000_000
SMALL_GROUP = 10  # rows; smaller ones are not weighted up in full
SHARPNESS = 5  # how quickly a row counts as right, as its margin grows to the usual one
POWER = 4  # of each group's rate of error, so that the worst count most
OFFSETS = np.linspace(-0.4, 0.4, 17)  # as shares of the usual margin
ROUNDING = 1e-4  # of a direction's length, beside the longest


class Recipe(NamedTuple):
    """How a layer is fitted. It `erases` the attributes' directions or not, and the `offset` is added to its bias."""

    inverse_penalty: float
    erases: bool = False
    offset: float = 0


class Layer(NamedTuple):
    """Logits are `embeddings @ weight.T + bias`: one for each class, or for the second of two."""

    weight: np.ndarray
    bias: np.ndarray
    recipe: Recipe
    rows: int

    def predict(self, matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """Return every row's class and logits. A row with no usable embedding gets −1 and NaN."""
        logits = project(matrix, self.weight.T) + self.bias
        logits[~matrix.usable] = np.nan
        return np.where(matrix.usable, for_each_class(logits).argmax(axis=1), -1), logits


@dataclass
class Regression:
    """A logistic regression that is still to be fitted.

    Args:
        matrix: The embeddings.
        classes: Each row's class.
        groups: Each row's group, of which no two classes share one.
        clusters: Each row's cluster, which cross-validation keeps in one fold.
        balanced: Whether the classes, and the groups of each, are weighted equally. Otherwise the rows are.
        attributes: The categories that make the groups, if the directions that they move a row in may be erased.
    """

    matrix: Matrix
    classes: np.ndarray
    groups: np.ndarray
    clusters: np.ndarray
    balanced: bool
    attributes: pd.DataFrame | None = None

    def fit(self, rows: np.ndarray, seed: int, inverse_penalty: float | None = None) -> Layer:
        """Fit on the marked rows. Unless the penalty is given, cross-validation chooses the whole recipe."""
        rng = np.random.default_rng(seed)
        places = self._sample(np.flatnonzero(rows & (self.classes >= 0)), MOST_FITTED_VALUES, rng)
        x, centre, scale = standardised(self.matrix, places)
        recipe = Recipe(inverse_penalty or 0)
        if not inverse_penalty:
            tuned = self._sample(places, MOST_TUNED_VALUES, rng)
            recipe = self._choose(x[np.isin(places, tuned)], tuned, rng)
        (model,) = self._path(x, places, [recipe.inverse_penalty], recipe.erases)
        weight = model.coef_.astype(float) / scale
        return Layer(weight, model.intercept_ - weight @ centre + recipe.offset, recipe, len(x))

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

    def _choose(self, x: np.ndarray, places: np.ndarray, rng: np.random.Generator) -> Recipe:
        """Erase, unless that clearly costs accuracy on held-out rows."""
        fold_of = folds(self.groups[places], self.clusters[places], rng)
        plain, right = self._tuned(x, places, fold_of, erases=False)
        if self.attributes is None:
            return plain
        erasing, still_right = self._tuned(x, places, fold_of, erases=True)
        # A value that hardly occurs outside one class rewards the shortcut, and held-out rows cannot show its harm.
        classes = pd.Series(self.classes[places], places)
        strays = np.min([classes.groupby(values).transform(_strays) for _, values in self.attributes.items()], axis=0)
        # Each attribute is balanced on its own, since many of them make groups that are too small to balance.
        pairs = [classes.groupby([classes, values[places]]).ngroup() for _, values in self.attributes.items()]
        cost = _weights(self.classes[places], pairs) * (strays > 0) * (1.0 * right - still_right)
        standard_errors = 1 if strays.min() >= SMALL_GROUP else 3
        return plain if cost.sum() > standard_errors * np.linalg.norm(cost) else erasing

    def _tuned(self, x: np.ndarray, places: np.ndarray, fold_of: np.ndarray, erases: bool) -> tuple[Recipe, np.ndarray]:
        """Return the recipe that does best on held-out rows, of equals the most penalised, and where it is right."""
        classes = self.classes[places]
        margins = np.empty((len(INVERSE_PENALTIES), len(x)))
        for fold in range(FOLDS):
            held = fold_of == fold
            models = self._path(x[~held], places[~held], INVERSE_PENALTIES, erases)
            margins[:, held] = [_margins(model, x[held], classes[held]) for model in models]
        if not self.balanced:
            step = np.sum(margins > 0, axis=1).argmax()
            return Recipe(INVERSE_PENALTIES[step]), margins[step] > 0

        # The rarer of two classes is fitted too closely, and does worse on new rows. An offset makes up for that.
        groups = self.groups[places]
        shares = np.bincount(groups, _weights(classes, [groups]))
        trials = []
        for penalty, own in zip(INVERSE_PENALTIES, margins, strict=True):
            usual = np.abs(own).mean() or 1
            for offset in usual * OFFSETS if classes.max() == 1 else [0]:
                moved = own + offset * (2 * classes - 1)
                # A few rows weigh much, so that a plain count of errors would choose by luck.
                errors = class_means(expit(-SHARPNESS * moved / usual), groups)
                trials.append((shares @ errors**POWER, Recipe(penalty, erases, offset), moved > 0))
        return min(trials, key=itemgetter(0))[1:]

    def _path(self, x: np.ndarray, places: np.ndarray, penalties: Iterable[float], erases: bool) -> Iterator[Any]:
        """Yield one scikit-learn model at each inverse penalty in turn, each fit starting from the last."""
        from sklearn.linear_model import LogisticRegression

        classes = self.classes[places]
        weights = None
        if erases:
            x = _erased(x, classes, self.attributes.iloc[places])  # type: ignore[union-attr]
        if self.balanced:
            # Without erasure, only the weights stand against the shortcut, so every group needs its full share.
            weights = _weights(classes, [self.groups[places]], SMALL_GROUP if erases else 1)
        model = LogisticRegression(warm_start=True, tol=1e-5, max_iter=200)
        for inverse_penalty in penalties:
            with warnings.catch_warnings(action="ignore"):  # stopping early is one more penalty, and is validated too
                model.set_params(C=inverse_penalty).fit(x, classes, weights)
            yield model


def _weights(classes: np.ndarray, groupings: Iterable[Any], least: int = SMALL_GROUP) -> np.ndarray:
    """Weight the classes equally, and the groups of each grouping. A group counts as having at `least` so many rows."""
    weights = 1 / np.prod([np.maximum(np.bincount(groups), least)[groups] for groups in groupings], axis=0, dtype=float)
    weights /= np.bincount(classes, weights)[classes]
    return weights / weights.mean()


def _strays(classes: pd.Series) -> int:
    """Count the rows outside the commonest class."""
    return len(classes) - np.bincount(classes).max(initial=0)


def _margins(model: Any, x: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return how far each row's own logit lies above every other."""
    logits = for_each_class(model.decision_function(x).reshape(len(x), -1))
    is_own = classes[:, None] == np.arange(logits.shape[1])
    return logits.max(axis=1, where=is_own, initial=-np.inf) - logits.max(axis=1, where=~is_own, initial=-np.inf)


def _erased(x: np.ndarray, classes: np.ndarray, attributes: pd.DataFrame) -> np.ndarray:
    """Project out the directions in which the attributes move the mean of a class. A fit then gives them no weight."""
    marks = pd.get_dummies(attributes, dtype=x.dtype)
    within = marks - marks.groupby(classes).transform("mean")
    directions = orth(x.T @ within.to_numpy(), ROUNDING)
    return x - x @ directions @ directions.T


def refit(examples: Examples, rows: np.ndarray, seed: int, groups: Groups) -> Layer:
    """Fit a last layer on some of the examples, with the groups balanced."""
    attributes = groups.attributes if groups.erasable else None
    return Regression(examples.matrix, examples.classes, groups.codes, examples.clusters, True, attributes).fit(
        rows, seed
    )
