"""A delimited or Parquet file's cells, loaded by DuckDB but not yet given a meaning."""

import tempfile
import unicodedata
from collections.abc import Callable, Mapping
from typing import Literal

import duckdb
import numpy as np

from svm_cli.files.examples import Column
from svm_cli.files.names import Names, unnamed

type Reader = Callable[[duckdb.DuckDBPyConnection, str], duckdb.DuckDBPyRelation]

# DuckDB would read the codes 1_2 and 007 as numbers, so those are left for a closer look.
_CODE = "contains(cell, '_') OR ltrim(cell) GLOB '0[0-9]*'"
_PLAIN_NUMBER = {
    ".": f"CASE WHEN NOT ({_CODE}) THEN TRY_CAST(cell AS DOUBLE) END",
    ",": f"CASE WHEN NOT ({_CODE} OR contains(cell, '.')) "
    "THEN TRY_CAST(replace(cell, ',', '.') AS DOUBLE) END",
}


class Cells:
    """A file's cells as one long column, row after row: DuckDB is slow on thousands of columns."""

    def __init__(self, content: bytes, read: Reader, width: int | None = None) -> None:
        """With a `width`, the file is that long column already."""
        settings = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
        self._database = duckdb.connect(config={**settings, "temp_directory": ""})
        self._database.execute("SET enable_progress_bar = false")
        # DuckDB takes a path as a glob or a URL, so it gets a private copy under a name of ours.
        with tempfile.NamedTemporaryFile(prefix="svm-") as file:
            file.write(content)
            file.flush()
            table = read(self._database, file.name)
            self.names, self.types = table.columns, [str(kind) for kind in table.types]
            row = ", ".join(f"#{at + 1}::VARCHAR" for at in range(len(self.names)))
            table.project(f"unnest([{row}]) AS cell").create("cells")
        self.width = width or len(self.names)

    def parsed(self, decimal: str) -> tuple[Column, Column]:
        """By row and column: the plainly written numbers with NaN elsewhere, and the text of those others."""
        numbers = self._fetch(f"SELECT coalesce({_PLAIN_NUMBER[decimal]}, 'NaN') FROM cells")
        others = np.empty(len(numbers), dtype=object)
        if (unread := np.isnan(numbers)).any():
            others[unread] = self._texts(f"isnan(coalesce({_PLAIN_NUMBER[decimal]}, 'NaN'))")
        return numbers.reshape(-1, self.width), others.reshape(-1, self.width)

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
        numbers, others = cells.parsed(decimal)
        self.numbers = np.ascontiguousarray(numbers.T)
        """Each column's plainly written numbers, and NaN elsewhere."""
        self._others = others.T

    def unread(self, at: int) -> Column:
        """The text of a column's cells that are NaN in `numbers`."""
        cells: Column = self._others[at][np.isnan(self.numbers[at])]
        return cells

    def texts(self, at: int) -> Column:
        return self.unread(at) if np.isnan(self.numbers[at]).all() else self._cells.column(at)


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\0"))
