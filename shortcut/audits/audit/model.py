"""What a model's columns say of each row."""

from typing import Any

import numpy as np

from shortcut.audits.audit import intersections, scores
from shortcut.audits.audit.rows import Rows
from shortcut.audits.inputs.table import is_few
from shortcut.audits.statistics import ranks
from shortcut.data import cells

POSITIVE_WORDS = (["no", "yes"], ["n", "y"], ["negative", "positive"], ["neg", "pos"])
LEAST_TO_TELL = 20  # rows, for their range to say that scores are confidences


class Model:
    """One model's predictions and scores, either or both of which may be absent.

    Making it reads the columns. `interpret` follows, once the rows that lack something have been left out.

    Attributes:
        right: Whether each row's prediction is right, or None.
        logits: Each row's score as a logit, higher for the class `positive`, or None.
        doubt: A reason to withhold the weight ratio.
        measures: How well it does on each row, from 0 to 1, by the name of what is measured.
        intersection: The JSON fields of its least accurate intersection of attributes, or None.
        together_with: For each attribute that matters once others are fixed, those others.
    """

    def __init__(self, rows: Rows, prediction: Any, score: Any) -> None:
        self.name = str(score if prediction is None else prediction)
        self.right: Any = None
        self.logits: Any = None
        self.positive = 1
        self.doubt = ""
        self.intersection: Any = None
        self.measures: dict[str, np.ndarray] = {}
        if prediction is not None:
            self.right = rows.predictions(prediction, rows.options.label, rows.label, rows.asked) == rows.label.codes
        if score is not None:
            self._read_scores(rows, score)

    def interpret(self, rows: Rows) -> None:
        """Find the positive class, turn the scores into logits, and fill in the measures."""
        label = rows.label
        given = rows.options.positive
        if len(label.keys) != 2 and (self.logits is not None or given is not None):
            raise ValueError(f"--score and --positive need two classes, and {rows.name!r} has {label.names[:6]}")
        if given is not None:
            if cells.meaning(given) not in label.keys:
                raise ValueError(f"The positive class {given!r} is not one of the label's values, {label.names}")
            self.positive = label.keys.index(cells.meaning(given))
        if self.logits is not None:
            self._orient(rows)
            positive = label.codes == self.positive
            self._apply_threshold(rows, positive)
            # Standing shows a shift even where the classes never overlap, and placements show added noise.
            for name, rank in (("scores", ranks.standing), ("AUROC", ranks.placements)):
                self.measures[name] = np.zeros(len(positive))
                self.measures[name][rows.answered] = rank(self.logits[rows.answered], positive[rows.answered])
        if self.right is not None:
            self.measures = {"accuracy": self.right} | self.measures
        if self.measures:
            worst, self.together_with = intersections.search(rows, next(iter(self.measures.values())))
            self.intersection = None if self.right is None else worst

    def _read_scores(self, rows: Rows, name: Any) -> None:
        self.raw = rows.numbers(name, rows.frame[name], rows.asked)
        rows.lack(name, rows.asked & np.isnan(self.raw))
        present = self.raw[~np.isnan(self.raw)]
        self.kind = rows.options.score_kind
        if self.kind not in scores.RANGES:
            self.kind = scores.kind_of(present, name)
            rows.notes.append(f"Each score in {name!r} was read as a {self.kind.replace('_', '-')}.")
        strays = scores.outside(self.raw, self.kind)
        if not is_few(strays.sum(), len(present)):
            raise ValueError(f"{name!r} runs from {present.min():g} to {present.max():g}, as no {self.kind} does")
        rows.set_aside(name, strays, "are out of the others' range")
        self.logits = scores.as_logits(self.raw, self.kind)

    def _orient(self, rows: Rows) -> None:
        """Make a high logit stand for the positive class, though the column may be for the predicted or the true."""
        logits = self.logits[rows.answered]
        declared = rows.options.score_kind
        is_second = rows.label.codes[rows.answered] == 1
        below_half = np.sum(logits < -1e-9)
        may_be_confidence = not declared and self.kind != "logit" and len(logits) >= LEAST_TO_TELL
        if self.right is None:
            if declared == "confidence" or (may_be_confidence and not below_half):
                raise ValueError(
                    f"{self.name!r} is never below one half, so it looks like the probability of the predicted "
                    "class. Then give that class's column as --prediction. If it is always that of one class, give "
                    "--score-kind probability."
                )
            return self._find_positive(rows, logits, None)
        right = self.right[rows.answered]
        predicts_second = right == is_second
        disorder = scores.disorder(logits, predicts_second)
        never_below = is_few(below_half, len(logits))
        if declared == "confidence" and not never_below:
            raise ValueError(f"A confidence is one half or more, and {below_half:,} of the scores are less")
        if declared == "confidence" or (may_be_confidence and never_below and disorder > 0.1):
            whose = "predicted"
            of_second = predicts_second
        elif not declared and disorder > 0.1 and np.mean((logits > 0) == right) > 0.99:
            whose = "true"
            of_second = is_second
        else:
            if disorder > 0.5 and (never_below or logits.max() <= 0):
                self.doubt = "the score does not order the predictions, so it may be that of the predicted class"
            return self._find_positive(rows, logits, predicts_second)
        rows.notes.append(f"The scores of {self.name!r} were taken to be for the {whose} class.")
        self.logits[rows.answered] = np.where(of_second == self.positive, logits, -logits)

    def _find_positive(self, rows: Rows, logits: np.ndarray, predicts_second: np.ndarray | None) -> None:
        label = rows.label
        if rows.options.positive is not None:
            return
        if label.keys not in POSITIVE_WORDS and any(isinstance(key, str) for key in label.keys):
            if predicts_second is None or predicts_second.all() or not predicts_second.any():
                raise ValueError(f"Which of {label.names} does a high score stand for? Give it as --positive.")
            self.positive = int(ranks.placements(logits, predicts_second).mean() >= 0.5)
        rows.notes.append(f"A high score was taken to mean {label.names[self.positive]!r}.")

    def _apply_threshold(self, rows: Rows, positive: np.ndarray) -> None:
        threshold = rows.options.threshold
        if threshold is not None:
            self.right = (self.raw >= threshold) == positive
            rows.notes.append(
                f"A score of {threshold:g} or more predicts {rows.label.names[self.positive]!r}. Those of "
                f"{self.name!r} run from {np.nanmin(self.raw):g} to {np.nanmax(self.raw):g}."
            )
