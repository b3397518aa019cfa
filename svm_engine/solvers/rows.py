"""The rows of a linear problem, and passes over them on several threads."""

import itertools
from collections.abc import Callable
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from svm_engine.control import Control
from svm_engine.kernels.jit import compiled
from svm_engine.solvers import storage
from svm_engine.solvers.problem import Floats, Indices
from svm_engine.solvers.storage import Matrix, Storage, add_row, add_squares, row_square
from svm_engine.threads import map_threads

_PART = 1 << 20  # multiplications that are worth a thread
_MOST_PARTS = 8  # fixed, so that sums are taken in the same order on any number of threads
_SPARSE_COST = 4  # of an entry, beside a dense one
_BURST = 1024  # rows whose moments are added between two looks at the clock
_GLANCE = 32  # rows that show where the data lies


class Rows:
    def __init__(self, matrix: Matrix, control: Control) -> None:
        self.matrix = _in_order(matrix)
        self.control = control
        self.count, self.width = map(int, matrix.shape)
        self.storage = storage.storage_of(self.matrix)
        self.entries = len(self.storage.values)
        self._work = self.entries * (1 if isinstance(matrix, np.ndarray) else _SPARSE_COST)
        self.repays_threads = self._work >= 2 * _PART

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
        centre = _centre(self.storage)
        if centre @ centre < min(1.0, 0.1 * self.typical_square):  # not worth a copy
            return self, np.zeros(self.width)
        if isinstance(self.matrix, np.ndarray):
            return type(self)(self.matrix - centre, self.control), centre
        shift = csr_array(np.ones((self.count, 1))) @ csr_array(centre[None])
        return type(self)(self.matrix - shift, self.control), centre

    @cached_property
    def typical_square(self) -> float:
        """About the mean of ‖x‖²."""
        return float(_typical_square(self.storage)) or 1.0

    def times(self, slope: Floats) -> Floats:
        """Xw."""
        values = np.empty(self.count)
        self._in_parts(partial(storage.fill_times, self.storage, slope, values), self.count, self._work)
        return values

    def combine(self, weights: Floats) -> Floats:
        """Σ weightᵢ·xᵢ."""
        total, *others = self._in_parts(
            partial(storage.combine, self.storage, weights), self.count, self.entries
        )
        return sum(others, start=total)

    def combine_squares(self, weights: Floats) -> Floats:
        """Σ weightᵢ·xᵢ², column by column."""
        return storage.combine_squares(self.storage, weights)

    def add_moments(self, picks: Indices, weights: Floats, sign: float, total: Floats) -> None:
        """total += sign · Σ weightᵢ·zᵢzᵢᵀ over the picked rows, where z is x with a 1 at its end.

        No weight is negative. Only the upper triangle of `total` is of use.
        """

        def part(start: int, stop: int) -> Floats:
            own = np.zeros_like(total) if start else total
            for first in range(start, stop, _BURST):
                if first > start and self.control.out_of_time():
                    break
                storage.add_moments(
                    self.storage, picks[first : min(first + _BURST, stop)], weights, sign, own
                )
            return own

        work = len(picks) * (self.entries / self.count) ** 2 if len(picks) > 2 * _BURST else 0
        for other in self._in_parts(part, len(picks), work)[1:]:
            total += other

    def _in_parts[R](self, function: Callable[[int, int], R], count: int, work: float) -> list[R]:
        """function(start, stop) of each part of range(count)."""
        if work < 2 * _PART:
            return [function(0, count)]
        parts = min(_MOST_PARTS, 2 * int(work / _PART / 2))
        spans = list(itertools.pairwise(count * part // parts for part in range(parts + 1)))
        return map_threads(lambda span: function(*span), spans, self.control.threads())


def _in_order(matrix: Matrix) -> Matrix:
    """Row after row, and each row's columns rising."""
    if isinstance(matrix, np.ndarray):
        return np.ascontiguousarray(matrix, float)
    return matrix if matrix.has_sorted_indices else matrix.sorted_indices()


@compiled
def _is_every_row(picks: Indices) -> bool:
    misplaced = 0
    for position in range(len(picks)):
        misplaced += picks[position] != position
    return misplaced == 0


@compiled
def _typical_square(rows: Storage) -> float:
    glance = min(rows.height, _GLANCE)
    total = 0.0
    for look in range(glance):
        total += row_square(rows, look * rows.height // glance)
    return total / glance


@compiled
def _centre(rows: Storage) -> Floats:
    """The first row's value, in each column whose mean is over ten of its standard deviations."""
    glance = min(rows.height, _GLANCE)
    centre, means, squares = np.zeros(rows.width), np.zeros(rows.width), np.zeros(rows.width)
    add_row(rows, 0, 1.0, centre)
    for look in range(glance):
        add_row(rows, look * rows.height // glance, 1 / glance, means)
        add_squares(rows, look * rows.height // glance, 1 / glance, squares)
    for column in range(len(centre)):
        centre[column] *= means[column] ** 2 > 0.99 * squares[column]
    return centre
