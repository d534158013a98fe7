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
        measures: How well it does on each row, from 0 to 1, by the name of what is measured.
        intersection: The JSON fields of its least accurate intersection of attributes, or None.
        together_with: For each attribute that matters once others are fixed, those others.
    """

    def __init__(self, rows: Rows, prediction: Any, score: Any) -> None:
        self.name = str(score if prediction is None else prediction)
        self.right: Any = None
        self.logits: Any = None
        self.positive = 1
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
            if rows.options.threshold is not None:
                self.right = (self.raw >= rows.options.threshold) == positive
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
        self.raw = rows.numbers(rows.frame[name], rows.asked)
        rows.lack(name, rows.asked & np.isnan(self.raw))
        self.kind = rows.options.score_kind
        if self.kind not in scores.RANGES:
            self.kind = scores.kind_of(self.raw[~np.isnan(self.raw)], name)
            rows.notes.append(f"Each score in {name!r} was read as a {self.kind.replace('_', '-')}.")
        rows.set_aside(name, scores.outside(self.raw, self.kind), rows.asked, f"cannot be a {self.kind}")
        self.logits = scores.as_logits(self.raw, self.kind)

    def _orient(self, rows: Rows) -> None:
        """Make a high logit stand for the positive class, though the column may be for the predicted or the true."""
        logits = self.logits[rows.answered]
        declared = rows.options.score_kind
        never_below_half = is_few(np.sum(logits < -1e-9), len(logits))
        if declared == "confidence" and not never_below_half:
            raise ValueError(f"A confidence is one half or more, and some of {self.name!r} are less")
        is_doubtful = not declared and self.kind != "logit" and len(logits) >= LEAST_TO_TELL and never_below_half
        if self.right is None:
            if declared == "confidence" or (is_doubtful and logits.min() >= -1e-9):
                raise ValueError(
                    f"{self.name!r} is never below one half, so it looks like the probability of the predicted "
                    "class. Then give that class's column as --prediction. If it is always that of one class, give "
                    "--score-kind probability."
                )
            return self._find_positive(rows, np.nan)
        right = self.right[rows.answered]
        is_second = rows.label.codes[rows.answered] == 1
        predicts_second = right == is_second
        agreement = ranks.auroc(logits, predicts_second, None).mean
        is_disordered = 0.005 < agreement < 0.995
        if declared == "confidence" or (is_doubtful and is_disordered):
            whose = "predicted"
            of_second = predicts_second
        elif not declared and is_disordered and np.mean((logits > 0) == right) > 0.99:
            whose = "true"
            of_second = is_second
        elif never_below_half and not declared and 0.25 < agreement < 0.75:
            raise ValueError(f"The scores do not order the predictions of {self.name!r}. Give --score-kind.")
        else:
            return self._find_positive(rows, agreement)
        rows.notes.append(f"The scores of {self.name!r} were taken to be for the {whose} class.")
        self.logits[rows.answered] = np.where(of_second == self.positive, logits, -logits)

    def _find_positive(self, rows: Rows, agreement: float) -> None:
        """`agreement` is the AUROC of the scores for predictions of the second class, or NaN if there is none."""
        label = rows.label
        if rows.options.positive is not None:
            return
        is_conventional = label.keys in POSITIVE_WORDS or not any(isinstance(key, str) for key in label.keys)
        is_in_doubt = agreement < 0.1 if is_conventional else np.isnan(agreement)
        if is_in_doubt:
            raise ValueError(f"Which of {label.names} does a high score stand for? Give it as --positive.")
        self.positive = int(is_conventional or agreement >= 0.5)
        rows.notes.append(f"A high score was taken to mean {label.names[self.positive]!r}.")
