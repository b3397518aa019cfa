"""Cutting rows into parts that each fit a message."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from svm_api.codec import Column, Features
from svm_client.inputs.features import count_rows

PART_BYTES = 2 << 20
"""Half of what gRPC servers and proxies take by default, since sizes are estimates."""
_LEAST_ROW_BYTES = 32
"""Caps a part's rows, and so the size of its answer and the time that it takes."""
_NUMBER_BYTES, _INDEX_BYTES, _TEXT_OVERHEAD = 8, 4, 4
ALL_ROWS = slice(None)


def plan_parts(features: Features, beside: Sequence[Column] = ()) -> list[slice]:
    """Runs of about PART_BYTES, in order. There is always one, and a row is never cut."""
    rows = count_rows(features)
    if rows <= 1:
        return [ALL_ROWS]
    row_bytes = _row_bytes(features) + sum(map(_value_bytes, beside))
    if isinstance(row_bytes, int):
        starts = list(range(0, rows, max(1, PART_BYTES // max(row_bytes, _LEAST_ROW_BYTES))))
    else:
        ends = np.cumsum(np.maximum(row_bytes, _LEAST_ROW_BYTES))
        starts = [0, *(np.flatnonzero(np.diff(ends // PART_BYTES)) + 1).tolist()]
    return [ALL_ROWS] if len(starts) == 1 else [slice(*bounds) for bounds in pairwise([*starts, rows])]


def take_rows(features: Features, rows: slice) -> Features:
    if rows is ALL_ROWS:
        return features
    if isinstance(features, dict):
        return {name: values[rows] for name, values in features.items()}
    return features[rows]


def _row_bytes(features: Features) -> Any:
    """One int if all rows are alike, or else an array."""
    if isinstance(features, np.ndarray):
        return features.shape[1] * (4 if features.dtype == np.float32 else _NUMBER_BYTES)
    if isinstance(features, dict):
        return sum(map(_value_bytes, features.values()))
    return np.diff(features.indptr).astype(np.int64) * (_NUMBER_BYTES + _INDEX_BYTES) + _INDEX_BYTES


def _value_bytes(column: Column) -> Any:
    if column.dtype != object:
        return _NUMBER_BYTES
    return np.fromiter(map(len, column), np.int64, len(column)) + _TEXT_OVERHEAD
