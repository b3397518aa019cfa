"""Rows as the compiled tiles read them: centred, stretched, in one precision, dense or sparse."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import register_jitable
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from svm_engine.kernels.function import Kernel
from svm_engine.kernels.jit import compiled, leaf, summing
from svm_engine.kernels.rows import Rows, as_dense, csr_of, read_only, shifted
from svm_engine.kernels.simd import REGISTER_BYTES
from svm_engine.threads import map_threads

POWER, EXP2, TANH = range(3)
_CURVES = {"linear": POWER, "poly": POWER, "rbf": EXP2, "sigmoid": TANH}
_NO_STARTS, _NO_COLUMNS = np.empty(0, np.intp), np.empty(0, np.uint32)
_SPARSE_BELOW = 0.4  # the share of non-zeros under which skipping the zeros is faster
_SAMPLE = 255
_BITS = 64
_VALUES_PER_PIECE = 2**19


class Points(NamedTuple):
    values: NDArray[Any]
    """Dense: row after row, then a register of padding. Sparse: the non-zeros."""
    starts: NDArray[np.intp]
    """Where each sparse row starts. Empty for dense points, as is `columns`."""
    columns: NDArray[np.uint32]
    offsets: NDArray[Any]
    width: int
    curve: int
    degree: int
    steepness: float
    """Unless 0, the argument is  −steepness · ‖u − v‖²  by plain differences, which never cancel."""


@register_jitable  # type: ignore[untyped-decorator]
def work_per_entry(points: Points) -> float:
    """In float32 multiply-adds, of which the curve costs about eight and a sparse feature two."""
    return float(terms(points) * (2 if len(points.starts) else 1) + 8) * points.values.itemsize / 4


@register_jitable  # type: ignore[untyped-decorator]
def terms(points: Points) -> float:
    """In a typical dot product."""
    return len(points.values) / max(1, len(points.offsets))


def dense_values(points: Points) -> NDArray[Any]:
    if len(points.starts):
        return csr_of(points.values, points.columns.view(np.int32), points.starts, points.width).toarray()
    return points.values[: len(points.offsets) * points.width].reshape(-1, points.width)


class Embedding:
    """How rows become points. It is fitted to some rows, then applied to those or to others."""

    def __init__(self, kernel: Kernel, rows: Rows, *, centred: bool) -> None:
        """`centred` is for problems that a shift leaves unchanged. It keeps dot products from cancelling."""
        self.kernel = kernel
        sample = rows[:: max(1, rows.shape[0] // _SAMPLE)]
        self.centre = _median(sample) if centred else np.zeros(rows.shape[1])
        filled = (
            shifted(sample, self.centre).nnz if sparse.issparse(sample) else (sample != self.centre).sum()
        )
        self.density = filled / max(1, math.prod(sample.shape))
        """The share of the values that differ from the centre's."""
        self._origin = np.zeros(rows.shape[1])

    def points(
        self, rows: Rows, dtype: DTypeLike, *, by_differences: bool = False, threads: int = 1
    ) -> tuple[Points, NDArray[np.float64]]:
        """The points, and their squared norms."""
        kernel = self.kernel
        centre, stretch = (self._origin, 1.0) if by_differences else (self.centre, kernel.stretch)
        if self.density < _SPARSE_BELOW or by_differences:
            values, starts, columns, norms = _sparse_parts(rows, centre, stretch, dtype)
        else:
            values, norms = _dense_parts(read_only(as_dense(rows)), centre, stretch, dtype, threads)
            starts, columns = _NO_STARTS, _NO_COLUMNS
        offsets = _offsets(norms, kernel.name == "rbf", kernel.coef0, values)
        steepness = kernel.stretch**2 / 2 if by_differences else 0.0
        curve = _CURVES[kernel.name]
        return Points(values, starts, columns, offsets, rows.shape[1], curve, kernel.degree, steepness), norms


