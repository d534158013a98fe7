"""Muon for a whole network. It serves the chapter on components.

torch's own takes matrices alone, and works in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from shortcut.registry import register

# These are torch's defaults.
MOMENTUM = 0.95
ITERATIONS = 5
COEFFICIENTS = (3.4445, -4.7750, 2.0315)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Push a matrix's singular values towards 1, by Newton–Schulz steps."""
    a, b, c = COEFFICIENTS
    tall = len(matrix) > matrix.shape[1]
    x = (matrix.T if tall else matrix) / matrix.norm().clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.T if tall else x


@register("Muon")
class Muon(torch.optim.Adam):
    """Orthogonalised momentum for the hidden layers' matrices, and Adam for the readout and the bias terms.

    A matrix's step is scaled to the size of Adam's, so that one rate serves both.
    """

    METHOD_VERSION = 0

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, lr, fused=True)
        self.momenta = {}
        for parameter in self.param_groups[0]["params"]:
            if parameter.ndim == 2 and min(parameter.shape) > 1:
                self.momenta[parameter] = torch.zeros_like(parameter)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Take one step, from the gradients that are set."""
        for matrix, momentum in self.momenta.items():
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            update = orthogonalised(matrix.grad.lerp(momentum, MOMENTUM))  # Nesterov's look ahead
            matrix.sub_(update, alpha=self.param_groups[0]["lr"] * 0.2 * max(matrix.shape) ** 0.5)
            matrix.grad = None  # so that Adam passes it by
        super().step()
