"""The optimal classifier that a run is compared with (Hermann et al. C.2)."""

import numpy as np

from shortcut.measures import is_binary
from shortcut.tasks.sample import Sample


def lda_scores(sample: Sample) -> np.ndarray:
    """Score the probes by LDA, fitted to the training set's latents if it has them, and else to its inputs.

    LDA is unchanged by a linear embedding, so the latents give the decisions that the paper gets from the
    embedded inputs, without inverting a singular covariance. Under nesting the paper uses the latents too.

    Args:
        sample: one draw of a task.

    Example:
        >>> import shortcut as sc
        >>> from shortcut.tasks.reference import lda_scores
        >>> lda_scores(sc.Vectors().sample(seed=0)).shape
        (900,)
    """
    train = sample.train
    if train.z is not None:
        return _two_feature_lda(train.z, train.y > 0, sample.probe.z)
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    x_train, x_probe = (x.reshape(len(x), -1).astype(float) for x in (train.x, sample.probe.x))
    return LinearDiscriminantAnalysis().fit(x_train, train.y).decision_function(x_probe)


def _two_feature_lda(z: np.ndarray, positive: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Give what scikit-learn's least-squares solver gives, in a tenth of its time."""
    low = z[~positive].mean(axis=0)
    high = z[positive].mean(axis=0)
    centred = z - np.where(positive[:, None], high, low)
    weights = np.linalg.lstsq(centred.T @ centred / len(z), high - low)[0]
    return (probes - (low + high) / 2) @ weights + np.log(positive.sum() / (~positive).sum())


def optimal_scores(sample: Sample) -> np.ndarray:
    """Score the probes by the optimal classifier: LDA or, for two binary features, Bayes' rule on their counts."""
    train = sample.train
    if train.z is None or not is_binary(train.z):
        return lda_scores(sample)
    right = (train.z == train.y[:, None]).sum(axis=0) + 0.5  # half a count keeps a perfect feature finite
    return sample.probe.z @ np.log(right / (len(train.y) + 1 - right))
