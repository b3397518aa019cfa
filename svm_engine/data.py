"""Users' data as the engine takes it, and the checks that it must pass."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from svm_engine.errors import InvalidInputError, quoted

type Column = NDArray[Any]
"""float64 (NaN is missing), int64, bool, or `str` objects (the empty one is missing)."""
type Table = dict[str, Any]
"""Columns by name. Within training, some are `Coded`."""
type Matrix = NDArray[Any] | csr_array[Any]
type Features = Matrix | Table
type Kind = Literal["number", "boolean", "category", "ignored"]


@dataclass(frozen=True)
class Dataset:
    """The arrays may be read-only maps of a file; the engine never writes to them."""

    features: Features
    targets: Column | None = None
    sample_weight: NDArray[np.float64] | None = None
    groups: Column | None = None
    target_name: str = ""


@dataclass(frozen=True, slots=True)
class Coded:
    """A column as positions among its distinct values, so that each of those is read only once."""

    codes: NDArray[np.int32]
    distinct: list[Any]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: NDArray[np.intp] | slice) -> Coded:
        return Coded(self.codes[rows], self.distinct)

    def item(self, row: int) -> Any:
        return self.distinct[self.codes[row]]


class Finding(NamedTuple):
    """What a training column was taken for."""

    name: str
    kind: Kind
    reason: str = ""
    """Why it is ignored."""


class Surveyed(dict[str, Any]):
    """A training table that has been checked. It holds numbers or `Coded` text for each column in use."""

    def __init__(self, table: Table, findings: list[Finding]) -> None:
        super().__init__(table)
        self.findings = findings
        """One for each of the caller's columns, in use or not."""


def coded(column: Column | Coded) -> Coded:
    if isinstance(column, Coded):
        return column
    if column.dtype.kind in "biuf":
        distinct, codes = np.unique(column, return_inverse=True)
        return Coded(codes.astype(np.int32), distinct.tolist())
    positions: dict[Any, int] = defaultdict(itertools.count().__next__)
    return Coded(
        np.fromiter(map(positions.__getitem__, column.tolist()), np.int32, len(column)), [*positions]
    )


def shape_of(features: Features) -> tuple[int, int]:
    if isinstance(features, dict):
        return len(next(iter(features.values()), ())), len(features)
    rows, columns = features.shape
    return rows, columns


def take_rows(features: Features, rows: NDArray[np.intp] | slice) -> Features:
    if isinstance(features, dict):
        table = {name: column[rows] for name, column in features.items()}
        return Surveyed(table, features.findings) if isinstance(features, Surveyed) else table
    if isinstance(features, np.ndarray) and not isinstance(rows, slice):
        return features.take(rows, axis=0)  # quicker than indexing
    return features[rows]


def as_features(given: Any) -> Features:
    """Any array-like, sparse matrix or mapping of columns, in one of the engine's own forms."""
    if isinstance(given, dict):
        return given if isinstance(given, Surveyed) else _as_table(given)
    if hasattr(given, "tocsr"):
        return _canonical(csr_array(given, dtype=np.float64))
    try:
        matrix = np.asarray(given)
        if matrix.dtype.char not in "fd":
            matrix = matrix.astype(np.float32 if np.can_cast(matrix.dtype, np.float32) else np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidInputError("features: give rows of numbers, all of one length.") from error
    if matrix.ndim != 2:
        raise InvalidInputError(f"features: give a list of rows; this has {matrix.ndim} dimensions, not 2.")
    return matrix


def _as_table(given: dict[str, Any]) -> Table:
    count = None
    for name, column in given.items():
        if type(column) is not np.ndarray:
            return _as_table({name: np.asarray(column) for name, column in given.items()})
        if column.ndim != 1 or len(column) != (count := len(column) if count is None else count):
            raise InvalidInputError(
                f"features: the column {quoted(name)} has shape {column.shape}. Give one value for each row."
            )
    return given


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


def all_finite(values: NDArray[Any]) -> bool:
    return bool(np.count_nonzero(np.isfinite(values)) == values.size)  # `all` is slow to start


def check_finite(matrix: Matrix, first_row: int = 0) -> None:
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    if all_finite(values):
        return
    if isinstance(matrix, np.ndarray):
        row, column = np.argwhere(~np.isfinite(matrix))[0]
    else:
        at = np.flatnonzero(~np.isfinite(values))[0]
        row, column = np.searchsorted(matrix.indptr, at, side="right") - 1, matrix.indices[at]
    raise InvalidInputError(
        f"features: row {first_row + row}, column {column} (counted from 0) is "
        f"{spelled(matrix[row, column])}. Give finite numbers, or train on a table, whose missing values are "
        "filled in."
    )


def spelled(number: Any) -> str:
    return "NaN" if np.isnan(number) else "infinite" if np.isinf(number) else f"{number:g}"
