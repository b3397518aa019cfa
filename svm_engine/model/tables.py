"""Turns a table into numbers, by what was learned about its columns in training."""

import numpy as np

from svm_engine.data import Matrix, Table
from svm_engine.errors import InvalidInputError, quoted
from svm_engine.model.columns import ColumnInfo


def encode(table: Table, columns: list[ColumnInfo]) -> Matrix:
    """Columns are matched by name; any others are ignored."""
    for column in columns:
        if column.name not in table:
            raise InvalidInputError(f"features: the column {quoted(column.name)} is missing.")
        if table[column.name].dtype.kind not in "biuf":
            raise InvalidInputError(f"features: the column {quoted(column.name)} must hold numbers.")
    return np.column_stack([table[column.name] for column in columns]).astype(np.float64, copy=False)
