"""A delimited or Parquet file's cells, loaded by DuckDB but not yet given a meaning."""

import tempfile
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Literal, Protocol

import duckdb
import numpy as np

from svm_cli.files.examples import Column
from svm_cli.files.names import Names, unnamed

# DuckDB would read the codes 1_2 and 007 as numbers, so those are left for a closer look.
_CODE = "contains(cell, '_') OR ltrim(cell) GLOB '0[0-9]*'"
_PLAIN_NUMBER = {
    ".": f"CASE WHEN NOT ({_CODE}) THEN TRY_CAST(cell AS DOUBLE) END",
    ",": f"CASE WHEN NOT ({_CODE} OR contains(cell, '.')) "
    "THEN TRY_CAST(replace(cell, ',', '.') AS DOUBLE) END",
}


class Cells(Protocol):
    width: int

    def parsed(self, decimal: str) -> tuple[Column, Column]:
        """By column and row: the plainly written numbers with NaN elsewhere, and the text of those others."""

    def column(self, at: int) -> Column:
        """As text."""


@contextmanager
def opened(content: bytes) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """A database, and the path at which it finds the content."""
    settings = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    database = duckdb.connect(config={**settings, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    # DuckDB takes a path as a glob or a URL, so it gets a private copy under a name of ours.
    with tempfile.NamedTemporaryFile(prefix="svm-") as file:
        file.write(content)
        file.flush()
        yield database, file.name


class TextCells:
    """A table's cells as one long column of text, row after row: DuckDB is slow on thousands of columns."""

    def __init__(
        self, database: duckdb.DuckDBPyConnection, table: duckdb.DuckDBPyRelation, width: int
    ) -> None:
        """The table has `width` columns, or is that long column already."""
        self._database, self.width = database, width
        row = ", ".join(f"#{at + 1}::VARCHAR" for at in range(len(table.columns)))
        table.project(f"unnest([{row}]) AS cell").create("cells")

    def parsed(self, decimal: str) -> tuple[Column, Column]:
        numbers = self._fetch(f"SELECT coalesce({_PLAIN_NUMBER[decimal]}, 'NaN') FROM cells")
        others = np.empty(len(numbers), dtype=object)
        if (unread := np.isnan(numbers)).any():
            others[unread] = self._texts(f"isnan(coalesce({_PLAIN_NUMBER[decimal]}, 'NaN'))")
        return np.ascontiguousarray(numbers.reshape(-1, self.width).T), others.reshape(-1, self.width).T

    def column(self, at: int) -> Column:
        return self._texts(f"rowid % {self.width} = {at}")

    def _texts(self, condition: str) -> Column:
        cells = self._fetch(f"SELECT coalesce(cell, '') FROM cells WHERE {condition}").tolist()
        tidied = {cell: tidy(cell) for cell in set(cells)}
        return np.array([tidied[cell] for cell in cells], dtype=object)

    def _fetch(self, query: str) -> Column:
        (column,) = self._database.execute(query).fetchnumpy().values()
        return np.asarray(column)


class Sheet:
    def __init__(
        self,
        cells: Cells,
        header: list[str] | None,
        locate: Callable[[int], str],
        decimal: str = ".",
        declared: Mapping[int, Literal["text", "time"]] = frozendict(),
    ) -> None:
        """`locate` gives the words by which a person finds a row; `declared`, the file's own types."""
        self._cells = cells
        self.header = [tidy(name) for name in header] if header else None
        self.width = cells.width
        self.names = Names([name or unnamed(at) for at, name in enumerate(self.header or [""] * self.width)])
        self.locate, self.decimal, self.declared = locate, decimal, declared
        numbers, self._others = cells.parsed(decimal)
        self.numbers = numbers
        """Each column's plainly written numbers, and NaN elsewhere."""

    def unread(self, at: int) -> Column:
        """The text of a column's cells that are NaN in `numbers`."""
        cells: Column = self._others[at][np.isnan(self.numbers[at])]
        return cells

    def texts(self, at: int) -> Column:
        return self.unread(at) if np.isnan(self.numbers[at]).all() else self._cells.column(at)


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\0"))
