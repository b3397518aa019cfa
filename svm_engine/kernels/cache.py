"""Keeps the lines of the kernel matrix that a solver has used, where reading one beats computing it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.kernels import sweeps
from svm_engine.kernels.gram import Floats, Indices, Operator, TiledOperator
from svm_engine.kernels.jit import compiled
from svm_engine.kernels.simd import item
from svm_engine.kernels.tile import aligned

_WORTH_KEEPING = 64  # multiply-adds for each value; fewer take less time than a read from memory
_BYTES = 256 << 20


def remembering(operator: Operator, rows: Indices) -> Operator:
    """The operator for one problem on these rows."""
    if isinstance(operator, TiledOperator) and operator.work_per_entry >= _WORTH_KEEPING:
        return CachedOperator(operator, rows)
    return operator


class CachedOperator:
    """Lines are kept until the room is used up, and computed each time after that."""

    work_per_entry = float(_WORTH_KEEPING)

    def __init__(self, operator: TiledOperator, rows: Indices) -> None:
        self._operator, self._rows = operator, rows
        self.is_single, self.is_radial, self.noise = operator.is_single, operator.is_radial, operator.noise
        values = operator.points.values
        stride = sweeps.empty_block(0, len(rows), values).shape[1]
        room = min(len(rows), _BYTES // (stride * values.itemsize))
        # The system hands over each page when it is first written. NumPy, unlike numba, asks for huge ones.
        self._lines = aligned(room * stride, values).reshape(room, stride)
        self._used = 0
        self._line_of = np.full(len(operator.points.offsets), -1)
        self._place_of = np.empty_like(self._line_of)
        self._place_of[rows] = np.arange(len(rows))

    def block(self, rows: Indices, threads: int = 1) -> NDArray[Any]:
        if 4 * len(rows) > len(self._rows):  # whole lines cost little more
            self._keep(rows, threads)
        lines = self._line_of[rows]
        missing = rows[lines < 0]
        corner = sweeps.empty_block(len(missing), len(missing), self._operator.points.values)
        self._operator.fill(missing, missing, corner, threads)
        return _assemble(self._lines, lines, self._place_of[rows], corner)

    def product(self, rows: Indices, centres: Indices, weights: Floats, out: Floats, threads: int) -> None:
        if 2 * len(rows) > len(self._rows):  # otherwise wait: a pass over all rows is shared by many lines
            self._keep(centres, threads)
        lines = self._line_of[centres]
        kept = lines >= 0
        out += sweeps.combine_lines(self._lines, lines[kept], weights[kept])[self._place_of[rows]]
        if not kept.all():
            self._operator.product(rows, centres[~kept], weights[~kept], out, threads)

    def _keep(self, centres: Indices, threads: int) -> None:
        new = centres[self._line_of[centres] < 0]
        if len(new) and 2 * (self._used + len(new)) > len(self._rows):  # the rest will be wanted too
            new = self._rows[self._line_of[self._rows] < 0]
        if len(new := new[: len(self._lines) - self._used]):
            self._operator.fill(self._rows, new, self._lines[self._used :], threads)
            self._line_of[new] = self._used + np.arange(len(new))
            self._used += len(new)


@compiled
def _assemble(kept: NDArray[Any], lines: Indices, places: Indices, corner: NDArray[Any]) -> NDArray[Any]:
    """The block: from kept lines, by symmetry from their columns, and from `corner` where neither is kept."""
    count = len(lines)
    block, missing = sweeps.empty_block(count, count, corner), np.flatnonzero(lines < 0)
    block[:, count:] = 0
    for i in np.flatnonzero(lines >= 0):
        line = kept[lines[i]]
        for j in range(count):
            block[i, j] = item(line, places[j])
    for a, i in enumerate(missing):
        for j in range(count):
            block[i, j] = block[j, i]
        for b in range(len(missing)):
            block[i, missing[b]] = corner[a, b]
    return block
