"""Turns a table into numbers, by what was learned about its columns in training."""

import itertools
import math
from array import array
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine.data import Matrix, Table, shape_of
from svm_engine.errors import InvalidInputError, quoted
from svm_engine.kernels.rows import as_dense
from svm_engine.model.cells import UNKNOWN, Levels, find_name, numbers_in
from svm_engine.model.columns import ColumnInfo

_SPARSE_FROM = 2**22  # cells; a smaller matrix is quicker dense
_ZERO = array("d", [0])
_FEW_ROWS = 16  # so many are read sooner cell by cell than by NumPy


class Encoder:
    """A number or boolean becomes one column, and a category one for each level, in the table's order."""

    def __init__(self, columns: list[ColumnInfo]) -> None:
        self._all = [column.name for column in columns]
        self._used = [column for column in columns if column.kind != "ignored"]
        *self._starts, self._width = itertools.accumulate((len(c.levels) or 1 for c in self._used), initial=0)
        placed = list(zip(self._used, self._starts, strict=True))
        self._numbers = [(c.name, start, c.fill) for c, start in placed if c.is_numeric]
        self._categories = [(c.name, start, Levels(c.levels)) for c, start in placed if c.levels]
        self._levels = {name: levels for name, _, levels in self._categories}

    def __call__(self, table: Table, first_row: int = 0) -> Matrix:
        """Columns are matched by name; any others are ignored."""
        count = shape_of(table)[0]
        if 0 < count <= _FEW_ROWS and (matrix := self._few_rows(table, count)) is not None:
            return matrix
        table, rows = self._renamed(table), range(first_row, first_row + count)
        is_sparse = count * self._width >= _SPARSE_FROM and self._width >= 3 * len(self._used)
        return (self._sparse if is_sparse else self._dense)(table, rows)

    def named(self, matrix: Matrix) -> Table:
        """A plain matrix, taken to have the training table's columns, with or without the ignored ones."""
        names = [column.name for column in self._used]
        if self._categories:
            raise InvalidInputError(
                f"features: the model has categories, so send a table with the columns {quoted(names)}."
            )
        if matrix.shape[1] not in (len(names), len(self._all)):
            raise InvalidInputError(
                f"features: the model takes {len(names)} columns, not {matrix.shape[1]}: {quoted(names)}."
            )
        return dict(
            zip(names if matrix.shape[1] == len(names) else self._all, as_dense(matrix).T, strict=True)
        )

    def _renamed(self, table: Table) -> Table:
        exact = table.keys() & self._all
        found = {c.name: c.name if c.name in exact else find_name(c.name, table, exact) for c in self._used}
        uses = Counter(found.values())
        if missing := [name for name, source in found.items() if source is None or uses[source] > 1]:
            which = (
                f"column {quoted(missing[0])} is" if len(missing) == 1 else f"columns {quoted(missing)} are"
            )
            raise InvalidInputError(f"features: the {which} missing. The table has {quoted(list(table))}.")
        return {name: table[source] for name, source in found.items() if source is not None}

    def _few_rows(self, table: dict[str, Any], count: int) -> NDArray[np.float64] | None:
        """None where something needs more thought, such as a name's letter case or a number sent as text."""
        cells = _ZERO * (count * self._width)
        try:
            for row in range(count):
                first = row * self._width
                for name, start, fill in self._numbers:
                    if math.isfinite(value := table[name].item(row)):
                        cells[first + start] = value
                    elif math.isnan(value) and fill is not None:
                        cells[first + start] = fill
                    else:
                        return None
                for name, start, levels in self._categories:
                    if (at := levels[table[name].item(row)]) != UNKNOWN:
                        cells[first + start + at] = 1.0
        except KeyError, TypeError:
            return None
        return np.ndarray((count, self._width), np.float64, cells)

    def _dense(self, table: Table, rows: range) -> Matrix:
        matrix = np.zeros((len(rows), self._width))
        firsts = np.arange(len(rows)) * self._width
        for column, start in zip(self._used, self._starts, strict=True):
            offsets, values = self._entries(column, table, rows)
            if column.levels:
                matrix.ravel()[firsts + start + offsets] = values
            else:
                matrix[:, start] = values
        return matrix

    def _sparse(self, table: Table, rows: range) -> Matrix:
        shape = len(rows), len(self._used)
        index: Any = np.int32 if math.prod(shape) < 2**31 else np.int64
        indices, data = np.empty(shape, index), np.empty(shape)
        for at, (column, start) in enumerate(zip(self._used, self._starts, strict=True)):
            offsets, data[:, at] = self._entries(column, table, rows)
            indices[:, at] = start + offsets
        starts = np.arange(0, data.size + 1, len(self._used), dtype=index)
        matrix = sparse.csr_array((data.ravel(), indices.ravel(), starts), shape=(len(rows), self._width))
        matrix.eliminate_zeros()
        return matrix

    def _entries(self, column: ColumnInfo, table: Table, rows: range) -> tuple[Any, NDArray[Any]]:
        """Each row has one entry for a column: where it is from the column's start, and its value."""
        if column.levels:
            positions = self._levels[column.name].positions(table[column.name])
            return np.maximum(positions, 0), positions != UNKNOWN
        numbers = numbers_in(column.name, table[column.name], rows, flags=column.kind == "boolean")
        if not (missing := np.isnan(numbers)).any():
            return 0, numbers
        if column.fill is None:
            raise InvalidInputError(
                f"features: the column {quoted(column.name)} has no value in row {rows[missing.argmax()]} "
                "(counted from 0), and this model knows none to fill in. Give it one."
            )
        return 0, np.where(missing, column.fill, numbers)


def in_order(table: Table, first_row: int) -> Matrix:
    """For a model that was trained on a matrix, and so knows no names and no fills."""
    rows = range(first_row, first_row + shape_of(table)[0])
    columns = [numbers_in(name, column, rows, flags=False) for name, column in table.items()]
    return np.column_stack(columns) if columns else np.empty((0, 0))
