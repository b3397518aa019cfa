"""Users' data as the engine takes it, and the checks that it must pass."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from svm_engine.errors import InvalidInputError

type Column = NDArray[Any]
"""float64 (NaN is missing), int64, bool, or `str` objects (the empty one is missing)."""
type Table = dict[str, Column]
type Matrix = NDArray[Any] | csr_array[Any]
type Features = Matrix | Table


@dataclass(frozen=True)
class Dataset:
    """The arrays may be read-only maps of a file; the engine never writes to them."""

    features: Features
    targets: Column | None = None
    sample_weight: NDArray[np.float64] | None = None
    groups: Column | None = None
    target_name: str = ""


def shape_of(features: Features) -> tuple[int, int]:
    if isinstance(features, dict):
        return len(next(iter(features.values()), ())), len(features)
    rows, columns = features.shape
    return rows, columns


def take_rows(features: Features, rows: NDArray[np.intp]) -> Features:
    if isinstance(features, dict):
        return {name: column[rows] for name, column in features.items()}
    return features.take(rows, axis=0) if isinstance(features, np.ndarray) else features[rows]


def as_features(given: Any) -> Features:
    """Any array-like, sparse matrix or mapping of columns, in one of the engine's own forms."""
    if isinstance(given, dict):
        return {name: np.asarray(column) for name, column in given.items()}
    if hasattr(given, "tocsr"):
        return _canonical(csr_array(given, dtype=np.float64))
    try:
        matrix = np.asarray(given)
        matrix = matrix if matrix.dtype.char in "fd" else matrix.astype(np.float64, casting="unsafe")
    except (TypeError, ValueError) as error:
        raise InvalidInputError("features: give rows of numbers, all of one length.") from error
    if matrix.ndim != 2:
        raise InvalidInputError(f"features: give a list of rows; this has {matrix.ndim} dimensions, not 2.")
    return matrix


def _canonical(matrix: csr_array[Any]) -> csr_array[Any]:
    """Sorted, without repeats or stored zeros, and checked: compiled code trusts the indices."""
    try:
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise InvalidInputError(f"features: the sparse matrix is malformed: {error}.") from error
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def check_finite(matrix: Matrix) -> None:
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if math.isfinite(np.vdot(values, values)) or np.isfinite(values).all():  # the first test is far quicker
        return
    if isinstance(matrix, np.ndarray):
        row, column = np.argwhere(~np.isfinite(matrix))[0]
    else:
        at = np.flatnonzero(~np.isfinite(values))[0]
        row, column = np.searchsorted(matrix.indptr, at, side="right") - 1, matrix.indices[at]
    raise InvalidInputError(
        f"features: row {row}, column {column} (counted from 0) is {spelled(matrix[row, column])}. "
        "Give finite numbers, or send a table, whose missing values are filled in."
    )


def spelled(number: Any) -> str:
    return "NaN" if np.isnan(number) else "infinite" if np.isinf(number) else f"{number:g}"
