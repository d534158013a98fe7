"""What training minimises, for several runs at once."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from shortcut import checks, measures
from shortcut.learners import devices


class Objective:
    """The sum of the runs' losses. Scores, labels and groups are runs × examples, or for a lone run just examples.

    Given groups, it is GroupDRO's: a weighted sum of the groups' losses, whose weights climb towards the worst.
    """

    def __init__(self, loss: Any, group_step: Any = None) -> None:
        self.loss = copy.deepcopy(loss)  # it may keep state, such as a count of steps
        self.group_step = group_step
        self.is_squares = loss == "mse" and group_step is None
        self._log_weights: Any = 0.0

    def __call__(self, scores: Tensor, labels: Tensor, groups: Tensor | None = None) -> Tensor:
        if groups is not None:
            losses = self._by_group(scores, labels, groups)
            self._log_weights = (self._log_weights + self.group_step * losses.detach()).log_softmax(-1)
            return (losses * self._log_weights.exp()).sum()
        if not callable(self.loss):
            return self._by_example(scores, labels).sum() / scores.shape[-1]
        loss = self.loss if scores.ndim == 1 else torch.vmap(self.loss)
        return loss(scores, labels).sum()

    def gradient(self, scores: Tensor, labels: Tensor, groups: Tensor | None = None) -> Tensor:
        """Return the gradient with respect to the scores."""
        scores = scores.detach()
        if self.is_squares:
            return (scores - labels).mul_(2 / scores.shape[-1])
        return torch.autograd.grad(self(scores.requires_grad_(), labels, groups), scores)[0]

    def _by_example(self, scores: Tensor, labels: Tensor) -> Tensor:
        if self.loss == "mse":
            return nn.functional.mse_loss(scores, labels, reduction="none")
        return nn.functional.softplus(-labels * scores)

    def _by_group(self, scores: Tensor, labels: Tensor, groups: Tensor) -> Tensor:
        """Return a loss for each group in place of the examples, with 0 for a group that the batch lacks."""
        member = groups[..., None, :] == torch.arange(measures.GROUP_COUNT, device=groups.device)[:, None]
        if not callable(self.loss):
            losses = self._by_example(scores, labels)
            return (losses[..., None, :] * member).sum(-1) / member.sum(-1).clamp(min=1)
        # A user's loss sees each group as a batch. Their sizes differ from run to run, so the run is alone.
        losses = scores.new_zeros(len(member))
        for group, rows in enumerate(member):
            if rows.any():
                losses[group] = self(scores[rows], labels[rows])
        return losses


def check(loss: Any) -> None:
    """Refuse a user's loss that does not give one differentiable number."""
    name = checks.label(loss)
    if getattr(loss, "__module__", "").startswith("torch.") and name.lower().startswith(("bce", "binary", "cross")):
        raise ValueError(f'The loss {name} is not for one score a row and labels of ±1. Use loss="cross_entropy".')
    rule = f"The loss {name} must take (scores, labels) and return one differentiable number"
    with checks.blaming(rule), devices.isolated():
        value = copy.deepcopy(loss)(torch.linspace(-0.5, 0.5, 4, requires_grad=True), torch.tensor([1.0, -1.0] * 2))
        if not isinstance(value, Tensor) or value.numel() != 1 or not value.requires_grad:
            raise ValueError(f"it returned {value!r}")
