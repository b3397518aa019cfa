"""A matrix as compiled code reads it, dense or sparse, and passes over it on one thread."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from svm_engine.kernels.jit import compiled, leaf, summing, with_methods
from svm_engine.kernels.rows import read_only
from svm_engine.solvers.blas import LOWER, PLAIN, TRANSPOSED, dgemv, dsyrk
from svm_engine.solvers.prefetch import prefetch
from svm_engine.solvers.problem import Floats, Indices

type Matrix = Floats | csr_array[np.float64]
type Positions = NDArray[np.unsignedinteger] | None

_ONE = np.uint64(1)  # with a plain 1, numba would make a position signed
_BLOCK = 256  # rows that go to BLAS at once


@with_methods
class Storage(NamedTuple):
    """Its methods are those of `Rows`. Dense rows need no positions."""

    values: Floats
    columns: Positions
    starts: Positions
    height: int
    width: int

    def times(self, slope: Floats) -> Floats:
        values = np.empty(self.height)
        fill_times(self, slope, values, 0, self.height)
        return values

    def combine(self, weights: Floats) -> Floats:
        return combine(self, weights, 0, self.height)

    def add_moments(self, picks: Indices, weights: Floats, sign: float, total: Floats) -> None:
        add_moments(self, picks, weights, sign, total)


def storage_of(matrix: Matrix) -> Storage:
    if isinstance(matrix, np.ndarray):
        return Storage(read_only(matrix.reshape(-1)), None, None, *matrix.shape)
    # Unsigned positions spare every look-up the test for a negative index.
    columns = read_only(matrix.indices.astype(np.int32, copy=False).view(np.uint32))
    values, starts = read_only(matrix.data.astype(float, copy=False)), matrix.indptr.astype(np.uint64)
    return Storage(values, columns, starts, *map(int, matrix.shape))


@compiled
def fill_times(storage: Storage, slope: Floats, values: Floats, start: int, stop: int) -> None:
    if storage.columns is None:
        width, rows = storage.width, storage.values[start * storage.width :]
        dgemv(TRANSPOSED, width, stop - start, 1.0, rows, width, slope, 1, 0.0, values[start:], 1)
        return
    for row in range(start, stop):
        values[row] = row_dot(storage, row, slope)


@compiled
def combine(storage: Storage, weights: Floats, start: int, stop: int) -> Floats:
    total = np.zeros(storage.width)
    if storage.columns is None and not _is_mostly_zero(weights[start:stop]):
        width, rows = storage.width, storage.values[start * storage.width :]
        dgemv(PLAIN, width, stop - start, 1.0, rows, width, weights[start:], 1, 0.0, total, 1)
        return total
    for row in range(start, stop):
        if weights[row]:
            add_row(storage, row, weights[row], total)
    return total


@compiled
def combine_squares(storage: Storage, weights: Floats) -> Floats:
    total = np.zeros(storage.width)
    for row in range(len(weights)):
        if weights[row]:
            add_squares(storage, row, weights[row], total)
    return total


@compiled
def add_moments(storage: Storage, picks: Indices, weights: Floats, sign: float, total: Floats) -> None:
    if storage.columns is not None:
        for row in picks:
            _add_outer_product(storage, row, sign * weights[row], total)
        return
    side = storage.width + 1
    block = np.empty((min(len(picks), _BLOCK), side))
    for first in range(0, len(picks), _BLOCK):
        some = picks[first : first + _BLOCK]
        _scale_into(block, storage, some, weights)
        dsyrk(LOWER, PLAIN, side, len(some), sign, block, side, 1.0, total, side)


@leaf
def _is_mostly_zero(weights: Floats) -> bool:
    """Whether skipping the zeros' rows saves more than BLAS does."""
    filled = 0
    for i in range(len(weights)):
        filled += weights[i] != 0
    return 4 * filled < len(weights)


@leaf
def _scale_into(block: Floats, storage: Storage, picks: Indices, weights: Floats) -> None:
    for position, row in enumerate(picks):
        root = np.sqrt(weights[row])
        start, stop = _span(storage, row)
        for entry in range(start, stop):
            block[position, entry - start] = root * storage.values[entry]
        block[position, storage.width] = root


@leaf
def _add_outer_product(storage: Storage, row: int, weight: float, total: Floats) -> None:
    start, stop = _span(storage, row)
    for entry in range(start, stop):
        factor, line = weight * storage.values[entry], total[_column(storage.columns, start, entry)]
        for later in range(entry, stop):
            line[_column(storage.columns, start, later)] += factor * storage.values[later]
        line[-1] += factor
    total[-1, -1] += weight


@leaf
def _start(starts: Positions, width: int, row: int) -> Any:
    return np.uint64(row * width) if starts is None else starts[row]


@leaf
def _column(columns: Positions, start: Any, entry: Any) -> Any:
    return entry - start if columns is None else columns[entry]


@leaf
def _span(storage: Storage, row: int) -> tuple[Any, Any]:
    return _start(storage.starts, storage.width, row), _start(storage.starts, storage.width, row + 1)


@leaf
def _prefetch_entry(values: Floats, columns: Positions, entry: Any) -> None:
    prefetch(values, entry)
    if columns is not None:
        prefetch(columns, entry)


@leaf
def prefetch_row(storage: Storage, row: int) -> None:
    """Rows taken in a random order would otherwise each wait for memory."""
    start, stop = _span(storage, row)
    for entry in range(start, min(stop, start + np.uint64(512)), np.uint64(8)):
        _prefetch_entry(storage.values, storage.columns, entry)


@leaf
def row_dot(storage: Storage, row: int, vector: Floats) -> float:
    start, stop = _span(storage, row)
    return _dot(storage.values, storage.columns, start, stop, vector)


@leaf
def _dot(values: Floats, columns: Positions, start: Any, stop: Any, vector: Floats) -> float:
    if columns is None:
        return _dense_dot(values, start, stop, vector)
    # Two plain sums, as vector gathers are slower than that.
    even = odd = 0.0
    for entry in range(start + _ONE, stop, _ONE + _ONE):
        even += values[entry - _ONE] * vector[columns[entry - _ONE]]
        odd += values[entry] * vector[columns[entry]]
    if (stop - start) & _ONE:
        even += values[stop - _ONE] * vector[columns[stop - _ONE]]
    return even + odd


@summing
def _dense_dot(values: Floats, start: Any, stop: Any, vector: Floats) -> float:
    total = 0.0
    for entry in range(start, stop):
        total += values[entry] * vector[entry - start]
    return total


@summing
def row_square(storage: Storage, row: int) -> float:
    start, stop = _span(storage, row)
    total = 0.0
    for entry in range(start, stop):
        total += storage.values[entry] ** 2
    return total


@leaf
def add_row(storage: Storage, row: int, factor: float, vector: Floats) -> None:
    start, stop = _span(storage, row)
    for entry in range(start, stop):
        vector[_column(storage.columns, start, entry)] += factor * storage.values[entry]


@leaf
def add_squares(storage: Storage, row: int, factor: float, vector: Floats) -> None:
    start, stop = _span(storage, row)
    for entry in range(start, stop):
        vector[_column(storage.columns, start, entry)] += factor * storage.values[entry] ** 2
