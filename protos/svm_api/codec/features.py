"""Rows as a dense matrix, a sparse matrix or a table."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from svm_api import svm_pb2 as pb
from svm_api.codec.columns import Column, count_values, decode_column, fill_column
from svm_api.codec.errors import MalformedError, quoted
from svm_api.codec.packed import fill_numbers

type Table = dict[str, Column]
type Features = NDArray[np.floating] | csr_array[np.floating] | Table

_FLOAT32, _FLOAT64 = np.dtype("<f4"), np.dtype("<f8")
_DTYPES: dict[int, np.dtype[Any]] = {
    pb.NUMBER_TYPE_UNSPECIFIED: _FLOAT64,
    pb.NUMBER_TYPE_FLOAT64: _FLOAT64,
    pb.NUMBER_TYPE_FLOAT32: _FLOAT32,
}
_FIELD_OF_TYPE = {float: "numbers", int: "integers", bool: "flags", str: "texts"}
_MOST_COLUMNS = 2**31 - 1


def encode_features(features: Features) -> pb.Features:
    message = pb.Features()
    fill_features(message, features)
    return message


def fill_features(message: pb.Features, features: Features) -> None:
    """A float32 matrix stays float32; any other dense one becomes float64."""
    if isinstance(features, np.ndarray):
        _fill_dense(message.dense, features)
    elif isinstance(features, dict):
        message.table.SetInParent()
        for name, values in features.items():
            fill_column(message.table.columns.add(name=name), values, compact=True)
    else:
        _fill_sparse(message.sparse, features)


def fill_row(message: pb.Features, cells: Iterable[tuple[str, Any]]) -> bool:
    """A table of one row, without NumPy. It gives up unless each cell is a built-in number, flag or text."""
    add = message.table.columns.add
    try:
        for name, cell in cells:
            getattr(add(name=name), _FIELD_OF_TYPE[type(cell)]).append(cell)
    except KeyError, TypeError, ValueError:
        message.Clear()
        return False
    return True


def _fill_dense(message: pb.DenseMatrix, matrix: NDArray[np.floating]) -> None:
    message.rows, message.columns = matrix.shape
    message.type = number_type = (
        pb.NUMBER_TYPE_FLOAT32 if matrix.dtype == _FLOAT32 else pb.NUMBER_TYPE_FLOAT64
    )
    message.data = matrix.astype(_DTYPES[number_type], copy=False).tobytes()


def _fill_sparse(message: pb.SparseMatrix, matrix: csr_array[np.floating]) -> None:
    _check_sparse_width(matrix.shape[1])
    message.columns = matrix.shape[1]
    fill_numbers(message, "row_starts", matrix.indptr)
    fill_numbers(message, "indices", matrix.indices[: matrix.nnz])
    fill_numbers(message, "values", matrix.data[: matrix.nnz])


def declared_shape(message: pb.Features) -> tuple[int, int]:
    """The rows and columns that decoding would make, without the cost of it."""
    match message.WhichOneof("form"):
        case "dense":
            return message.dense.rows, message.dense.columns
        case "sparse":
            return len(message.sparse.row_starts) - 1, message.sparse.columns
        case "table":
            return max(map(count_values, columns := message.table.columns), default=0), len(columns)
    return len(rows := message.rows), len(rows[0].values) if rows else 0


def decode_features(message: pb.Features) -> Features:
    """A dense matrix is a read-only view of its bytes. A sparse one has sorted, distinct int32 indices."""
    form = message.WhichOneof("form")
    if form and message.rows:
        raise MalformedError(f"features has both rows and {form}; give only one of them")
    match form:
        case "dense":
            return _decode_dense(message.dense)
        case "sparse":
            return _decode_sparse(message.sparse)
        case "table":
            return _decode_table(message.table)
    return _decode_rows(message)


def _decode_rows(message: pb.Features) -> NDArray[np.float64]:
    if not message.rows:
        raise MalformedError("features is empty; give rows, dense, sparse or table")
    rows = [row.values for row in message.rows]
    width = len(rows[0])
    if not width:
        raise MalformedError("features.rows[0] has no values; give one for each feature")
    for position, row in enumerate(rows):
        if len(row) != width:
            raise MalformedError(
                f"features.rows[{position}] has {len(row)} values, but the first row has {width}; "
                "give every row the same number"
            )
    return np.array(rows)


def _decode_dense(message: pb.DenseMatrix) -> NDArray[np.floating]:
    rows, columns, data, dtype = message.rows, message.columns, message.data, _DTYPES.get(message.type)
    if dtype is None:
        raise MalformedError(
            f"features.dense.type is {message.type}; give NUMBER_TYPE_FLOAT64 or NUMBER_TYPE_FLOAT32"
        )
    if not columns:
        raise MalformedError("features.dense.columns is 0; give at least one feature")
    if len(data) != rows * columns * dtype.itemsize:
        raise MalformedError(
            f"features.dense.data has {len(data)} bytes, but {rows} rows of {columns} {dtype} numbers take "
            f"{rows * columns * dtype.itemsize}; check rows, columns and type"
        )
    return np.ndarray((rows, columns), dtype, data)


def _decode_sparse(message: pb.SparseMatrix) -> csr_array[np.floating]:
    _check_sparse_width(message.columns)
    starts, indices = np.array(message.row_starts), np.array(message.indices)
    if len(indices) != len(message.values):
        raise MalformedError(
            f"features.sparse has {len(indices)} indices but {len(message.values)} values; "
            "give one index for each value"
        )
    if not len(starts) or starts[0] != 0 or starts[-1] != len(indices) or (starts[1:] < starts[:-1]).any():
        raise MalformedError(
            f"features.sparse.row_starts must begin at 0, never fall, and end at {len(indices)}, "
            "the number of values"
        )
    if indices.max(initial=0) >= message.columns:
        raise MalformedError(
            f"features.sparse.indices holds {indices.max()}, but there are {message.columns} columns; "
            "count them from 0"
        )
    parts = np.array(message.values), indices.view(np.int32), starts.view(np.int32)
    matrix = csr_array(parts, shape=(len(starts) - 1, message.columns))
    matrix.sum_duplicates()
    return matrix


def _check_sparse_width(columns: int) -> None:
    if not 0 < columns <= _MOST_COLUMNS:
        raise MalformedError(f"features.sparse.columns is {columns}; give from 1 to {_MOST_COLUMNS}")


def _decode_table(message: pb.Table) -> Table:
    table: Table = {}
    for position, column in enumerate(message.columns):
        name = column.name
        if not name:
            raise MalformedError(f"features.table.columns[{position}] has no name; give each column one")
        if name in table:
            raise MalformedError(f"features.table has two columns named {quoted(name)}; rename one")
        table[name] = decode_column(column, "features.table column")
    check_table(table)
    return table


def check_table(table: Table) -> None:
    """Refuses a table without columns, or with columns of different lengths."""
    if not table:
        raise MalformedError("features.table has no columns; give at least one")
    first = next(iter(table))
    rows = len(table[first])
    for name, values in table.items():
        if len(values) != rows:
            raise MalformedError(
                f"features.table column {quoted(name)} has {len(values)} values, but {quoted(first)} has "
                f"{rows}; give every column one value for each row"
            )
