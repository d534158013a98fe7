"""What training minimises, for several runs at once."""

from typing import Any

import torch
from torch import Tensor, nn

from shortcut import checks, measures
from shortcut.learners import devices


class Objective:
    """The sum of the runs' losses. Scores, labels and groups have a row for each run, and a column for each example.

    With a `worst_group_step`, a run's loss is a weighted sum of its groups', whose weights climb towards the worst.
    """

    def __init__(self, loss: Any, worst_group_step: float | None = None) -> None:
        self.loss, self.worst_group_step = loss, worst_group_step
        self._log_weights: Tensor | float = 0.0

    def __call__(self, scores: Tensor, labels: Tensor, groups: Tensor | None = None) -> Tensor:
        if groups is not None and self.worst_group_step is not None:
            losses = self._by_group(scores, labels, groups)
            self._log_weights = (self._log_weights + self.worst_group_step * losses.detach()).log_softmax(1)
            return (losses * self._log_weights.exp()).sum()
        if isinstance(self.loss, str):
            return self._each(scores, labels).sum() / scores.shape[1]
        if len(scores) == 1:
            return self.loss(scores[0], labels[0]).sum()
        return torch.vmap(self.loss)(scores, labels).sum()

    def slopes_(self, scores: Tensor, labels: Tensor, groups: Tensor | None = None) -> None:
        """Replace the scores by the gradient with respect to them."""
        if self.loss == "mse" and groups is None:
            scores.sub_(labels).mul_(2 / scores.shape[1])
            return
        with torch.enable_grad():
            leaf = scores.detach().requires_grad_()
            scores.copy_(torch.autograd.grad(self(leaf, labels, groups), leaf)[0])

    def _each(self, scores: Tensor, labels: Tensor) -> Tensor:
        if self.loss == "mse":
            return nn.functional.mse_loss(scores, labels, reduction="none")
        return nn.functional.softplus(-labels * scores)

    def _by_group(self, scores: Tensor, labels: Tensor, groups: Tensor) -> Tensor:
        """Runs × groups, with 0 for a group that the batch lacks."""
        member = groups[:, None] == torch.arange(measures.GROUP_COUNT, device=groups.device)[:, None]
        if isinstance(self.loss, str):
            return (self._each(scores, labels)[:, None] * member).sum(2) / member.sum(2).clamp(min=1)
        (masks,) = member  # a user's loss sees each group as a batch, and their sizes differ from run to run
        zero = scores.new_zeros(())
        return torch.stack([self.loss(scores[0, m], labels[0, m]).sum() if m.any() else zero for m in masks])[None]


def check(loss: Any) -> None:
    """Refuse a user's loss that does not give one differentiable number."""
    if isinstance(loss, str):
        return
    name = checks.label(loss)
    if getattr(loss, "__module__", "").startswith("torch.") and name.lower().startswith(("bce", "binary", "cross")):
        raise ValueError(f'The loss {name} is not for one score a row and labels of ±1. Use loss="cross_entropy".')
    rule = f"The loss {name} must take (scores, labels) and return one differentiable number"
    with checks.blaming(rule), devices.isolated():
        found = loss(torch.linspace(-0.5, 0.5, 4, requires_grad=True), torch.tensor([1.0, -1.0] * 2))
        if not isinstance(found, Tensor) or found.numel() != 1:
            raise ValueError(f"it returned {tuple(getattr(found, 'shape', ())) or type(found).__name__}")
        if not found.requires_grad:
            raise ValueError("what it returned has no gradient")
