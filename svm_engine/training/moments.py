"""Each column's weighted statistics, in one pass over dense or sparse rows."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Matrix
from svm_engine.kernels.jit import compiled, leaf
from svm_engine.kernels.rows import read_only
from svm_engine.threads import map_threads

type Floats = NDArray[np.float64]

_SUM, _SQUARES, _FILLED, _LOWEST, _HIGHEST = range(5)


class Moments(NamedTuple):
    mean: Floats
    variance: Floats
    filled: Floats
    """The share of the weight whose values are not zero."""
    lowest: Floats
    highest: Floats

    @property
    def is_mostly_zero(self) -> NDArray[np.bool]:
        return self.filled <= 0.5 + 1e-9  # an exact half, however its sum was rounded


def moments_of(matrix: Matrix, weights: Floats, threads: int) -> Moments:
    """Sums are taken about the first row, so that a far origin costs no digits."""
    count, width = matrix.shape
    shares = weights / weights.sum()
    if isinstance(matrix, np.ndarray):
        pivot, step = matrix[0].astype(np.float64), max(64, 2**19 // width)
        rows = read_only(matrix)

        def piece(at: int) -> Floats:
            return _dense_sums(rows[at : at + step], shares[at:], pivot)

        sums = functools.reduce(_merged, map_threads(piece, range(0, count, step), threads))
    else:
        pivot = matrix[:1].toarray()[0]
        columns, starts = matrix.indices.astype(np.int32, copy=False), matrix.indptr.astype(np.intp)
        sums = _sparse_sums(read_only(matrix.data), read_only(columns), starts, shares, pivot)
    with np.errstate(over="ignore", invalid="ignore"):
        variance = np.maximum(sums[_SQUARES] - sums[_SUM] ** 2, 0.0)
    return Moments(pivot + sums[_SUM], variance, sums[_FILLED], sums[_LOWEST], sums[_HIGHEST])


@np.errstate(over="ignore", invalid="ignore")
def _merged(sums: Floats, more: Floats) -> Floats:
    sums[:_LOWEST] += more[:_LOWEST]
    sums[_LOWEST] = np.minimum(sums[_LOWEST], more[_LOWEST])
    sums[_HIGHEST] = np.maximum(sums[_HIGHEST], more[_HIGHEST])
    return sums


@compiled
def _dense_sums(rows: NDArray[Any], shares: Floats, pivot: Floats) -> Floats:
    sums = _no_sums(pivot)
    for i in range(len(rows)):
        for k in range(len(pivot)):
            _add(sums, k, rows[i, k], pivot[k], shares[i])
    return sums


@compiled
def _sparse_sums(
    data: Floats, columns: NDArray[Any], starts: NDArray[Any], shares: Floats, pivot: Floats
) -> Floats:
    sums, counts = _no_sums(pivot), np.zeros(len(pivot), np.intp)
    for i in range(len(shares)):
        for at in range(starts[i], starts[i + 1]):
            _add(sums, columns[at], data[at], pivot[columns[at]], shares[i])
            counts[columns[at]] += 1
    for k in range(len(pivot)):
        if counts[k] < len(shares):
            _add(sums, k, 0.0, pivot[k], 1 - sums[_FILLED, k])
    return sums


@compiled
def _no_sums(pivot: Floats) -> Floats:
    sums = np.zeros((5, len(pivot)))
    for k in range(len(pivot)):
        sums[_LOWEST, k] = sums[_HIGHEST, k] = pivot[k]
    return sums


@leaf
def _add(sums: Floats, k: int, value: float, pivot: float, share: float) -> None:
    sums[_SUM, k] += share * (value - pivot)
    sums[_SQUARES, k] += share * (value - pivot) ** 2
    sums[_FILLED, k] += share if value else 0.0
    sums[_LOWEST, k] = value if value < sums[_LOWEST, k] else sums[_LOWEST, k]
    sums[_HIGHEST, k] = value if value > sums[_HIGHEST, k] else sums[_HIGHEST, k]
