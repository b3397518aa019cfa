"""The fitted functions: one for two classes or a regression, several for more classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine.data import Matrix, all_finite
from svm_engine.kernels.function import Kernel, overflow_error
from svm_engine.model.portable import Portable
lazy from svm_engine.kernels.expansion import Expansion
lazy from svm_engine.kernels.torch_backend import TorchExpansion

type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Machines(Portable):
    """Machine m is  intercepts[m] + Σⱼ dual_coef[m, j] · K(support vector j, x),  or  + slopes[m]·x."""

    kernel: Kernel
    intercepts: Floats
    support: NDArray[np.int64]
    """Each support vector's row of the training data."""
    dual_coef: sparse.csr_array[np.float64]
    tolerance: float
    """How much rounding a value may take."""
    vectors: Matrix | None = None
    slopes: Floats | None = None
    device: str | None = None
    """The PyTorch device that computes kernel values, in place of the SIMD code. It is never stored."""

    def __call__(self, matrix: Matrix) -> Floats:
        """Machines by rows."""
        values: Floats = self._evaluate(matrix) + self.intercepts[:, None]
        if not all_finite(values):
            raise overflow_error(self.kernel)
        return values

    @property
    def work_per_row(self) -> float:
        """In multiply-adds, roughly."""
        if self.slopes is not None:
            return self.slopes.size
        return (0 if self.vectors is None else self.vectors.size) + 8 * len(self.support) + self.dual_coef.nnz

    @cached_property
    def expansion(self) -> Expansion | None:
        """None unless the SIMD code computes kernel values."""
        if self.slopes is not None or self.vectors is None or self.device:
            return None
        return Expansion(self.kernel, self.vectors, self.dual_coef, self.tolerance)

    @cached_property
    def _evaluate(self) -> Callable[[Any], Any]:
        if self.expansion:
            return self.expansion
        if self.slopes is not None:
            columns = np.ascontiguousarray(self.slopes.T)
            return lambda matrix: (matrix @ columns).T
        if self.vectors is None:  # a precomputed kernel: each row holds its values against the training rows
            return lambda matrix: self.dual_coef @ matrix[:, self.support].T
        return TorchExpansion(self.kernel, self.vectors, self.dual_coef, self.tolerance, str(self.device))
