"""A short cut for one row, which a service asks about far more often than any other number.

It needs no cutting into parts. Taking a data frame apart series by series costs more than the whole call.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from svm_api import codec
from svm_api import svm_pb2 as pb


def fill_single_row(message: pb.Features, X: Any) -> bool:
    """False for anything else, or for a row that needs more thought."""
    if type(X) is np.ndarray:
        if is_row := X.ndim == 2 and len(X) == 1 and X.dtype.kind == "f":
            codec.fill_features(message, X)
        return is_row
    cells = _of_dict(X) if type(X) is dict else _of_frame(X)
    return cells is not None and codec.fill_row(message, cells)


def _of_dict(columns: dict[Any, Any]) -> Iterable[tuple[Any, Any]] | None:
    cells = []
    for values in columns.values():
        if type(values) is list and len(values) == 1:
            cells.append(values[0])
        elif type(values) is np.ndarray and values.shape == (1,) and values.dtype.kind not in "mM":
            cells.append(values.item())
        else:
            return None
    return zip(columns, cells, strict=True) if cells else None


def _of_frame(X: Any) -> Iterable[tuple[Any, Any]] | None:
    """Frames are told by name, so as not to import their libraries."""
    kind = type(X)
    match kind.__module__.partition(".")[0], kind.__name__:
        case "pandas", "DataFrame" if len(X) == 1:
            names, cells = X.columns.tolist(), X.to_numpy(object)[0].tolist()
        case "polars", "DataFrame" if len(X) == 1:
            names, cells = X.columns, X.row(0)
        case "pyarrow", "Table" | "RecordBatch" if len(X) == 1:
            names, cells = X.column_names, [column[0].as_py() for column in X.columns]
        case _:
            return None
    return zip(names, cells, strict=True) if len(set(names)) == len(names) > 0 else None
