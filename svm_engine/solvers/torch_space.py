"""Linear functions of rows that stay on a PyTorch device, dense whatever they were on the host."""

from dataclasses import dataclass
from functools import cached_property

import torch

from svm_engine.kernels.rows import as_dense
from svm_engine.solvers.problem import Floats
from svm_engine.solvers.spaces import LinearSpace


@dataclass(frozen=True)
class TorchSpace(LinearSpace):
    """The two passes over the rows that each step of a descent makes. The rest stays on the host."""

    device: str

    def values(self, parameters: Floats) -> Floats:
        return (self._matrix @ self._matrix.new_tensor(parameters)).cpu().numpy()

    def combine(self, weights: Floats) -> Floats:
        return (self._matrix.new_tensor(weights) @ self._matrix).cpu().numpy()

    @cached_property
    def _matrix(self) -> torch.Tensor:
        return torch.tensor(as_dense(self.rows.matrix), dtype=torch.float64, device=self.device)
