"""The rows of a linear problem. Only this file knows whether they are stored dense or sparse."""

import itertools
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from svm_engine.control import Control
from svm_engine.kernels.jit import compiled, leaf, summing
from svm_engine.kernels.rows import read_only
from svm_engine.solvers.prefetch import prefetch
from svm_engine.solvers.problem import Floats, Indices
from svm_engine.threads import map_threads

type Matrix = Floats | csr_array[np.float64]
type Positions = NDArray[np.unsignedinteger] | None
type Storage = tuple[Floats, Positions, Positions, int]
"""Values, their columns, where each row starts, and the width. Dense rows need no positions."""

_PART = 1 << 20  # multiplications that are worth a thread
_MOST_PARTS = 8  # fixed, so that sums are taken in the same order on any number of threads
_SPARSE_COST = 4  # of an entry, beside a dense one
_WORTH_BLAS = 20_000  # multiplications
_ONE = np.uint64(1)  # with a plain 1, numba would make a position signed
_BLOCK = 1024  # rows that go to BLAS at once
_GLANCE = 32  # rows that show where the data lies


class Rows:
    def __init__(self, matrix: Matrix, control: Control) -> None:
        self.matrix = _in_order(matrix)
        self.control = control
        self.count, self.width = map(int, matrix.shape)
        self.storage = _storage(self.matrix)
        self.entries = len(self.storage[0])

    def take(self, picks: Indices) -> Self:
        if len(picks) == self.count and _is_every_row(picks):
            return self
        matrix = self.matrix
        return type(self)(
            matrix.take(picks, 0) if isinstance(matrix, np.ndarray) else matrix[picks], self.control
        )

    def centred(self) -> tuple[Self, Floats]:
        """The rows less a centre, and that centre.

        Only columns that lie far from zero are moved. Those are full already, so sparse rows stay sparse.
        """
        centre = _centre(self.storage, self.count)
        if centre @ centre < min(1.0, 0.1 * self.typical_square):  # not worth a copy
            return self, np.zeros(self.width)
        if isinstance(self.matrix, np.ndarray):
            return type(self)(self.matrix - centre, self.control), centre
        shift = csr_array(np.ones((self.count, 1))) @ csr_array(centre[None])
        return type(self)(self.matrix - shift, self.control), centre

    @cached_property
    def typical_square(self) -> float:
        """About the mean of ‖x‖²."""
        return float(_typical_square(self.storage, self.count)) or 1.0

    def times(self, slope: Floats) -> Floats:
        """Xw."""
        values = np.empty(self.count)
        work = self.entries * (1 if isinstance(self.matrix, np.ndarray) else _SPARSE_COST)
        self._in_parts(self._fill_times, self.count, work, slope, values)
        return values

    def combine(self, weights: Floats) -> Floats:
        """Σ weightᵢ·xᵢ."""
        total, *others = self._in_parts(self._combine_part, self.count, self.entries, weights)
        return sum(others, start=total)

    def combine_squares(self, weights: Floats) -> Floats:
        """Σ weightᵢ·xᵢ², column by column."""
        return np.asarray(_combine_squares(self.storage, weights))

    def add_moments(self, picks: Indices, weights: Floats, sign: float, total: Floats) -> None:
        """total += sign · Σ weightᵢ·zᵢzᵢᵀ over the picked rows, where z is x with a 1 at its end.

        No weight is negative. Only the upper triangle of `total` is of use.
        """
        work = len(picks) * (self.entries / self.count) ** 2
        if work < _WORTH_BLAS:
            _add_moments(self.storage, picks, weights, sign, total)
            return
        shared = work if len(picks) > 2 * _BLOCK else 0
        for other in self._in_parts(self._moments_part, len(picks), shared, picks, weights, sign, total)[1:]:
            total += other

    def _fill_times(self, start: int, stop: int, slope: Floats, values: Floats) -> None:
        if isinstance(self.matrix, np.ndarray):
            self.matrix[start:stop].dot(slope, out=values[start:stop])
        else:
            _times(self.storage, start, stop, slope, values)

    def _combine_part(self, start: int, stop: int, weights: Floats) -> Floats:
        if isinstance(self.matrix, np.ndarray) and not _is_mostly_zero(weights, start, stop):
            return np.asarray(weights[start:stop].dot(self.matrix[start:stop]))
        return _combine(self.storage, start, stop, weights)

    def _moments_part(
        self, start: int, stop: int, picks: Indices, weights: Floats, sign: float, total: Floats
    ) -> Floats:
        total = np.zeros_like(total) if start else total
        for first in range(start, stop, _BLOCK):
            if first > start and self.control.out_of_time():
                break
            block = picks[first : min(first + _BLOCK, stop)]
            if isinstance(self.matrix, np.ndarray):
                scaled = _scaled_block(self.storage, block, weights)
                (np.add if sign > 0 else np.subtract)(total, scaled.T.dot(scaled), out=total)
            else:
                _add_moments(self.storage, block, weights, sign, total)
        return total

    def _in_parts[R](self, function: Callable[..., R], count: int, work: float, *arguments: Any) -> list[R]:
        """function(start, stop, *arguments) of each part of range(count)."""
        if work < 2 * _PART:
            return [function(0, count, *arguments)]
        parts = min(_MOST_PARTS, 2 * int(work / _PART / 2))
        spans = list(itertools.pairwise(count * part // parts for part in range(parts + 1)))
        return map_threads(lambda span: function(*span, *arguments), spans, self.control.threads())


def _in_order(matrix: Matrix) -> Matrix:
    """Row after row, and each row's columns rising."""
    if isinstance(matrix, np.ndarray):
        return np.ascontiguousarray(matrix, float)
    return matrix if matrix.has_sorted_indices else matrix.sorted_indices()


def _storage(matrix: Matrix) -> Storage:
    if isinstance(matrix, np.ndarray):
        return read_only(matrix.reshape(-1)), None, None, matrix.shape[1]
    # Unsigned positions spare every look-up the test for a negative index.
    columns = read_only(matrix.indices.astype(np.int32, copy=False).view(np.uint32))
    return (
        read_only(matrix.data.astype(float, copy=False)),
        columns,
        matrix.indptr.astype(np.uint64),
        matrix.shape[1],
    )


@leaf
def _start(starts: Positions, width: int, row: int) -> Any:
    return np.uint64(row * width) if starts is None else starts[row]


@leaf
def _column(columns: Positions, start: Any, entry: Any) -> Any:
    return entry - start if columns is None else columns[entry]


@leaf
def _span(storage: Storage, row: int) -> tuple[Any, Any]:
    return _start(storage[2], storage[3], row), _start(storage[2], storage[3], row + 1)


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
        _prefetch_entry(storage[0], storage[1], entry)


@leaf
def row_dot(storage: Storage, row: int, vector: Floats) -> float:
    start, stop = _span(storage, row)
    return _dot(storage[0], storage[1], start, stop, vector)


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
        total += storage[0][entry] ** 2
    return total


@leaf
def add_row(storage: Storage, row: int, factor: float, vector: Floats) -> None:
    start, stop = _span(storage, row)
    for entry in range(start, stop):
        vector[_column(storage[1], start, entry)] += factor * storage[0][entry]


@leaf
def _add_squares(storage: Storage, row: int, factor: float, vector: Floats) -> None:
    start, stop = _span(storage, row)
    for entry in range(start, stop):
        vector[_column(storage[1], start, entry)] += factor * storage[0][entry] ** 2


@compiled
def _is_every_row(picks: Indices) -> bool:
    misplaced = 0
    for position in range(len(picks)):
        misplaced += picks[position] != position
    return misplaced == 0


@compiled
def _is_mostly_zero(weights: Floats, start: int, stop: int) -> bool:
    """Whether skipping the zeros' rows saves more than BLAS does."""
    filled = 0
    for weight in weights[start:stop]:
        filled += weight != 0
    return 4 * filled < stop - start


@compiled
def _typical_square(storage: Storage, count: int) -> float:
    glance = min(count, _GLANCE)
    total = 0.0
    for look in range(glance):
        total += row_square(storage, look * count // glance)
    return total / glance


@compiled
def _centre(storage: Storage, count: int) -> Floats:
    """The first row's value, in each column whose mean is over ten of its standard deviations."""
    glance = min(count, _GLANCE)
    centre, means, squares = np.zeros(storage[3]), np.zeros(storage[3]), np.zeros(storage[3])
    add_row(storage, 0, 1.0, centre)
    for look in range(glance):
        add_row(storage, look * count // glance, 1 / glance, means)
        _add_squares(storage, look * count // glance, 1 / glance, squares)
    for column in range(len(centre)):
        centre[column] *= means[column] ** 2 > 0.99 * squares[column]
    return centre


@compiled
def _times(storage: Storage, start: int, stop: int, slope: Floats, values: Floats) -> None:
    for row in range(start, stop):
        values[row] = row_dot(storage, row, slope)


@compiled
def _combine(storage: Storage, start: int, stop: int, weights: Floats) -> Floats:
    total = np.zeros(storage[3])
    for row in range(start, stop):
        if weights[row]:
            add_row(storage, row, weights[row], total)
    return total


@compiled
def _combine_squares(storage: Storage, weights: Floats) -> Floats:
    total = np.zeros(storage[3])
    for row in range(len(weights)):
        if weights[row]:
            _add_squares(storage, row, weights[row], total)
    return total


@compiled
def _scaled_block(storage: Storage, picks: Indices, weights: Floats) -> Floats:
    block = np.empty((len(picks), storage[3] + 1))
    for position, row in enumerate(picks):
        root = np.sqrt(weights[row])
        start, stop = _span(storage, row)
        for entry in range(start, stop):
            block[position, entry - start] = root * storage[0][entry]
        block[position, storage[3]] = root
    return block


@compiled
def _add_moments(storage: Storage, picks: Indices, weights: Floats, sign: float, total: Floats) -> None:
    values, columns = storage[:2]
    for row in picks:
        start, stop = _span(storage, row)
        for entry in range(start, stop):
            factor, line = sign * weights[row] * values[entry], total[_column(columns, start, entry)]
            for later in range(entry, stop):
                line[_column(columns, start, later)] += factor * values[later]
            line[-1] += factor
        total[-1, -1] += sign * weights[row]
