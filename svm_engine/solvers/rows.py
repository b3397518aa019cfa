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
from svm_engine.solvers.prefetch import prefetch
from svm_engine.solvers.problem import Floats, Indices
from svm_engine.threads import map_threads

type Matrix = Floats | csr_array[np.float64]
type Positions = NDArray[np.unsignedinteger] | None
type Storage = tuple[Floats, Positions, Positions, int]
"""Values, their columns, where each row starts, and the width. Dense rows need no positions."""

_PART = 1 << 20  # multiplications that are worth a thread
_MOST_PARTS = 8  # fixed, so that sums are taken in the same order on any number of threads
_BLOCK = 1024  # rows that go to BLAS at once
_GLANCE = 32  # rows that show where the data lies


class Rows:
    def __init__(self, matrix: Matrix, control: Control) -> None:
        self.matrix = np.ascontiguousarray(matrix, float) if isinstance(matrix, np.ndarray) else matrix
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

        def fill(start: int, stop: int) -> None:
            if isinstance(self.matrix, np.ndarray):
                np.dot(self.matrix[start:stop], slope, out=values[start:stop])
            else:
                _times(self.storage, start, stop, slope, values)

        self._in_parts(fill, self.count, self.entries)
        return values

    def combine(self, weights: Floats) -> Floats:
        """Σ weightᵢ·xᵢ."""

        def part(start: int, stop: int) -> Floats:
            if isinstance(self.matrix, np.ndarray):
                return np.asarray(np.dot(weights[start:stop], self.matrix[start:stop]))
            return np.asarray(_combine(self.storage, start, stop, weights))

        return _total(self._in_parts(part, self.count, self.entries))

    def combine_squares(self, weights: Floats) -> Floats:
        """Σ weightᵢ·xᵢ², column by column."""
        return np.asarray(_combine_squares(self.storage, weights))

    def moments(self, picks: Indices, weights: Floats) -> Floats:
        """Σ weightᵢ·zᵢzᵢᵀ over the picked rows, where z is x with a 1 at its end. No weight is negative."""

        def part(start: int, stop: int) -> Floats:
            total = np.zeros((self.width + 1, self.width + 1))
            for first in range(start, stop, _BLOCK):
                if first > start and self.control.out_of_time():
                    break
                block = picks[first : min(first + _BLOCK, stop)]
                if isinstance(self.matrix, np.ndarray):
                    scaled = _scaled_block(self.storage, block, weights)
                    total += np.dot(scaled.T, scaled)
                else:
                    _add_moments(self.storage, block, weights, total)
            return total

        work = len(picks) * (self.entries / self.count) ** 2 if len(picks) > 2 * _BLOCK else 0
        return _total(self._in_parts(part, len(picks), work))

    def _in_parts[R](self, function: Callable[[int, int], R], count: int, work: float) -> list[R]:
        parts = min(_MOST_PARTS, 2 * int(work / _PART / 2))
        if not parts:
            return [function(0, count)]
        spans = list(itertools.pairwise(count * part // parts for part in range(parts + 1)))
        return map_threads(lambda span: function(*span), spans, self.control.threads())


def _total(parts: list[Floats]) -> Floats:
    return sum(parts[1:], start=parts[0])


def _storage(matrix: Matrix) -> Storage:
    if isinstance(matrix, np.ndarray):
        return _frozen(matrix.reshape(-1)), None, None, matrix.shape[1]
    # Unsigned positions spare every look-up the test for a negative index.
    columns = _frozen(matrix.indices.astype(np.int32, copy=False).view(np.uint32))
    return (
        _frozen(matrix.data.astype(float, copy=False)),
        columns,
        matrix.indptr.astype(np.uint64),
        matrix.shape[1],
    )


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view, so that mapped files and ordinary arrays share their compiled code."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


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


@summing
def row_dot(storage: Storage, row: int, vector: Floats) -> float:
    start, stop = _span(storage, row)
    total = 0.0
    for entry in range(start, stop):
        total += storage[0][entry] * vector[_column(storage[1], start, entry)]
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
def _add_moments(storage: Storage, picks: Indices, weights: Floats, total: Floats) -> None:
    for row in picks:
        start, stop = _span(storage, row)
        for entry in range(start, stop):
            factor, column = weights[row] * storage[0][entry], _column(storage[1], start, entry)
            add_row(storage, row, factor, total[column])
            total[column, -1] += factor
            total[-1, column] += factor
        total[-1, -1] += weights[row]
