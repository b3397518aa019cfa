"""Parquet files."""

import re

import duckdb
import numpy as np

from svm_cli.errors import InputError
from svm_cli.files.examples import Column
from svm_cli.files.sheet import Sheet, TextCells, opened

_IN_NUMPY = re.compile(r"U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|BOOLEAN")
_NOT_TEXT = re.compile(rf"{_IN_NUMPY.pattern}|U?HUGEINT|DECIMAL\([\d, ]+\)")
_PANDAS_INDEX = "__index_level_0__"


def load_parquet(content: bytes) -> Sheet:
    try:
        with opened(content) as (database, path):
            cells = _TypedCells(database, database.read_parquet(path))
    except duckdb.Error as error:
        raise InputError("the Parquet file is damaged or cut short. Export it again.") from error
    sheet = Sheet(
        cells,
        header=["" if name == _PANDAS_INDEX else name for name in cells.names],
        locate=lambda row: f"row {row + 1}",
        declared={
            at: "time" if kind.startswith(("DATE", "TIMESTAMP")) else "text"
            for at, kind in enumerate(cells.types)
            if not _NOT_TEXT.fullmatch(kind)
        },
    )
    if not sheet.numbers.size:
        raise InputError("the file has no rows of data.")
    return sheet


class _TypedCells:
    """Columns whose type NumPy has are taken as they are. Only the rest go by way of text."""

    def __init__(self, database: duckdb.DuckDBPyConnection, table: duckdb.DuckDBPyRelation) -> None:
        self.names, self.types = table.columns, [str(kind) for kind in table.types]
        self.width = len(self.names)
        typed = [at for at, kind in enumerate(self.types) if _IN_NUMPY.fullmatch(kind)]
        self._written = sorted(set(range(self.width)).difference(typed))

        def cast(at: int) -> str:
            """A float32 0.1 is the 0.1 of a CSV file, not 0.10000000149."""
            return "::VARCHAR::DOUBLE" if self.types[at] == "FLOAT" else ""

        def some(positions: list[int]) -> duckdb.DuckDBPyRelation:
            return table.project(", ".join(f"#{at + 1}{cast(at)} AS c{at}" for at in positions))

        self._arrays = dict(zip(typed, some(typed).fetchnumpy().values(), strict=True)) if typed else {}
        if self._written:
            self._text = TextCells(database, some(self._written), len(self._written))

    def parsed(self, decimal: str) -> tuple[Column, Column]:
        parts = {at: self._parsed_array(at) for at in self._arrays}
        if self._written:
            parts |= zip(self._written, zip(*self._text.parsed(decimal), strict=True), strict=True)
        numbers, others = zip(*(parts[at] for at in range(self.width)), strict=True)
        return np.array(numbers), np.array(others)

    def column(self, at: int) -> Column:
        if at not in self._arrays:
            return self._text.column(self._written.index(at))
        array = self._arrays[at]
        texts = (
            np.where(array, "true", "false") if self.types[at] == "BOOLEAN" else np.asarray(array).astype(str)
        )
        return np.where(np.ma.getmaskarray(array), "", texts).astype(object)

    def _parsed_array(self, at: int) -> tuple[Column, Column]:
        array = self._arrays[at]
        if self.types[at] == "BOOLEAN":
            return np.full(len(array), np.nan), self.column(at)
        return np.ma.filled(array.astype(np.float64), np.nan), np.full(len(array), "", object)
