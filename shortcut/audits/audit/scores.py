"""What a column of scores holds, and its logits. No single wild score decides that, and a doubt is not guessed at."""

import numpy as np
from scipy.special import logit

from shortcut.audits.inputs.table import is_few
from shortcut.audits.statistics.scales import wild

RANGES = {"logit": (-np.inf, np.inf), "probability": (0, 1), "percent": (0, 100), "log_probability": (-np.inf, 0)}
KINDS = [*RANGES, "confidence"]
ROUNDING = 1e-6


def outside(scores: np.ndarray, kind: str) -> np.ndarray:
    """Mark the scores that cannot be of this kind."""
    low, high = RANGES[kind]
    return (scores < low - ROUNDING) | (scores > high + ROUNDING)


def kind_of(scores: np.ndarray, name: object) -> str:
    """Tell from the range of some scores, none of them missing, which of `RANGES` they are."""
    improbable = outside(scores, "probability")
    if is_few(improbable.sum(), len(scores)) or np.isinf(scores).all():
        return "probability"
    low, high = np.quantile(scores[~wild(scores)], [0.01, 1])
    if np.log(0.5) < high <= ROUNDING:
        return "log_probability"
    if 50 <= low <= high <= 100:
        return "percent"
    if improbable.mean() <= 0.05 or (0 <= low < 25 and 50 < high <= 100):
        raise ValueError(
            f"The scores in {name!r} may be logits, probabilities or percentages: they run from {scores.min():g} "
            f"to {scores.max():g}. Give --score-kind, or --missing."
        )
    return "logit"


@np.errstate(divide="ignore")  # a certain score has an infinite logit
def as_logits(scores: np.ndarray, kind: str) -> np.ndarray:
    """Turn scores of one of `RANGES` into logits."""
    low, high = RANGES[kind]
    scores = np.clip(scores, low, high)
    if kind == "log_probability":
        return scores - np.log(-np.expm1(scores))
    return scores if kind == "logit" else logit(scores / high)
