"""A kernel matrix that the user brings whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.kernels.gram import Floats, Indices, padded


class PrecomputedGram:
    """Its own operator, in both roles."""

    first_copies = None
    is_single = False
    work_per_entry = 20.0

    def __init__(self, matrix: NDArray[Any]) -> None:
        self._matrix = matrix
        self._rounding = float(np.abs(matrix.diagonal()).max() * np.finfo(float).eps)
        self.fast = self.exact = self

    def block(self, rows: Indices, threads: int = 1) -> NDArray[Any]:
        return padded(self._matrix[np.ix_(rows, rows)].astype(np.float64, copy=False))

    def product(self, rows: Indices, centres: Indices, weights: Floats, out: Floats, threads: int) -> None:
        for at in range(0, len(centres), 64):
            out += (weights[at : at + 64] @ self._matrix[centres[at : at + 64]])[rows]

    def noise(self, centres: Indices, weights: Floats) -> float:
        return self._rounding * float(np.linalg.norm(weights))
