"""(x − shift) · factor for many rows, in one pass and on several threads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Matrix
from svm_engine.kernels.jit import compiled
from svm_engine.kernels.rows import csr_of, read_only
from svm_engine.threads import map_threads

type Floats = NDArray[np.float64]

_VALUES_PER_PIECE = 2**19


def scaled(matrix: Matrix, shift: Floats, factor: Floats, threads: int) -> Matrix:
    """A new float64 matrix. A sparse one fills only the columns that are shifted."""
    shift, factor = read_only(shift), read_only(factor)
    if not isinstance(matrix, np.ndarray):
        starts, columns = matrix.indptr.astype(np.intp), matrix.indices.astype(np.int32, copy=False)
        entries = read_only(matrix.data), read_only(columns), starts
        return csr_of(*_scale_sparse(*entries, np.flatnonzero(shift), shift, factor), len(shift))
    result, step = np.empty(matrix.shape), max(1, _VALUES_PER_PIECE // matrix.shape[1])

    def piece(at: int) -> None:
        _scale_dense(read_only(matrix[at : at + step]), shift, factor, result[at:])

    map_threads(piece, range(0, len(matrix), step), threads)
    return result


@compiled
def _scale_dense(rows: NDArray[Any], shift: Floats, factor: Floats, result: Floats) -> None:
    for i in range(len(rows)):
        for k in range(len(shift)):
            result[i, k] = (rows[i, k] - shift[k]) * factor[k]


@compiled
def _scale_sparse(
    data: Floats,
    columns: NDArray[Any],
    starts: NDArray[Any],
    moved: NDArray[Any],
    shift: Floats,
    factor: Floats,
) -> tuple[Floats, NDArray[Any], NDArray[Any]]:
    """Merges each row's entries with the `moved` columns."""
    count, width, room = len(starts) - 1, len(shift), 1
    for at in range(starts[-1]):
        room += shift[columns[at]] == 0
    room += count * len(moved)
    new_data, new_columns, new_starts = np.empty(room), np.empty(room, np.int32), np.zeros_like(starts)
    size = 0
    for i in range(count):
        at, end, next_moved = starts[i], starts[i + 1], 0
        while at < end or next_moved < len(moved):
            held = columns[at] if at < end else width
            due = moved[next_moved] if next_moved < len(moved) else width
            k = min(held, due)
            value = ((data[at] if held == k else 0.0) - shift[k]) * factor[k]
            new_data[size], new_columns[size] = value, k
            size, at, next_moved = size + (value != 0), at + (held == k), next_moved + (due == k)
        new_starts[i + 1] = size
    return new_data[:size], new_columns[:size], new_starts
