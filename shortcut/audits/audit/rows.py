"""From a user's table to checked rows, with a note for everything that was assumed or left out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from shortcut.audits.audit import scores
from shortcut.audits.inputs import doubts
from shortcut.audits.inputs.categories import MAX_CLASSES, MAX_GROUPS, MAX_VALUES, among, listed
from shortcut.audits.inputs.columns import Columns
from shortcut.audits.inputs.declarations import Declared, several
from shortcut.audits.inputs.doubts import is_few
from shortcut.data import cells
from shortcut.data.cells import Categories
from shortcut.data.tables import plain_name

POSITIVE_WORDS = (["no", "yes"], ["n", "y"], ["negative", "positive"], ["neg", "pos"])


@dataclass
class Model:
    """A model's columns, and what they say of each row. `doubt` is a reason to withhold its weight ratio."""

    prediction: Any = None
    score: Any = None
    predicted: np.ndarray | None = None
    scores: np.ndarray | None = None
    positive: int = 1
    doubt: str = ""

    @property
    def name(self) -> str:
        """That of its first column."""
        return str(self.score if self.prediction is None else self.prediction)


@dataclass
class Rows:
    """A table's columns as codes. `usable` rows lack nothing but, perhaps, some attributes.

    Of the rows that were to be judged, `answered` ones lack at most attributes, and `unanswered` ones a model's output.
    `cautions` are the notes on what was set aside or may be misread, which a refusal repeats.
    """

    label: Categories
    attributes: dict[str, Categories]
    usable: np.ndarray
    train: np.ndarray
    clusters: np.ndarray | None = None
    answered: np.ndarray = field(init=False)
    unanswered: np.ndarray = field(init=False)
    missing: dict[str, int] = field(default_factory=dict)
    incomplete: int = 0
    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def judged(self) -> np.ndarray:
        """The rows that a model is judged on."""
        return np.asarray(self.usable & ~self.train)


@contextmanager
def explained(cautions: list[str]) -> Iterator[None]:
    """Add to a refusal what was set aside on the way to it."""
    try:
        yield
    except ValueError as error:
        if not cautions:
            raise
        raise ValueError(f"{error}\n{' '.join(cautions[:3])}") from None


