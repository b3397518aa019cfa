"""A kernel matrix that the user brings whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.kernels.gram import Floats, Indices, padded
from svm_engine.kernels.jit import compiled
from svm_engine.kernels.rows import read_only
from svm_engine.kernels.simd import item


class PrecomputedGram:
    """Its own operator, in both roles."""

    first_copies = None
    is_single = False
    work_per_entry = 20.0

    def __init__(self, matrix: NDArray[Any]) -> None:
        self._matrix = read_only(matrix.astype(np.float64, copy=False))
        self._rounding = float(np.abs(matrix.diagonal()).max() * np.finfo(float).eps)
        self.fast = self.exact = self

    def block(self, rows: Indices, threads: int = 1) -> NDArray[Any]:
        return padded(_gather(self._matrix, rows))

    def product(self, rows: Indices, centres: Indices, weights: Floats, out: Floats, threads: int) -> None:
        _add_product(self._matrix, rows, centres, weights, out)

    def noise(self, centres: Indices, weights: Floats) -> float:
        return self._rounding * float(np.linalg.norm(weights))


@compiled
def _gather(matrix: Floats, rows: Indices) -> Floats:
    square = np.empty((len(rows), len(rows)))
    for j, centre in enumerate(rows):
        for i in range(len(rows)):
            square[j, i] = item(matrix, centre * len(matrix) + rows[i])
    return square


@compiled
def _add_product(matrix: Floats, rows: Indices, centres: Indices, weights: Floats, out: Floats) -> None:
    for j, centre in enumerate(centres):
        for i in range(len(rows)):
            out[i] += weights[j] * item(matrix, centre * len(matrix) + rows[i])
