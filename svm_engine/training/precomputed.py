"""Checks a kernel matrix that the user brings whole. The solvers take its symmetry on trust."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.linalg.blas import dnrm2
lazy from scipy.linalg.lapack import dpotrf

from svm_engine.data import check_finite
from svm_engine.errors import InvalidInputError
from svm_engine.kernels.rows import as_dense

_TILE = 128  # rows and columns of a dense matrix that are compared at once, within the cache
_SAMPLE = 500  # rows
_ROUNDING = 1e-6  # of the largest value


def check_kernel(matrix: Any) -> bool:
    """Refuses one that is not square, finite and symmetric. Gives whether a sample shows it indefinite."""
    count, width = matrix.shape
    if count != width:
        raise InvalidInputError(f"features: a precomputed kernel must be square, not {count} by {width}.")
    if not _is_plainly_symmetric(matrix):
        check_finite(matrix)
        _check_symmetry(matrix)
    rows = np.linspace(0, count - 1, min(count, _SAMPLE)).astype(np.intp)
    return _is_indefinite(as_dense(matrix if count <= _SAMPLE else matrix[np.ix_(rows, rows)]))


@np.errstate(over="ignore", invalid="ignore")
def _is_plainly_symmetric(matrix: Any) -> bool:
    """In one pass, for the usual kernel: dense, with its largest value on the diagonal. It is then finite."""
    if not isinstance(matrix, np.ndarray):
        return False
    allowed = 10 * _ROUNDING * np.abs(matrix.diagonal()).max()
    bands = [slice(at, at + _TILE) for at in range(0, len(matrix), _TILE)]
    return all(
        np.abs(matrix[one, other] - matrix[other, one].T).max() < allowed
        for one, other in itertools.combinations_with_replacement(bands, 2)
    )


def _check_symmetry(matrix: Any) -> None:
    allowed = 10 * _ROUNDING * max(matrix.max(), -matrix.min())
    for at in range(0, matrix.shape[0], _TILE):
        band = slice(at, at + _TILE)
        is_off = np.abs(as_dense(matrix[band, at:]) - as_dense(matrix[at:, band]).T) > allowed
        if is_off.any():
            row, column = at + np.argwhere(is_off)[0]
            raise InvalidInputError(
                f"features: a precomputed kernel must be symmetric, but row {row}, column {column} (counted "
                f"from 0) is {matrix[row, column]:g} and its mirror is {matrix[column, row]:g}. "
                "Give the training rows against themselves, in one order."
            )


def _is_indefinite(square: NDArray[Any]) -> bool:
    """Whether an eigenvalue is negative beyond rounding. Factoring shows that in a tenth of their time."""
    lifted = square.astype(np.float64)
    lifted.flat[:: len(lifted) + 1] += _ROUNDING * dnrm2(lifted.ravel()) or 1.0
    return bool(dpotrf(lifted.T, lower=True, overwrite_a=True, clean=False)[1])