def compressed(rows: NDArray[Any], centre: NDArray[np.float64], threads: int) -> "sparse.csr_array[Any]":
    """rows − centre."""
    step = max(1, _VALUES_PER_PIECE // rows.shape[1])
    parts = map_threads(
        lambda at: _compress(read_only(rows[at : at + step]), centre), range(0, len(rows), step), threads
    )
    data, lengths, columns = map(np.concatenate, zip(*parts, strict=True))
    return csr_of(data, columns.view(np.int32), np.cumulative_sum(lengths, include_initial=True), len(centre))


def _median(sample: Rows) -> NDArray[np.float64]:
    """Unlike the mean, it is zero in a column that is mostly zeros, so sparse rows stay sparse."""
    count, width = sample.shape
    median = np.zeros(width)
    if isinstance(sample, np.ndarray):
        median[:] = np.sort(sample, axis=0)[count // 2] if count else 0.0
    elif len(filled := np.flatnonzero(2 * np.bincount(sample.indices, minlength=width) > count)):
        median[filled] = _median(sample[:, filled].toarray())
    return median


def _dense_parts(
    rows: NDArray[Any], centre: NDArray[np.float64], stretch: float, dtype: DTypeLike, threads: int
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    count, width = rows.shape
    values, norms = np.zeros(rows.size + REGISTER_BYTES, dtype), np.empty(count)
    step = max(1, _VALUES_PER_PIECE // width)

    def embed(at: int) -> None:
        _embed_dense(rows[at : at + step], centre, stretch, values[at * width :], norms[at:])

    map_threads(embed, range(0, count, step), threads)
    return values, norms


def _sparse_parts(
    rows: Rows, centre: NDArray[np.float64], stretch: float, dtype: DTypeLike
) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.uint32], NDArray[np.float64]]:
    if isinstance(rows, np.ndarray):
        data, lengths, columns = _compress(read_only(rows), centre)
        starts = np.cumulative_sum(lengths, include_initial=True)
    else:
        moved = shifted(rows, centre)
        data = read_only(moved.data.astype(np.float64, copy=False))
        starts, columns = moved.indptr.astype(np.intp), moved.indices.astype(np.uint32)
    values, norms = np.empty(len(data), dtype), np.empty(rows.shape[0])
    _embed_sparse(read_only(data), starts, stretch, values, norms)
    return values, starts, columns, norms


@compiled
def _embed_dense(
    rows: NDArray[Any], centre: NDArray[np.float64], stretch: float, values: NDArray[Any], norms: NDArray[Any]
) -> None:
    width = rows.shape[1]
    for i in range(len(rows)):
        point = values[i * width : (i + 1) * width]
        for k in range(width):
            point[k] = (rows[i, k] - centre[k]) * stretch
        norms[i] = _squared_norm(point)


@compiled
def _embed_sparse(
    data: NDArray[np.float64],
    starts: NDArray[np.intp],
    stretch: float,
    values: NDArray[Any],
    norms: NDArray[Any],
) -> None:
    for at in range(len(data)):
        values[at] = data[at] * stretch
    for i in range(len(norms)):
        norms[i] = _squared_norm(values[starts[i] : starts[i + 1]])


@compiled
def _offsets(norms: NDArray[np.float64], is_rbf: bool, coef0: float, like: NDArray[Any]) -> NDArray[Any]:
    offsets = np.empty(len(norms), like.dtype)
    for i in range(len(norms)):
        offsets[i] = -0.5 * norms[i] if is_rbf else 0.5 * coef0
    return offsets


@summing
def _squared_norm(point: NDArray[Any]) -> float:
    total = 0.0
    for k in range(len(point)):
        total += np.float64(point[k]) * point[k]
    return total


@compiled
def _compress(
    rows: NDArray[Any], centre: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.uint32]]:
    """The non-zeros of rows − centre, how many each row has, and their columns."""
    count, width = rows.shape
    masks, lengths = np.empty((count, -(-width // _BITS)), np.uint64), np.zeros(count, np.intp)
    for i in range(count):
        for word, first in enumerate(range(0, width, _BITS)):
            masks[i, word], filled = _differing(rows[i, first : first + _BITS], centre[first:])
            lengths[i] += filled
    data, columns, at = np.empty(lengths.sum()), np.empty(lengths.sum(), np.uint32), 0
    for i in range(count):
        for word, mask in enumerate(masks[i]):
            while mask:
                column = word * _BITS + np.intp(trailing_zeros(mask))
                data[at], columns[at] = rows[i, column] - centre[column], column
                at, mask = at + 1, mask & (mask - np.uint64(1))
    return data, lengths, columns


@leaf
def _differing(values: NDArray[Any], centre: NDArray[np.float64]) -> tuple[np.uint64, int]:
    """A bit for each value that is not the centre's, and their number."""
    mask, count = np.uint64(0), 0
    for k in range(len(values)):
        mask |= np.uint64(values[k] != centre[k]) << np.uint64(k)
        count += values[k] != centre[k]
    return mask, count
