"""Polynomial features: every product of up to `degree` columns, in the order of scikit-learn's."""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine.data import Matrix
from svm_engine.errors import InvalidInputError

MOST_COLUMNS, MOST_VALUES = 2**22, 2**27
_SPARSE_FROM = 2**20  # values; fewer are quicker dense


def count_products(width: int, degree: int) -> int:
    return math.comb(width + degree, degree) - 1


def products(matrix: Matrix, degree: int) -> Matrix:
    """Sparse where the rows are, however they came."""
    matrix = affordable(matrix, degree)
    with np.errstate(over="ignore", invalid="ignore"):
        result = _dense(matrix, degree) if isinstance(matrix, np.ndarray) else _sparse(matrix, degree)
    if not np.isfinite(result if isinstance(result, np.ndarray) else result.data).all():
        raise InvalidInputError("features: their products overflow. Lower polynomial_features.")
    return result


def affordable(matrix: Matrix, degree: int) -> Matrix:
    """The matrix in the form that expands to less memory, unless that is still too much."""
    count, width = matrix.shape
    if (columns := count_products(width, degree)) > MOST_COLUMNS:
        raise _too_many(degree, f"{width:,} columns into more than {MOST_COLUMNS:,}")
    values = count * columns
    if not isinstance(matrix, np.ndarray):
        values = _count_filled(np.diff(matrix.indptr), degree)
    elif values >= _SPARSE_FROM and 4 * (filled := _count_filled((matrix != 0).sum(1), degree)) < values:
        matrix, values = cast(Matrix, sparse.csr_array(matrix, dtype=np.float64)), filled
    if values > MOST_VALUES:
        raise _too_many(degree, f"these rows into {values:,} values, and the most is {MOST_VALUES:,}")
    return matrix


def _count_filled(lengths: NDArray[Any], degree: int) -> int:
    rows = np.bincount(lengths)
    return sum(int(rows[length]) * count_products(int(length), degree) for length in np.flatnonzero(rows))


def _too_many(degree: int, what: str) -> InvalidInputError:
    return InvalidInputError(
        f'options.polynomial_features: degree {degree} turns {what}. Use kernel="poly" with degree={degree} '
        "and coef0=1, which has the same products and stores none."
    )


def _dense(matrix: NDArray[Any], degree: int) -> Matrix:
    matrix = matrix.astype(np.float64, copy=False)
    blocks, firsts = [matrix], np.arange(matrix.shape[1])
    for _ in range(1, degree):
        own, earlier, firsts = _pairs(firsts, blocks[-1].shape[1])
        blocks.append(matrix[:, own] * blocks[-1][:, earlier])
    return np.hstack(blocks)


def _sparse(matrix: sparse.csr_array[Any], degree: int) -> Matrix:
    """As `_dense`, twice over: among each row's entries for the values, and among all columns for places."""
    count, width = matrix.shape
    blocks, firsts, column_firsts = [matrix], np.arange(matrix.nnz), np.arange(width)
    for _ in range(1, degree):
        last = blocks[-1]
        own, earlier, firsts = _pairs(firsts, np.repeat(last.indptr[1:], np.diff(matrix.indptr)))
        ends = np.cumsum(last.shape[1] - column_firsts)
        indices = (ends - last.shape[1])[matrix.indices][own] + last.indices[earlier]
        column_firsts = ends - (last.shape[1] - column_firsts)
        parts = matrix.data[own] * last.data[earlier], indices, np.append(firsts, len(own))[matrix.indptr]
        blocks.append(sparse.csr_array(parts, shape=(count, ends[-1])))
    result: sparse.csr_array[Any] = sparse.hstack(blocks, format="csr")
    result.eliminate_zeros()  # products can underflow
    return result


def _pairs(firsts: NDArray[Any], ends: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Factor i multiplies the last degree's products from firsts[i], where it first leads, up to ends[i].

    Gives each new product's factor and earlier product, and the `firsts` of the new ones.
    """
    counts = ends - firsts
    own, starts = np.repeat(np.arange(len(firsts)), counts), np.cumsum(counts) - counts
    return own, np.arange(len(own)) + (firsts - starts)[own], starts
