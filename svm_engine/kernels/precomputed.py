"""A kernel matrix that the user brings whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.kernels.gram import Floats, Indices
from svm_engine.kernels.jit import compiled
from svm_engine.kernels.rows import read_only
from svm_engine.kernels.sweeps import empty_block
from svm_engine.threads import map_threads

_VALUES_PER_THREAD = 200_000  # reads that repay waking one


class PrecomputedGram:
    """Its own operator, in both roles. It works in float64, whatever the precision of the matrix."""

    first_copies = np.empty(0, np.intp)
    is_single = is_radial = False
    work_per_entry = 20.0

    def __init__(self, matrix: NDArray[Any]) -> None:
        self._matrix = read_only(matrix)
        self._rounding = float(np.abs(matrix.diagonal()).max() * np.finfo(float).eps)
        self.fast = self.exact = self

    def block(self, rows: Indices, threads: int = 1) -> NDArray[Any]:
        block = empty_block(len(rows), len(rows), np.empty(0))
        parts = _parts(len(rows), len(rows), threads)
        map_threads(lambda part: _gather(self._matrix, rows, rows[part], block[part]), parts, threads)
        return block

    def product(self, rows: Indices, centres: Indices, weights: Floats, out: Floats, threads: int) -> None:
        parts = _parts(len(rows), len(centres), threads)
        map_threads(
            lambda part: _add_product(self._matrix, rows[part], centres, weights, out[part]), parts, threads
        )

    def noise(self, centres: Indices, weights: Floats) -> float:
        return self._rounding * float(np.linalg.norm(weights))


def _parts(count: int, values_each: int, threads: int) -> list[slice]:
    step = 1 + count // min(threads, 1 + count * values_each // _VALUES_PER_THREAD)
    return [slice(at, at + step) for at in range(0, count, step)]


@compiled
def _gather(matrix: NDArray[Any], rows: Indices, centres: Indices, block: Floats) -> None:
    for j, centre in enumerate(centres):
        line = matrix[centre]
        for i in range(len(rows)):
            block[j, i] = line[np.uintp(rows[i])]
        for i in range(len(rows), block.shape[1]):
            block[j, i] = 0.0


@compiled
def _add_product(matrix: NDArray[Any], rows: Indices, centres: Indices, weights: Floats, out: Floats) -> None:
    for j, centre in enumerate(centres):
        line, weight = matrix[centre], weights[j]
        for i in range(len(rows)):
            out[i] += weight * line[np.uintp(rows[i])]
