"""Refit the last layer so that a shortcut no longer pays, and see on unseen rows what that changed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortcut.audits.discovery.discover import Discovery, discover_in
from shortcut.audits.discovery.examples import Examples, values_of
from shortcut.audits.inputs.categories import listed
from shortcut.audits.repair import last_layer, mixture
from shortcut.audits.repair.last_layer import Layer
from shortcut.data.splits import Splits

LEAST_IN_VALIDATION = 20  # rows of each group, for the validation rows to be used alone
LEAST_IN_TRAINING = 6  # rows of each class


@dataclass(frozen=True, eq=False)
class Repair:
    """A new layer, and what is needed to judge it. A row's group is −1 if it has none."""

    examples: Examples
    layer: Layer
    logits: np.ndarray
    groups: np.ndarray
    group_names: list[str]
    discovery: Discovery | None
    notes: list[str]


def repair(
    examples: Examples, splits: Splits, by: pd.Series | Discovery, seed: int, candidate: int | None = None
) -> Repair:
    """Balance by an attribute, or by what was discovered in the training rows. No test row is seen.

    As in deep feature reweighting, the layer is fitted on the validation rows, if they hold enough of each group.
    """
    label, notes, found = examples.label, list(examples.notes), by if isinstance(by, Discovery) else None
    if isinstance(by, Discovery):
        values = _disagreement(by, _chosen(by, candidate), splits)
        names = ["the candidate agrees", "the candidate disagrees"]
    else:
        values, _, spelt = values_of(by, "attribute", examples.declared, notes)
        names = [f"{by.name} = {name}" for name in spelt]
        if lacking := int(np.sum((values < 0) & (label.codes >= 0))):
            notes.append(f"Rows with no {by.name!r} are neither fitted nor judged: {lacking:,}.")
    groups = np.where((label.codes >= 0) & (values >= 0), label.codes * len(names) + values, -1)
    group_names = [f"{examples.name} = {own}, {name}" for own in label.names[: label.codes.max() + 1] for name in names]
    rows = (splits.train | splits.val) & (groups >= 0)
    sizes, in_validation = (np.bincount(groups[part], minlength=len(group_names)) for part in (rows, rows & splits.val))
    _require_classes(examples, rows, "training and validation", LEAST_IN_TRAINING)
    if np.count_nonzero(sizes) <= label.codes.max() + 1:
        raise ValueError("Outside the test rows no class has two groups, so there is nothing to balance")
    if not found and (empty := [group_names[group] for group in np.flatnonzero(sizes == 0)]):
        notes.append(f"These groups have no row to fit on, so they cannot be balanced: {listed(empty)}.")
    if in_validation[sizes > 0].min() >= LEAST_IN_VALIDATION:
        rows &= splits.val
    elif splits.val.any():
        notes.append(
            f"A group has fewer than {LEAST_IN_VALIDATION} validation rows, so the training rows were used too."
        )
    layer = last_layer.fit(examples.matrix, rows, label.codes, groups, seed)
    logits = np.where(examples.finite[:, None], layer.logits(examples.matrix), np.nan)
    return Repair(examples, layer, logits, groups, group_names, found, notes)


def discover_in_training(examples: Examples, train: np.ndarray, seed: int) -> Discovery:
    """The candidates of the training rows, with a score for every row."""
    _require_classes(examples, train, "training", LEAST_IN_TRAINING)
    return discover_in(examples, train, None, None, seed)


def plain_layer(examples: Examples, train: np.ndarray, seed: int) -> Layer:
    """An ordinary last layer, which stands in for a model that was not given."""
    _require_classes(examples, train, "training", LEAST_IN_TRAINING)
    return last_layer.fit(examples.matrix, train & (examples.label.codes >= 0), examples.label.codes, None, seed)


def _require_classes(examples: Examples, rows: np.ndarray, part: str, least: int) -> None:
    codes = examples.label.codes
    sizes = np.bincount(codes[rows & (codes >= 0)], minlength=codes.max() + 1)
    if sizes.min() < least:
        raise ValueError(
            f"The {part} rows hold {sizes.min()} usable of the class {examples.label.names[sizes.argmin()]!r}, "
            f"and need at least {least}"
        )


def _chosen(found: Discovery, candidate: int | None) -> list[int]:
    """The place of the candidate that was asked for, or else of each class's best."""
    if found.table.empty:
        reason = f" (of the most available direction, {found.set_aside['reason'][0]})" if len(found.set_aside) else ""
        raise ValueError(
            f"No candidate shortcut was found in the training rows{reason}, so there are no groups to balance. "
            "If you suspect a column, give it as --attribute."
        )
    if candidate is not None and not 1 <= candidate <= len(found.table):
        raise ValueError(f"There is no candidate {candidate}: the training rows give {len(found.table)}")
    return list(found.table.drop_duplicates("class").index) if candidate is None else [candidate - 1]


def _disagreement(found: Discovery, chosen: list[int], splits: Splits) -> np.ndarray:
    """Whether any of these candidates contradicts each row's label: by its cut or, but for test rows, its mixture."""
    label, disagrees = found.examples.label, np.asarray(found.disagrees[:, chosen].any(axis=1))
    rows = (splits.train | splits.val) & (label.codes >= 0)
    for place in chosen:
        upper = mixture.sides(found.scores[rows, place], label.codes[rows], splits.val[rows].astype(int))
        usual = (found.scores[rows, place] > 0) != found.disagrees[rows, place]
        disagrees[rows] |= upper != usual
    return disagrees.astype(int)
