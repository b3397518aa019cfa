"""Checks a kernel matrix that the user brings whole. The solvers take its symmetry on trust."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.errors import InvalidInputError

_BAND = 256  # rows that are compared at once
_SAMPLE = 500  # rows
_ROUNDING = 1e-6  # of the largest value


def check_kernel(matrix: Any) -> bool:
    """Refuses one that is not square and symmetric. Gives whether a sample shows it to be indefinite."""
    count, width = matrix.shape
    if count != width:
        raise InvalidInputError(f"features: a precomputed kernel must be square, not {count} by {width}.")
    _check_symmetry(matrix)
    rows = np.linspace(0, count - 1, min(count, _SAMPLE)).astype(np.intp)
    eigenvalues = np.linalg.eigvalsh(_dense(matrix[np.ix_(rows, rows)]).astype(np.float64))
    return bool(eigenvalues[0] < -_ROUNDING * eigenvalues[-1])


def _check_symmetry(matrix: Any) -> None:
    allowed = 10 * _ROUNDING * max(matrix.max(), -matrix.min())
    for at in range(0, matrix.shape[0], _BAND):
        band = slice(at, at + _BAND)
        is_off = np.abs(_dense(matrix[band, at:]) - _dense(matrix[at:, band]).T) > allowed
        if is_off.any():
            row, column = at + np.argwhere(is_off)[0]
            raise InvalidInputError(
                f"features: a precomputed kernel must be symmetric, but row {row}, column {column} (counted "
                f"from 0) is {matrix[row, column]:g} and its mirror is {matrix[column, row]:g}. "
                "Give the training rows against themselves, in one order."
            )


def _dense(matrix: Any) -> NDArray[Any]:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())
