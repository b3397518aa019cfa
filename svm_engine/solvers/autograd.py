"""The losses in PyTorch, and their gradient by its autograd."""

import numpy as np
import torch

from svm_engine.solvers.problem import Floats, Problem

_BATCH = 1 << 15  # bounds the graph's memory; and up to this size PyTorch starts no threads of its own


class TorchLoss:
    def __init__(self, problem: Problem) -> None:
        self._epsilon = float(problem.epsilon)
        self._curved = bool(problem.ridge.any())
        columns = problem.targets, problem.lower, problem.upper, problem.ridge
        self._batches = torch.split(torch.from_numpy(np.stack(columns)), _BATCH, dim=1)

    def pulls(self, decisions: Floats) -> tuple[float, Floats]:
        """The loss, and how fast it falls as each decision value rises."""
        total, pulls = 0.0, []
        for batch, values in zip(
            self._batches, torch.split(torch.from_numpy(decisions), _BATCH), strict=True
        ):
            with torch.enable_grad():
                loss = self._loss(values.requires_grad_(), *batch)
            pulls.append(torch.autograd.grad(loss, values)[0].numpy())
            total += loss.item()
        return total, -np.concatenate(pulls)

    def _loss(
        self,
        decisions: torch.Tensor,
        targets: torch.Tensor,
        lower: torch.Tensor,
        upper: torch.Tensor,
        ridge: torch.Tensor,
    ) -> torch.Tensor:
        residuals = targets - decisions
        excess = residuals - residuals.clamp(-self._epsilon, self._epsilon)
        if not self._curved:
            return (upper * excess.relu() - lower * (-excess).relu()).sum()
        pull = (excess.detach() / ridge).clamp(lower, upper)  # a maximiser: its own change has no effect
        return (pull * (excess - 0.5 * ridge * pull)).sum()
