"""The parts of the remedies that need torch."""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from shortcut import measures
from shortcut.learners import scoring
from shortcut.tasks.randomness import stream
from shortcut.tasks.sample import Sample

ROUNDING = 1e-6  # of the largest amplitude; anything fainter may be float32's noise


class Whitening(nn.Module):
    """The symmetric (ZCA) whitening of some rows. It keeps their shape, and drops what they do not span."""

    mean: Tensor
    directions: Tensor
    gains: Tensor

    def __init__(self, x: np.ndarray, shrinkage: float) -> None:
        super().__init__()
        rows = scoring.as_float(torch.tensor(x)).flatten(1).double()
        mean = rows.mean(0)
        _, amplitudes, directions = torch.linalg.svd((rows - mean) / len(rows) ** 0.5, full_matrices=False)
        kept = amplitudes > ROUNDING * amplitudes[0]
        gains = (amplitudes[kept] ** 2 + shrinkage * amplitudes[0] ** 2).rsqrt()
        for name, value in (("mean", mean), ("directions", directions[kept]), ("gains", gains)):
            self.register_buffer(name, value.float())

    def forward(self, x: Tensor) -> Tensor:
        return (((x.flatten(1) - self.mean) @ self.directions.T * self.gains) @ self.directions).reshape(x.shape)

    def of_array(self, x: np.ndarray) -> np.ndarray:
        """The same, for a sample's inputs."""
        return self(scoring.as_float(torch.tensor(x, device=self.mean.device))).cpu().numpy()


def refit_last_layer(
    model: nn.Module, sample: Sample, groups: np.ndarray, choices: Sequence[float], refits: int, seed: int, device: str
) -> None:
    """Replace the last layer's weights as `DFR` describes. A model that diverged is left as it is."""
    layer, train = _last_layer(model, sample.train.x, device)
    _, val = _last_layer(model, sample.val.x, device)
    if not (np.isfinite(train).all() and np.isfinite(val).all()):
        return
    scaler, rng = StandardScaler().fit(train), stream(seed, "last layer")
    x, y = scaler.transform(val), sample.val.y
    members = [rng.permutation(np.flatnonzero(groups == group)) for group in range(measures.GROUP_COUNT)]

    def draw(pools: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([rng.choice(pool, min(map(len, pools)), replace=False) for pool in pools])

    def fitted(rows: np.ndarray, c: float) -> np.ndarray:
        return _sparse_logistic(x[rows], y[rows], c)

    def worst(weights: np.ndarray) -> float:
        return min(measures.accuracy(x[rows[1::2]] @ weights[:-1] + weights[-1], y[rows[1::2]]) for rows in members)

    half = draw([rows[::2] for rows in members])
    best = max(choices, key=lambda c: worst(fitted(half, c)))
    mean = np.mean([fitted(draw(members), best) for _ in range(refits)], axis=0)
    weight = mean[:-1] / scaler.scale_
    shares = np.array([1.0] if layer.out_features == 1 else [-0.5, 0.5])  # two logits count by their difference
    layer.weight = nn.Parameter(layer.weight.new_tensor(np.outer(shares, weight)))
    layer.bias = nn.Parameter(layer.weight.new_tensor(shares * (mean[-1] - weight @ scaler.mean_)))


def _last_layer(model: nn.Module, x: np.ndarray, device: str) -> tuple[nn.Linear, np.ndarray]:
    """The linear layer that gives a model's score, and its inputs on these rows."""
    calls: list[tuple[nn.Linear, Tensor, Tensor]] = []
    hooks = [
        layer.register_forward_hook(lambda layer, given, out: calls.append((layer, given[0], out.clone())))
        for layer in model.modules()
        if isinstance(layer, nn.Linear) and layer.out_features <= 2
    ]
    scores = scoring.scores(model, x, device)
    for hook in hooks:
        hook.remove()
    last = [call for call in calls if call[0] is calls[-1][0]]
    while sum(len(given) for _, given, _ in last) > len(x):
        del last[0]  # a trial of the inputs' type
    logits = [out.reshape(-1, layer.out_features) for layer, _, out in last]
    outputs = scoring.forward(nn.Identity(), torch.cat(logits)).cpu().numpy() if last else np.empty(0)
    if not np.array_equal(outputs, scores, equal_nan=True):
        raise ValueError("DFR needs a network whose score is the output of an nn.Linear, with nothing after it")
    return last[0][0], torch.cat([given.flatten(1) for _, given, _ in last]).cpu().double().numpy()


def _sparse_logistic(x: np.ndarray, y: np.ndarray, c: float) -> np.ndarray:
    """The weights of an L1 logistic regression, then its intercept."""
    # scikit-learn 1.8 renamed this choice.
    sparse = {"penalty": "l1"} if getattr(LogisticRegression(), "penalty", None) == "l2" else {"l1_ratio": 1}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # hidden units are often nearly collinear
        fit = LogisticRegression(C=c, solver="liblinear", random_state=0, **sparse).fit(x, y)
    return np.append(fit.coef_, fit.intercept_)
