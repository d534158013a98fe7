"""The module that `Whitened` puts in front of a network."""

import numpy as np
import torch
from torch import Tensor, nn

from shortcut.learners.scoring import as_float

ROUNDING = 1e-6  # of the largest amplitude; anything fainter may be float32's noise


class Whitening(nn.Module):
    """The symmetric (ZCA) whitening of some rows. It keeps their shape, and drops what they do not span."""

    def __init__(self, x: np.ndarray, shrinkage: float) -> None:
        super().__init__()
        rows = as_float(torch.tensor(x)).flatten(1).double()
        mean = rows.mean(0)
        _, amplitudes, directions = torch.linalg.svd((rows - mean) / len(rows) ** 0.5, full_matrices=False)
        kept = amplitudes > ROUNDING * amplitudes[0]
        gains = (amplitudes[kept] ** 2 + shrinkage * amplitudes[0] ** 2).rsqrt()
        self.mean = nn.Buffer(mean.float())
        self.directions = nn.Buffer(directions[kept].float())
        self.gains = nn.Buffer(gains.float())

    def forward(self, x: Tensor) -> Tensor:
        coordinates = (x.flatten(1) - self.mean) @ self.directions.T
        return (coordinates * self.gains @ self.directions).reshape(x.shape)

    def of_array(self, x: np.ndarray) -> np.ndarray:
        """Whiten a sample's inputs."""
        return self(as_float(torch.tensor(x, device=self.mean.device))).cpu().numpy()
