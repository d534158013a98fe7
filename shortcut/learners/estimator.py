"""A fitted scikit-learn estimator as a module."""

import copy
from typing import Any

import torch
from sklearn.base import clone
from torch import Tensor, nn

from shortcut.learners.scoring import as_float
from shortcut.tasks.sample import Split


class Fitted(nn.Module):
    """Holds a copy of an estimator that was fitted to flat rows and labels of ±1.

    The run's seed fills in any `random_state` that was left unset.
    """

    def __init__(self, estimator: Any, data: Split, seed: int) -> None:
        super().__init__()
        self.estimator = clone(copy.deepcopy(estimator))  # an estimator may give itself as its clone
        for name, value in self.estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                self.estimator.set_params(**{name: seed})
        self.estimator.fit(_rows(as_float(torch.tensor(data.x))), data.y.astype(int))

    def forward(self, x: Tensor) -> Tensor:
        if hasattr(self.estimator, "decision_function"):
            scores = self.estimator.decision_function(_rows(x))
        elif hasattr(self.estimator, "predict_proba"):
            scores = 2 * self.estimator.predict_proba(_rows(x))[:, 1] - 1
        else:
            scores = self.estimator.predict(_rows(x))
        return torch.tensor(scores, dtype=torch.float32, device=x.device)


def _rows(x: Tensor) -> Any:
    return x.flatten(1).numpy(force=True).astype(float)
