"""A delimited or Parquet file's cells, loaded by DuckDB but not yet given a meaning."""

import re
import tempfile
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import duckdb
import numpy as np

from svm_cli.errors import InputError, quoted
from svm_cli.files.examples import Column, Reading
from svm_cli.files.layout import find_layout, find_separator, records
from svm_cli.files.names import Names, unnamed
from svm_cli.files.notation import decimal_mark

_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\([\d,]+\)")


@dataclass
class Sheet:
    """The cells lie in the table `cells`, as c0, c1, ..., so that no name of the user's is ever SQL."""

    database: duckdb.DuckDBPyConnection
    header: list[str] | None
    plain_numbers: list[str]
    """For each column, the SQL that gives its cells as numbers, or NULL for one that needs a closer look."""
    locate: Callable[[int], str]
    """Words by which a person finds a row, given its index."""
    decimal: str = "."
    declared_text: Collection[int] = ()

    @property
    def width(self) -> int:
        return len(self.plain_numbers)

    @cached_property
    def names(self) -> Names:
        return Names([name or unnamed(at) for at, name in enumerate(self.header or [""] * self.width)])

    @cached_property
    def numbers(self) -> list[Column]:
        """Each column's plainly written numbers, and NaN elsewhere."""
        selected = ", ".join(f"{sql} AS c{at}" for at, sql in enumerate(self.plain_numbers))
        columns = self.database.execute(f"SELECT {selected} FROM cells").fetchnumpy()
        return [np.ma.filled(np.asanyarray(column), np.nan) for column in columns.values()]

    def texts(self, at: int) -> Column:
        query = f"SELECT coalesce(c{at}::VARCHAR, '') AS text FROM cells"
        cells = self.database.execute(query).fetchnumpy()["text"].tolist()
        tidied = {cell: _tidy(cell) for cell in set(cells)}
        return np.array([tidied[cell] for cell in cells], dtype=object)


def load_delimited(text: str, reading: Reading, known: Collection[str], notes: list[str]) -> Sheet:
    separator = find_separator(text)
    if separator == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    layout = find_layout(text, separator, reading.header, known)
    if layout.skipped:
        start = (layout.header or layout.rows[0]).line
        notes.append(f"The table starts on line {start}; what stands above it was skipped.")
    decimal = reading.decimal or decimal_mark((cell for row in layout.rows for cell in row.cells), separator)
    width, first_line = layout.width, layout.rows[0].line
    body = _without_blank_rows(text.split("\n", first_line - 1)[-1], separator)

    def locate(row: int) -> str:
        record = next(islice(records(body, separator), row, None))
        return f"row {row + 1} (line {record.line + first_line - 1})"

    try:
        database = _load_csv(body, separator, width)
    except duckdb.Error as error:
        raise InputError(_malformed(body, separator, width, first_line) or _first_line(error)) from error
    header = [_tidy(name) for name in layout.header.cells] if layout.header else None
    plain_numbers = [_plain_number(f"c{at}", decimal) for at in range(width)]
    return Sheet(database, header, plain_numbers, locate, decimal)


def load_parquet(content: bytes) -> Sheet:
    try:
        with _staged(content) as (database, path):
            file = database.read_parquet(path)
            names, types = file.columns, [str(kind) for kind in file.types]
            file.project(", ".join(f"#{at + 1} AS c{at}" for at in range(len(names)))).create("cells")
    except duckdb.Error as error:
        raise InputError("the Parquet file is damaged or cut short. Export it again.") from error
    if not database.table("cells").shape[0]:
        raise InputError("the file has no rows of data.")
    numeric = {at for at, kind in enumerate(types) if _NUMERIC_TYPE.fullmatch(kind)}
    return Sheet(
        database,
        header=["" if name == "__index_level_0__" else _tidy(name) for name in names],
        plain_numbers=[f"c{at}::DOUBLE" if at in numeric else "NULL::DOUBLE" for at in range(len(types))],
        locate=lambda row: f"row {row + 1}",
        declared_text={at for at, kind in enumerate(types) if at not in numeric and kind != "BOOLEAN"},
    )


@contextmanager
def _staged(content: bytes) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    """DuckDB takes a path as a glob or a URL, so it gets a private copy under a name of ours."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
        }
    )
    database.execute("SET enable_progress_bar = false")
    with tempfile.NamedTemporaryFile(prefix="svm-") as file:
        file.write(content)
        file.flush()
        yield database, file.name


def _load_csv(body: str, separator: str, width: int) -> duckdb.DuckDBPyConnection:
    with _staged(body.encode()) as (database, path):
        database.read_csv(
            path,
            auto_detect=False,
            header=False,
            sep=separator,
            quotechar='"',
            escapechar='"',
            columns={f"c{at}": "VARCHAR" for at in range(width)},
        ).create("cells")
    if width == 1:  # only here is a blank line a row to DuckDB
        database.execute("DELETE FROM cells WHERE c0 IS NULL")
    return database


def _without_blank_rows(text: str, separator: str) -> str:
    """Empties the lines that hold no value, and so keeps the line numbers."""
    return re.sub(rf'\n(?:[ \t{separator}]|"")++(?=\n|\Z)', "\n", text)


def _plain_number(column: str, decimal: str) -> str:
    # DuckDB would read the codes 1_2 and 007 as numbers.
    doubtful = f"contains({column}, '_') OR ltrim({column}) GLOB '0[0-9]*'"
    if decimal == ",":
        doubtful, column = f"{doubtful} OR contains({column}, '.')", f"replace({column}, ',', '.')"
    return f"CASE WHEN {doubtful} THEN NULL ELSE TRY_CAST({column} AS DOUBLE) END"


def _malformed(body: str, separator: str, width: int, first_line: int) -> str | None:
    """What DuckDB refused, in words that count lines as the user's file does."""
    rows = [replace(row, line=row.line + first_line - 1) for row in records(body, separator)]
    for row in rows if body.count('"') % 2 else ():
        if any("\n" in cell for cell in row.cells):
            return f"line {row.line} has an unclosed quote."
    for row in rows:
        if len(row.cells) != width:
            return (
                f"line {row.line} has {len(row.cells)} cells where {width} are expected: "
                f"{quoted(separator.join(row.cells))}. Look for a missing cell, "
                f"or a {quoted(separator)} in a value that is not in quotes."
            )
    return None


def _first_line(error: duckdb.Error) -> str:
    return str(error).partition("\n")[0]


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\0"))
