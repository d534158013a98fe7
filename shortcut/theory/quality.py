"""The quality of a kernel on samples: how well its top eigenfunctions predict labels that they never saw."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from shortcut import checks
from shortcut.tasks.randomness import stream
from shortcut.theory.kernels import Kernel, gram, rows
from shortcut.theory.spectrum import eigenpairs
from shortcut.theory.subspace import class_probabilities


def _whitening(covariance: NDArray, floor: float = 0) -> NDArray:
    """Return the matrix that maps vectors of this covariance to their principal components, at unit variance."""
    variances, axes = eigenpairs(covariance, floor=floor)
    return axes / np.sqrt(variances)


def _blocks(values: NDArray) -> list[NDArray]:
    """Split rows into blocks, so that memory does not grow with the sample."""
    return np.split(values, range(1000, len(values), 1000))


def fisher_kernel(x: ArrayLike, diagonal: bool = False) -> Kernel:
    """Return the Fisher kernel s(x)ᵀ J⁻¹ s(x') of a Gaussian, as a function that `gram` takes.

    Here s is the score of the Gaussian's mean and covariance, and J is the Fisher information. For whitened inputs a
    and b in d dimensions, the mean gives a·b, and the covariance adds ((a·b)² − ‖a‖² − ‖b‖² + d) / 2.

    Args:
        x: the rows to which the Gaussian is fitted.
        diagonal: whether its covariance is diagonal. The variances then add Σ (aᵢ² − 1)(bᵢ² − 1) / 2.

    Example:
        >>> import shortcut as sc
        >>> kernel = sc.theory.fisher_kernel([[-1], [1]])
        >>> sc.theory.gram(kernel, [[0], [2]]).round(6).tolist()
        [[0.5, -1.5], [-1.5, 8.5]]
    """
    x = rows("x", x)
    mean = x.mean(axis=0)
    whitening = _whitening(np.diag(x.var(axis=0)) if diagonal else np.atleast_2d(np.cov(x.T, bias=True)))

    def kernel(first: NDArray, second: NDArray) -> NDArray:
        a = (first - mean) @ whitening
        b = (second - mean) @ whitening
        dot = a @ b.T
        if diagonal:
            return dot + (a**2 - 1) @ (b**2 - 1).T / 2
        return dot + (dot**2 - (a**2 - 1).sum(axis=1)[:, None] - (b**2).sum(axis=1)) / 2

    return kernel


def eigenfunctions(
    kernel: Kernel,
    x: ArrayLike,
    labels: ArrayLike,
    count: int,
    landmarks: int = 1500,
    seed: int = 0,
) -> Callable[[ArrayLike], NDArray]:
    """Return the top eigenfunctions of the centred kernel, as one function of new rows with a column for each.

    Args:
        kernel: a name or function that `gram` takes.
        x: the sample, with an example in each row.
        labels: each example's class. They serve only to give the classes equal weight.
        count: how many eigenfunctions to keep. A kernel of lower rank gives fewer.
        landmarks: the eigenfunctions are sought in the span of the kernel at this many random rows (Nyström's
            method). That is exact for a sample that has no more rows than this.
        seed: chooses those rows.

    Example:
        >>> import shortcut as sc
        >>> top = sc.theory.eigenfunctions("rbf", [[0], [1], [2], [3]], labels=[0, 0, 1, 1], count=2)
        >>> top([[0.5], [1.5], [2.5]]).shape
        (3, 2)
    """
    x = rows("x", x)
    p = np.mean(class_probabilities(checks.labels("labels", labels, len(x))), axis=0)
    checks.whole("count", count, 1, checks.whole("landmarks", landmarks, 1, 4000))
    anchors = stream(seed, "landmarks").permutation(x)[:landmarks]
    to_features = _whitening(gram(kernel, anchors))

    def features(block: NDArray) -> NDArray:
        return gram(kernel, block, anchors) @ to_features

    mean = moment = np.zeros(())
    for block, weights in zip(map(features, _blocks(x)), _blocks(p), strict=True):
        mean = mean + weights @ block
        moment = moment + weights * block.T @ block
    top = _whitening(moment - np.outer(mean, mean), floor=1e-11 * moment.trace())[:, :count]
    if not top.size:
        raise ValueError("The kernel is constant on these rows, so it has no eigenfunction")
    return lambda inputs: np.vstack([(features(block) - mean) @ top for block in _blocks(rows("x", inputs))])


def quality_curve(kernel: Kernel, train: tuple, test: tuple, ks: Sequence[int]) -> pd.DataFrame:
    """Rate a kernel's top k eigenfunctions, in a table of `k`, `quality` on the test rows, and `train_quality`.

    A quality is the correlation of the label with its projection on those eigenfunctions, which is fitted on the
    training rows. A sample does not reveal f*, so this estimates ϱ ‖f̂‖ and not ‖f̂‖ alone.

    Args:
        kernel: a name or function that `gram` takes.
        train: the training inputs and their labels.
        test: the test inputs and their labels.
        ks: the numbers of eigenfunctions to rate. The table has no row for one beyond the kernel's rank.

    Example:
        >>> import shortcut as sc
        >>> train = ([[-2], [-1], [1], [2]], [0, 0, 1, 1])
        >>> test = ([[-1], [1]], [0, 1])
        >>> sc.theory.quality_curve("linear", train, test, ks=[1]).round(2)
           k  quality  train_quality
        0  1      1.0           0.95
    """
    if not len(ks):
        raise ValueError("ks is empty")
    ks = [checks.whole("k", k, 1, 1500) for k in ks]
    x, labels = train
    functions = eigenfunctions(kernel, x, labels, max(ks))
    u = np.subtract(*class_probabilities(labels)) / 2 @ functions(x)  # E[φ Y] for each eigenfunction φ

    x, labels = test
    fitted = np.cumsum(functions(x) * u, axis=1)  # a column for each k
    positive, negative = class_probabilities(checks.labels("The test labels", labels, len(fitted)))
    p = (positive + negative) / 2
    fitted -= p @ fitted
    spread = np.sqrt(p @ fitted**2)
    quality = (positive - negative) / 2 @ fitted / np.where(spread > 0, spread, 1)
    found = [(k, quality[k - 1], np.linalg.norm(u[:k])) for k in ks if k <= len(u)]
    return pd.DataFrame(found, columns=["k", "quality", "train_quality"])
