"""The rows where a candidate's shortcut disagrees with the label, although its score does not."""

import numpy as np
from scipy.special import expit, logit

from shortcut.audits.discovery.candidates import centred

STEPS = 100
LEAST_SHARE = 1e-3


def sides(scores: np.ndarray, classes: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Whether each row more likely lies on the upper side, in a mixture of two Gaussians fitted to each class.

    A score holds some of the label's real evidence, which pulls the rare rows back over a common cut. So each class
    has its own offset. All share the gap and the variance, and each of a class's `parts` has its own share of a side.
    """
    upper, cells = 1.0 * (scores > 0), classes * (parts.max() + 1) + parts
    for _ in range(STEPS):
        varying = centred(upper, classes)
        if not varying.any():
            break
        gap = varying @ scores / (varying @ varying + upper @ (1 - upper))
        beyond = centred(scores - gap * upper, classes) + gap * upper  # from the centre of the class's lower side
        variance = np.mean(upper * (beyond - gap) ** 2 + (1 - upper) * beyond**2) + 1e-12 * gap**2
        share = np.clip(upper - centred(upper, cells), LEAST_SHARE, 1 - LEAST_SHARE)
        upper = expit(gap * (beyond - gap / 2) / variance + logit(share))
    return upper > 0.5
