"""Any X as a dense matrix, a sparse matrix or a table."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import narwhals as nw
lazy from narwhals.exceptions import DuplicateError
lazy from scipy.sparse import csr_array, issparse

from svm_api.codec import Features, Table, check_table
from svm_api.codec.errors import quoted
from svm_client.errors import InvalidInputError
from svm_client.inputs.columns import as_column, without_mask

_PLAIN = np.ndarray, list, tuple


def as_features(X: Any) -> Features:
    """Shares memory with X where it can, and never changes it."""
    if isinstance(X, _PLAIN):
        return _as_dense(X)
    # SciPy's dictionary-of-keys matrix is also a mapping, so this comes first.
    if "scipy.sparse" in sys.modules and issparse(X):
        return _as_sparse(X)
    if (columns := named_columns(X)) is None:
        return _as_dense(X)
    return _as_table(columns)


def count_rows(features: Features) -> int:
    return len(next(iter(features.values()))) if isinstance(features, dict) else int(features.shape[0])


def named_columns(data: Any) -> Iterable[tuple[Any, Any]] | None:
    """The names and values of a mapping or a data frame; None for anything else."""
    if isinstance(data, Mapping):
        return data.items()
    if isinstance(data, _PLAIN):
        return None
    try:
        frame = nw.from_native(data, pass_through=True)
    except DuplicateError as error:
        raise InvalidInputError(f"the data frame's columns need names of their own: {error}") from None
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return [(series.name, series) for series in frame.iter_columns()]
    return None


def declared_categories(X: Any) -> list[str]:
    """The columns that a data frame, or a dict of series, types as categories."""
    if isinstance(X, Mapping):
        wrapped = {
            name: nw.from_native(values, allow_series=True, pass_through=True)
            for name, values in X.items()
            if not isinstance(values, _PLAIN)
        }
        dtypes = {name: series.dtype for name, series in wrapped.items() if isinstance(series, nw.Series)}
    else:
        dtypes = dict(nw.from_native(X).collect_schema())
    return [str(name) for name, dtype in dtypes.items() if dtype in (nw.Categorical, nw.Enum)]


def _as_table(columns: Iterable[tuple[Any, Any]]) -> Table:
    table: Table = {}
    for key, values in columns:
        if (name := str(key)) in table:
            raise InvalidInputError(f"X has two columns named {quoted(name)}; rename one")
        table[name] = as_column(values, f"X's column {name[:60]!r}")
    check_table(table)
    return table


def _as_dense(X: Any) -> NDArray[Any]:
    try:
        matrix = without_mask(np.asanyarray(X))
    except ValueError:
        raise InvalidInputError("X's rows differ in length; give each the same number of values") from None
    if matrix.ndim != 2:
        _refuse_shape(matrix.shape, X)
    if matrix.dtype.kind in "fiub":
        return matrix
    if matrix.dtype.kind == "O" and not any(isinstance(value, str | bytes) for value in matrix.flat):
        return np.column_stack([as_column(column, f"X's column {j}") for j, column in enumerate(matrix.T)])
    held = "text" if matrix.dtype.kind in "OUT" else f"{matrix.dtype} values"
    raise InvalidInputError(f"X holds {held}; give real numbers, or a data frame or a dict of columns")


def _as_sparse(X: Any) -> csr_array[np.floating]:
    if X.ndim != 2:
        _refuse_shape(X.shape, X)
    if X.dtype.kind == "c":
        raise InvalidInputError(f"X holds {X.dtype} values; give real numbers")
    matrix: csr_array[np.floating] = csr_array(X)
    return matrix if matrix.dtype.kind == "f" else matrix.astype(np.float64)


def _refuse_shape(shape: tuple[int, ...], X: Any) -> None:
    if not shape:
        raise InvalidInputError(
            f"X must be a matrix, a data frame or a dict of columns, not {type(X).__name__}"
        )
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        raise InvalidInputError(
            'X is a list of records; give a data frame, or a dict of columns such as {"size": [1, 2]}'
        )
    raise InvalidInputError(
        f"X has shape {shape}, but must be rows of features: "
        "write one row as [[1, 2, 3]], and one feature as [[1], [2], [3]]"
    )
