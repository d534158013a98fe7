"""The groups that a repair balances: each class, parted by some attributes or by what was discovered."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from shortcut.audits.discovery.examples import Examples
from shortcut.audits.discovery.half import centred
from shortcut.audits.discovery.report import CAUTION, Discovery
from shortcut.audits.inputs.quoting import listed
from shortcut.audits.repair.last_layer import FOLDS
from shortcut.data.splits import Splits

MAX_GROUPS = 2500
LEAST_IN_VALIDATION = 20  # rows of each group, for the validation rows to be used alone
STEPS = 100  # of expectation-maximisation
LEAST_SHARE = 1e-3


class Groups(NamedTuple):
    """Each row's group, or −1 if it has none, and each group's name. Every class has as many groups, in order."""

    codes: np.ndarray
    names: list[str]
    discovered: bool


def _within_classes(examples: Examples, values: np.ndarray, names: list[str], discovered: bool) -> Groups:
    if len(names) * len(examples.class_names) > MAX_GROUPS:
        raise ValueError(f"The label and the attributes make more than {MAX_GROUPS:,} groups. Merge some values.")
    codes = np.where(examples.classes >= 0, examples.classes * len(names) + values, -1)
    titles = [f"{examples.name} = {own}, {name}" for own in examples.class_names for name in names]
    return Groups(codes, titles, discovered)


def by_attributes(examples: Examples, attributes: Sequence[pd.Series]) -> Groups:
    """Part each class by every combination of the attributes' values that some row has."""
    codes = []
    words = []
    for column in attributes:
        found = examples.categories(column, "attribute")
        examples.leave_out(found.codes < 0, f"a missing {column.name!r}")
        codes.append(found.codes)
        words.append([f"{column.name} = {name}" for name in found.names])
    used = examples.classes >= 0
    values = np.zeros(len(used), int)
    combinations, values[used] = np.unique(np.transpose(codes)[used], axis=0, return_inverse=True)
    names = [", ".join(own[code] for own, code in zip(words, row, strict=True)) for row in combinations]
    return _within_classes(examples, values, names, discovered=False)


def by_candidates(found: Discovery, numbers: Sequence[int], splits: Splits) -> Groups:
    """Part each class by whether any of the numbered candidates disagrees; by default, any class's best."""
    examples = found.examples
    if found.table.empty:
        raise ValueError(
            "No candidate shortcut was found in the training rows, so there are no groups to balance. If you suspect "
            f"a column, give it as --attribute. {' '.join(found.notes)}"
        )
    rows = (splits.train | splits.val) & (examples.classes >= 0)
    disagrees = np.zeros_like(rows)
    for number in numbers or found.table.drop_duplicates("class").candidate:
        place = number - 1
        if place not in found.table.index:
            raise ValueError(f"There is no candidate {number}: the training rows give {len(found.table)}")
        examples.notes.append(f"Candidate {number} of the training rows was used. {found.describe(place)}")
        scores = found.scores[rows, place]
        disagrees |= found.disagrees[:, place]
        disagrees[rows] |= likely_sides(scores, examples.classes[rows], splits.val[rows]) != (scores > 0)
    examples.notes.append(CAUTION)
    return _within_classes(examples, disagrees, ["the candidate agrees", "the candidate disagrees"], discovered=True)


def rows_to_fit(examples: Examples, splits: Splits, groups: Groups) -> np.ndarray:
    """Mark the validation rows, as deep feature reweighting does, or if a group has few, the training rows too."""
    rows: np.ndarray = (splits.train | splits.val) & (groups.codes >= 0)
    examples.require_classes(rows, "training and validation rows", 2 * FOLDS)
    present = np.bincount(groups.codes[rows], minlength=len(groups.names)) > 0
    if present.sum() <= len(examples.class_names):
        raise ValueError(
            "Outside the test rows no class has two groups, so there is nothing to balance. Collect rows in which "
            "the attribute and the label differ."
        )
    if empty := np.compress(~present, groups.names).tolist():
        examples.notes.append(f"These groups have no row to fit on, so they cannot be balanced: {listed(empty)}.")
    validation: np.ndarray = rows & splits.val
    if np.bincount(groups.codes[validation], minlength=len(present))[present].min() >= LEAST_IN_VALIDATION:
        return validation
    if validation.any():
        examples.notes.append(
            f"A group has under {LEAST_IN_VALIDATION} validation rows, so training rows were used too."
        )
    return rows


def likely_sides(scores: np.ndarray, classes: np.ndarray, validation: np.ndarray) -> np.ndarray:
    """Say whether each row more likely lies on the upper side, in a mixture of two Gaussians fitted to each class.

    A score holds some of the label's real evidence, which pulls the rare rows back over a common cut. So each class
    has its own offset. All share the gap and the variance, and a class's validation rows have their own share of each
    side.
    """
    upper = 1.0 * (scores > 0)
    for _ in range(STEPS):
        varying = centred(upper, classes)
        if not varying.any():
            break
        gap = varying @ scores / (varying @ varying + upper @ (1 - upper))
        beyond = centred(scores - gap * upper, classes) + gap * upper  # from the centre of the class's lower side
        variance = np.mean(upper * (beyond - gap) ** 2 + (1 - upper) * beyond**2) + 1e-12 * gap**2
        share = np.clip(upper - centred(upper, 2 * classes + validation), LEAST_SHARE, 1 - LEAST_SHARE)
        upper = expit(gap * (beyond - gap / 2) / variance + logit(share))
    return upper > 0.5
