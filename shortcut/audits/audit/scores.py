"""What a column of scores holds, and its logits. What could be read in two ways is not guessed at."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from shortcut import checks
from shortcut.audits.inputs.doubts import is_few
from shortcut.data import cells

KINDS = {
    "logit": "logits",
    "probability": "probabilities",
    "percent": "percentages",
    "log_probability": "log-probabilities",
    "confidence": "confidences: the probability of the predicted class",
}
RANGES = {"probability": (0, 1), "percent": (0, 100), "log_probability": (-np.inf, 0), "confidence": (0.5, 1)}
LEAST_TO_TELL = 20  # rows, for their range to say that scores are confidences


class Logits(NamedTuple):
    """Some scores as logits. If `signed`, a high one stands for the second class; `doubt` withholds the ratio."""

    values: np.ndarray
    signed: bool = False
    doubt: str = ""


def strays(scores: np.ndarray, kind: str | None) -> np.ndarray:
    """The few scores, such as a −1 for "failed", that alone keep a column from being probabilities."""
    low, high = RANGES.get(kind or "probability", (-np.inf, np.inf))
    outside = (scores < low - 1e-6) | (scores > high + 1e-6)
    return outside if is_few(int(outside.sum()), int(np.sum(~np.isnan(scores)))) else np.zeros(len(scores), bool)


def _kind(scores: np.ndarray, column: pd.Series) -> str:
    inside, low, high = (scores >= -1e-6) & (scores <= 1 + 1e-6), scores.min(), scores.max()
    if inside.all():
        return "probability"
    if np.log(0.5) < high <= 1e-6:
        return "log_probability"
    if low >= 50 and high <= 100:
        return "percent"
    if inside.mean() >= 0.95 or (0 <= low < 25 and 50 < high <= 100):
        row = int(inside.argmin())
        raise ValueError(
            f"The scores may be logits, probabilities or percentages: {cells.where(column, row)} is "
            f"{scores[row]:g}, and they run from {low:g} to {high:g}. Give --score-kind, or --missing."
        )
    return "logit"


def _disorder(scores: np.ndarray, second: np.ndarray) -> float:
    """The predictions that the best threshold, either way round, gets wrong, over those of the rarer class."""
    ordered = second[np.argsort(scores, kind="stable")]
    errors = np.cumsum(ordered) + np.sum(~ordered) - np.cumsum(~ordered)
    return float(min(errors.min(), len(second) - errors.max()) / max(min(second.sum(), np.sum(~second)), 1))


def as_logits(
    scores: np.ndarray,
    column: pd.Series,
    kind: str | None,
    label: np.ndarray,
    predicted: np.ndarray | None,
    notes: list[str],
) -> Logits:
    """The judged rows' scores. `label` and `predicted` say in which rows the second class is true, and predicted."""
    found, name = kind or _kind(scores, column), repr(column.name)
    if found == "confidence" and scores.min() >= 50:
        scores = scores / 100
    low, high = RANGES.get(checks.choice("score kind", found, KINDS), (-np.inf, np.inf))
    if scores.min() < low - 1e-6 or scores.max() > high + 1e-6:
        raise ValueError(
            f"A {found} runs from {low:g} to {high:g}, and {name} from {scores.min():g} to {scores.max():g}"
        )
    values = np.clip(scores, low, high)
    if found == "log_probability":
        with np.errstate(divide="ignore"):
            values = values - np.log(-np.expm1(values))
    elif found != "logit":
        values = logit(values / high)
    disorder = 0 if predicted is None else _disorder(values, predicted)
    unrelated = disorder > 0.1
    if kind is None and found != "logit" and values.min() >= -1e-9 and len(values) >= LEAST_TO_TELL:
        found = "confidence" if predicted is None or unrelated else found
    if found == "confidence":
        if predicted is None:
            raise ValueError(
                f"{name} is never below one half, so it looks like the probability of the predicted class. Then give "
                "that class's column as --prediction. If it is always that of one class, give --score-kind probability."
            )
        if not kind:
            notes.append(f"The scores in {name} were read as {KINDS[found]}.")
        return Logits(np.where(predicted, values, -values), True)
    if kind is None and unrelated and np.mean((values > 0) == (predicted == label)) > 0.99:
        notes.append(f"The scores in {name} were read as the {KINDS[found]} of the true class.")
        return Logits(np.where(label, values, -values), True)
    one_sided = values.min() >= 0 or values.max() <= 0
    if kind is None:
        warning = ", although they never change sign" if one_sided and found == "logit" else ""
        notes.append(f"The scores were read as {KINDS[found]}{warning}.")
    if disorder > 0.5 and one_sided:
        return Logits(
            values, doubt="the score does not order the predictions, so it may be that of the predicted class"
        )
    return Logits(values)
