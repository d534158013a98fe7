"""Muon for a whole network. It serves the chapter on components.

torch's own takes matrices alone, and works in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from shortcut.registry import register

MOMENTUM, ITERATIONS, COEFFICIENTS = 0.95, 5, (3.4445, -4.7750, 2.0315)  # torch's defaults


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values pushed towards 1, by Newton–Schulz steps."""
    tall, (a, b, c) = len(matrix) > matrix.shape[1], COEFFICIENTS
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

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        parameters = list(parameters)
        self.momenta = {p: torch.zeros_like(p) for p in parameters if p.ndim == 2 and min(p.shape) > 1}
        super().__init__(parameters, lr, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        """One step, from the gradients that are set."""
        for matrix, momentum in self.momenta.items():
            assert matrix.grad is not None
            update = orthogonalised(matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM))
            matrix.sub_(update, alpha=self.param_groups[0]["lr"] * 0.2 * max(matrix.shape) ** 0.5)
            matrix.grad = None  # so that Adam passes it by
        super().step()
