"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice

import duckdb

from svm_cli.errors import InputError, quoted
from svm_cli.files.examples import Reading
from svm_cli.files.layout import Layout, find_layout, find_separator, records
from svm_cli.files.notation import decimal_mark
from svm_cli.files.sheet import Sheet, TextCells, opened

_WIDE = 300
"""Past so many columns, DuckDB spends longer on planning than Python does on splitting the rows."""


def load_delimited(text: str, reading: Reading, known: Collection[str], notes: list[str]) -> Sheet:
    """`known` holds names that the header is likely to have."""
    separator = find_separator(text)
    if separator == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    layout = find_layout(text, separator, reading.header, known)
    if layout.skipped:
        start = (layout.header or layout.rows[0]).line
        notes.append(f"The table starts on line {start}; what stands above it was skipped.")
    decimal = reading.decimal or decimal_mark((cell for row in layout.rows for cell in row.cells), separator)
    body = _body(text, separator, layout, notes)

    def locate(row: int) -> str:
        return f"row {row + 1} (line {next(islice(records(body, separator), row, None)).line})"

    header = layout.header.cells if layout.header else None
    return Sheet(_cells(body, separator, layout.width), header, locate, decimal)


def _body(text: str, separator: str, layout: Layout, notes: list[str]) -> str:
    """The text with every line emptied that holds no data, so that line numbers stay true."""
    above = layout.rows[0].line - 1
    body = "\n" * above + text.split("\n", above)[-1]
    if line := _first_empty_row(body, separator):
        notes.append(f"Rows whose cells are all empty were skipped; the first is on line {line}.")
    body = re.sub(rf'\n(?:[ \t{separator}]|"")++(?=\n|\Z)', "\n", body)
    # DuckDB sees a quote after one space, but not after more.
    return re.sub(rf'[{separator}]  +"', f'{separator}"', body) if '  "' in body else body


def _first_empty_row(body: str, separator: str) -> int | None:
    """The line of one that has data below it, whose predictions would then stand a row higher."""
    row = re.search(rf'\n *+(?:[{separator}]|"")(?:[ \t{separator}]|"")*+\n', body)
    if row and body[row.end() :].strip(f' \t\n"{separator}'):
        return body.count("\n", 0, row.end())
    return None


def _cells(body: str, separator: str, width: int) -> TextCells:
    try:
        text, count = (_one_cell_a_line(body, separator, width), 1) if width > _WIDE else (body, width)
        with opened(text.encode()) as (database, path):
            table = database.read_csv(
                path,
                auto_detect=False,
                header=False,
                sep=separator,
                quotechar='"',
                escapechar='"',
                columns={f"c{at}": "VARCHAR" for at in range(count)},
            )
            if width == 1:  # a blank line would be a row
                table = table.filter("c0 IS NOT NULL")
            return TextCells(database, table, width)
    except (duckdb.InvalidInputException, csv.Error) as error:
        raise InputError(_fault(body, separator, width) or _quoting_fault(error)) from error


def _one_cell_a_line(body: str, separator: str, width: int) -> str:
    rows = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
    lines = []
    try:
        for cells in filter(None, rows):
            if len(cells) < width or any(cells[width:]):
                raise csv.Error
            lines.append('"' + '"\n"'.join([cell.replace('"', '""') for cell in cells[:width]]) + '"\n')
    except csv.Error as error:
        raise csv.Error(f"Line: {rows.line_num}") from error  # as DuckDB has it
    return "".join(lines)


def _fault(body: str, separator: str, width: int) -> str | None:
    for row in records(body, separator) if body.count('"') % 2 else ():
        if any("\n" in cell for cell in row.cells):
            return f"line {row.line} has an unclosed quote."
    for row in records(body, separator):
        if len(row.cells) != width:
            return (
                f"line {row.line} has {len(row.cells)} cells where {width} are expected: "
                f"{quoted(separator.join(row.cells))}. Look for a missing cell, "
                f"or a {quoted(separator)} in a value that is not in quotes."
            )
    return None


def _quoting_fault(error: Exception) -> str:
    line = re.search(r"Line: (\d+)", str(error))
    return (
        f"{f'line {line[1]}' if line else 'the text'} is not valid CSV. "
        'Quotes must enclose a whole value, and one inside a value is written twice: "5"" pipe".'
    )
