"""The losses in PyTorch, and their gradient by its autograd."""

import numpy as np
import torch

from svm_engine.solvers.problem import Floats, Losses

_BATCH = 1 << 15  # bounds the graph's memory; and up to this size PyTorch starts no threads of its own


class TorchLoss:
    def __init__(self, losses: Losses) -> None:
        self._epsilon = float(losses.epsilon)
        self._curved = bool(losses.ridge.any())
        self._targets, columns = losses.targets, (losses.lower, losses.upper, losses.ridge)
        self._spans = [slice(at, at + _BATCH) for at in range(0, len(losses.targets), _BATCH)]
        self._batches = [[torch.tensor(column[span]) for column in columns] for span in self._spans]

    @torch.enable_grad()
    def pulls(self, decisions: Floats) -> tuple[float, Floats]:
        """The loss, and how fast it falls as each decision value rises."""
        total, pulls = 0.0, np.empty_like(decisions)
        for span, batch in zip(self._spans, self._batches, strict=True):
            residuals = torch.from_numpy(self._targets[span] - decisions[span]).requires_grad_()
            loss = self._loss(residuals, *batch)
            pulls[span] = torch.autograd.grad(loss, residuals)[0].numpy()
            total += loss.item()
        return total, pulls

    def _loss(
        self, residuals: torch.Tensor, lower: torch.Tensor, upper: torch.Tensor, ridge: torch.Tensor
    ) -> torch.Tensor:
        excess = torch.nn.functional.softshrink(residuals, self._epsilon)
        if not self._curved:
            return (upper * excess.relu() - lower * (-excess).relu()).sum()
        pull = (excess.detach() / ridge).clamp(lower, upper)  # a maximiser: its own change has no effect
        return pull.dot(excess) - 0.5 * pull.dot(ridge * pull)
