import numpy as np
import pytest

import shortcut as sc

X, Y, Z = np.eye(4), [0, 1, 0, 1], [[1, 1], [1, -1], [-1, 1], [-1, -1]]


@pytest.mark.parametrize("labels", [Y, [-1, 1, -1, 1], [False, True, False, True], [[0], [1], [0], [1]]])
def test_labels_become_signs(labels):
    assert sc.Arrays((X, labels), (X, labels), (X, Z)).sample(0).train.y.tolist() == [-1, 1, -1, 1]


@pytest.mark.parametrize(
    ("train", "probe", "message"),
    [
        ((X, [0, 1, 2, 1]), (X, Z), "train .*y must be ±1"),
        ((X, [1, 1, 1, 1]), (X, Z), "one class"),
        ((X, Y[:3]), (X, Z), "one label for each"),
        ((X * np.nan, Y), (X, Z), "NaN"),
        ((X, list("abab")), (X, Z), "numbers"),
        (X, (X, Z), "tuple"),
        ((X[:, :2], Y), (X, Z), "one shape"),
        ((X, Y), (X, Y), "probe .*z must have shape"),
        ((X, Y), (X, np.greater(Z, 0)), "both signs"),
    ],
)
def test_bad_data(train, probe, message):
    with pytest.raises(ValueError, match=message):
        sc.Arrays(train, (X, Y), probe)