class Reader(Columns):
    """Reads all that an audit needs of a table."""

    def __init__(self, frame: pd.DataFrame, declared: Declared, options: Mapping[str, Any]) -> None:
        super().__init__(frame, declared)
        self.options = options

    def _split(self, name: Any, rows: Rows) -> np.ndarray:
        """Mark the training rows, and return those of the splits that play no part."""
        split = self.categories(name, "split", MAX_CLASSES)
        given, tests = self.options["train_value"], several(self.options["test_value"])
        wanted = ("train", "training") if given is None else (cells.meaning(given),)
        train = [place for place, key in enumerate(split.keys) if key in wanted]
        absent = [value for value in tests if cells.meaning(value) not in split.keys]
        if absent or not (train or (tests and given is None)):
            value = absent[0] if absent else "train" if given is None else given
            advice = "" if absent else " Name the training one with --train-value, or use --train-counts."
            raise ValueError(f"The split {name!r} has no {value!r} rows; its values are {listed(split.names)}.{advice}")
        others = [place for place in range(len(split.keys)) if place not in train]
        judged = [split.keys.index(cells.meaning(value)) for value in tests] or others
        if set(judged) & set(train):
            raise ValueError("--test-value names the training rows. Judge a model on rows that it never saw.")
        if self.options["train_counts"] is not None:
            train = []
        rows.train, unused = np.isin(split.codes, train), ~np.isin(split.codes, [*train, *judged, -1])
        names = listed([split.names[place] for place in judged])
        if unused.any():
            rows.notes.append(f"The judged rows are those of {names}; other splits' play no part: {unused.sum():,}.")
        elif len(judged) > 1 and not tests:
            rows.notes.append(f"The judged rows are those of {names}, together. To choose, give --test-value.")
        self._lack(name, split.codes < 0)
        return unused

    def _scores(self, name: Any, judged: np.ndarray) -> np.ndarray:
        values = self._numbers(name, self.frame[name], judged)
        self._set_aside(name, scores.strays(values, self.options["score_kind"]), "are out of the others' range")
        self._lack(name, judged & np.isnan(values))
        return values

    def _drop_stray_classes(self, name: Any, label: Categories, rows: np.ndarray) -> None:
        sizes = np.bincount(label.codes[rows & (label.codes >= 0)])
        odd = rows & np.isin(label.codes, np.argsort(-sizes)[2:])
        if is_few(int(odd.sum()), int(rows.sum())):
            self._set_aside(name, odd, "name neither of the score's two classes")

    def read(self, roles: Mapping[str, Any], attributes: Sequence[Any], models: Sequence[Model]) -> Rows:
        """Check and code the table, and fill in the models. `roles` has the label, and any split or cluster."""
        name, size = roles["label"], len(self.frame)
        label = self.categories(name, "label", MAX_CLASSES)
        values = {str(one): self.categories(one, "attribute", MAX_VALUES) for one in attributes}
        rows = Rows(label, values, np.ones(size, bool), np.zeros(size, bool), cautions=self.cautions)
        self._lack(name, label.codes < 0)
        _two_classes(name, label)
        used = ~self._split(roles["split"], rows) if "split" in roles else rows.usable
        if "cluster" in roles:
            rows.clusters = cells.identities(self.declared.recoded(self.frame[roles["cluster"]])[0])
            self._lack(roles["cluster"], rows.clusters < 0)
        asked = used & ~rows.train & ~np.any(list(self.lacking.values()), axis=0)
        for model in models:
            if model.prediction is not None:
                model.predicted = self.predictions(model.prediction, name, label, used & ~rows.train)
            if model.score is not None:
                model.scores = self._scores(model.score, used & ~rows.train)
        described = np.any([found.codes >= 0 for found in values.values()], axis=0)
        if any(model.scores is not None for model in models):
            self._drop_stray_classes(name, label, used & described)
        complete = used & ~np.any(list(self.lacking.values()), axis=0)
        rows.usable = complete & described
        for one, found in values.items():
            self._lack(one, found.codes < 0)
        self._count_missing(rows, used)
        if not rows.usable.any() or (models and not rows.judged.any()):
            raise ValueError(f"No row is left to judge.{' All are training rows.' if rows.train.all() else ''}")
        self._keep_what_is_seen(rows, name)
        asked &= rows.label.codes >= 0
        rows.answered, rows.unanswered = asked & complete, asked & ~complete
        for model in models:
            self._finish(model, rows, name, label)
        return rows

    def _count_missing(self, rows: Rows, used: np.ndarray) -> None:
        rows.missing = {name: count for name, gaps in self.lacking.items() if (count := int(np.sum(gaps & used)))}
        rows.incomplete = int(np.sum(used & np.any(list(self.lacking.values()), axis=0)))
        if rows.incomplete:
            gaps = ", ".join(f"{count:,} in {name!r}" for name, count in rows.missing.items())
            others = " A row that lacks one attribute still counts for the others." if len(rows.attributes) > 1 else ""
            self.cautions.append(
                f"{rows.incomplete:,} of {len(used):,} rows have missing values (blank, NA or the like; see "
                f"--not-missing) and were left out: {gaps}.{others}"
            )

    def _keep_what_is_seen(self, rows: Rows, label: Any) -> None:
        rows.label = among(rows.label, rows.usable)
        _two_classes(label, rows.label)
        self.cautions += doubts.doubts(str(label), rows.label, "class")
        for name, found in rows.attributes.items():
            rows.attributes[name] = found = among(found, rows.usable)
            if len(found.keys) < 2:
                what = f"one value only, {listed(found.names)}" if found.keys else "no values"
                raise ValueError(f"The attribute {name!r} has {what}")
            if len(found.keys) * len(rows.label.keys) > MAX_GROUPS:
                raise ValueError(
                    f"The label and {name!r} make more than the limit of {MAX_GROUPS:,} groups. Merge some."
                )
            if plain_name(name) not in self.declared.bins:
                self.cautions += doubts.doubts(name, found, "value")

    def _finish(self, model: Model, rows: Rows, name: Any, in_file: Categories) -> None:
        """Put a model's predictions among the classes that are left, and its scores as logits."""
        label, judged, threshold = rows.label, rows.answered, self.options["threshold"]
        if model.predicted is not None:
            places = {key: place for place, key in enumerate(label.keys)}
            model.predicted = np.array([*(places.get(key, -1) for key in in_file.keys), -1, -1])[model.predicted]
        if len(label.keys) != 2 and (model.scores is not None or self.options["positive"] is not None):
            what = "--positive" if model.scores is None else "A score"
            raise ValueError(f"{what} needs two classes, and {name!r} has {len(label.keys)}: {listed(label.names)}")
        if (given := self.options["positive"]) is not None:
            if cells.meaning(given) not in label.keys:
                raise ValueError(
                    f"The positive class {given!r} is not one of the label's values, {listed(label.names)}"
                )
            model.positive = label.keys.index(cells.meaning(given))
        if model.scores is None:
            return
        raw, second = model.scores[judged], None if model.predicted is None else model.predicted[judged] == 1
        column, kind = self.frame[model.score][judged], self.options["score_kind"]
        logits, signed, model.doubt = scores.as_logits(raw, column, kind, label.codes[judged] == 1, second, rows.notes)
        if given is None and not signed:
            model.positive = _positive(label, logits, second, rows.notes)
        if threshold is not None:
            if not raw.min() < threshold <= raw.max():
                rows.cautions.append(
                    f"The threshold, {threshold:g}, lies outside {model.name!r}: {raw.min():g} to {raw.max():g}."
                )
            model.predicted = np.where(model.scores >= threshold, model.positive, 1 - model.positive)
            rows.notes.append(f"A score of {threshold:g} or more predicts {label.names[model.positive]!r}.")
        model.scores[judged] = -logits if signed and not model.positive else logits
        if certain := int(np.isinf(logits).sum()):
            rows.notes.append(f"The weight ratio alone leaves out scores that are certain (0 or 1): {certain:,}.")


def _two_classes(name: Any, label: Categories) -> None:
    if len(label.keys) < 2:
        what = f"one class only, {listed(label.names)}" if label.keys else "no values: every cell is missing"
        raise ValueError(f"The label {name!r} has {what}")


def _positive(label: Categories, logits: np.ndarray, second: np.ndarray | None, notes: list[str]) -> int:
    """The class that a high score stands for. `second` says where the second class is predicted."""
    positive, reason = 1, ""
    if label.keys not in POSITIVE_WORDS and any(isinstance(key, str) for key in label.keys):
        if second is None or second.all() or not second.any():
            raise ValueError(f"Which of {listed(label.names)} does a high score stand for? Give it as --positive.")
        logits = np.clip(logits, -1e6, 1e6)
        positive, reason = int(logits[second].mean() >= logits[~second].mean()), ", as the predictions show"
    notes.append(f"A high score was taken to mean {label.names[positive]!r}{reason}.")
    return positive
