"""Where the table lies in delimited text: its separator, its header and what stands above it.

DuckDB's own sniffer is not asked, because it drops rows without a word: those above a ragged one,
and those that start with "#". Here nothing is skipped but titles, and what lies above a header.
"""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from svm_cli.errors import InputError
from svm_cli.files.names import folded
from svm_cli.files.notation import MISSING, is_number, is_word

# The first wins a tie: a semicolon file with decimal commas splits evenly at its commas too.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 1 << 18
_MOST_LINES_ABOVE = 50


@dataclass(frozen=True)
class Record:
    line: int
    """The line on which it starts, from 1."""
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Layout:
    header: Record | None
    rows: list[Record]
    """The first rows of data."""
    skipped: list[Record]

    @property
    def width(self) -> int:
        return len(self.header.cells) if self.header else _usual_width(self.rows)


def records(text: str, separator: str) -> Iterator[Record]:
    """Every record that is not blank."""
    csv.field_size_limit(1 << 30)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        record = Record(line, [cell.strip() for cell in cells])
        if record.filled:
            yield record
        line = reader.line_num + 1


def find_separator(text: str) -> str:
    """The separator that gives the most rows of one width. Spaces count only if no other splits a row."""
    agreement = {separator: _agreement(_sample(text, separator)) for separator in _SEPARATORS}
    if any(agreement.values()):
        return max(agreement, key=agreement.__getitem__)
    return " " if _agreement(_sample(text, " ")) else ","


def find_layout(text: str, separator: str, has_header: bool | None, known: Collection[str]) -> Layout:
    """`known` holds names that the header is likely to have."""
    sample = _without_trailing_separators(_sample(text, separator))
    if not sample:
        raise InputError("the file is empty.")
    header = None if has_header is False else _named_header(sample, known) or _evident_header(sample)
    if known and len(sample) == 1 and not _named_header(sample, known):
        header = None  # one row of categories to predict
    if header:
        start = sample.index(header)
    else:
        start = len(list(takewhile(_is_title, sample))) if _usual_width(sample) > 1 else 0
        header = sample[start] if has_header and start < len(sample) else None
    rows = sample[start + bool(header) :]
    if not rows:
        raise InputError("the file has no rows of data.")
    return Layout(header, rows, sample[:start])


def _sample(text: str, separator: str) -> list[Record]:
    end = _SAMPLE_CHARACTERS
    for _ in range(10):  # whole lines, and a few of them however wide they are
        end = text.find("\n", end) + 1 or len(text)
    return list(islice(records(text[:end], separator), _SAMPLE_ROWS))


def _without_trailing_separators(sample: list[Record]) -> list[Record]:
    """Some programs end the header with a separator but not the rows, or the other way round."""
    width = _usual_width(sample)
    rows_end_empty = not any(record.cells[-1] for record in _lower_half(sample))
    if rows_end_empty and any(len(record.filled) == len(record.cells) == width - 1 > 1 for record in sample):
        width -= 1
    return [row if any(row.cells[width:]) else Record(row.line, row.cells[:width]) for row in sample]


def _lower_half(sample: list[Record]) -> list[Record]:
    """Rows that are clear of any title and header."""
    return sample[len(sample) // 2 :]


def _usual_width(sample: list[Record]) -> int:
    widths = Counter(len(record.cells) for record in reversed(_lower_half(sample)))
    return max(widths, key=widths.__getitem__, default=0)


def _agreement(sample: list[Record]) -> int:
    width = _usual_width(sample)
    return sum(len(record.cells) == width for record in sample) if width > 1 else 0


def _is_title(record: Record) -> bool:
    return record.cells[0].startswith("# ") or (
        record.filled == record.cells[:1] and is_word(record.cells[0])
    )


def _named_header(sample: list[Record], known: Collection[str]) -> Record | None:
    if not known:
        return None
    names = {folded(name) for name in known}

    def matches(record: Record) -> int:
        return len(names & {folded(cell) for cell in record.cells})

    top = sample[:_MOST_LINES_ABOVE]
    best = next((record for record in top if set(known) <= set(record.cells)), None) or max(top, key=matches)
    # Names can be numbers, which a row of data may hold by chance.
    has_word = any(is_word(cell) and folded(cell) in names for cell in best.cells)
    enough = len(names) / 2 if has_word else max(len(names) - 1, 2)
    return best if matches(best) > enough and (len(best.cells) > 1 or len(names) <= 2) else None


def _evident_header(sample: list[Record]) -> Record | None:
    """The fullest row above the data that is unlike the data."""
    width = _usual_width(sample)
    table = [record for record in sample if len(record.cells) == width]
    full = [record for record in table if len(record.filled) > width / 2]
    numeric = _numeric_columns(_lower_half(table))
    if numeric:
        above = list(takewhile(lambda record: _names_numbers(record, numeric, table), full))
    else:
        above = [record for record in full[:1] if _names_categories(record, table)]
    return max(above, key=lambda record: len(set(record.filled)), default=None)


def _numeric_columns(rows: list[Record]) -> list[int]:
    columns = zip(*(row.cells for row in rows), strict=True)
    return [at for at, cells in enumerate(columns) if sum(map(is_number, cells)) > sum(map(is_word, cells))]


def _strangers(record: Record, table: list[Record]) -> list[int]:
    """The columns in which no other row has this record's cell."""
    others = [row for row in table if row is not record]
    return [at for at, cell in enumerate(record.cells) if all(row.cells[at] != cell for row in others)]


def _names_categories(record: Record, table: list[Record]) -> bool:
    """Categories recur and names do not. An identifier never recurs, so it says nothing."""
    columns = set(range(len(record.cells)))
    telling = columns - set(_strangers(table[-1], table)) or columns
    return len(telling.intersection(_strangers(record, table))) > len(telling) / 2


def _names_numbers(record: Record, numeric: list[int], table: list[Record]) -> bool:
    cells = [record.cells[at] for at in numeric if record.cells[at] not in MISSING]
    return sum(map(is_word, cells)) > len(cells) / 2 or _is_numbered_header(record, table)


def _is_numbered_header(record: Record, table: list[Record]) -> bool:
    """Names that count up, as wavelengths, years and a data frame's default names do."""
    if not _counts_up(record) or sum(map(_counts_up, table)) > len(table) / 2:
        return False
    if record.cells == [str(at) for at in range(len(record.cells))]:
        return not all(cell.isdigit() for row in table for cell in row.cells)
    # An identifier is a stranger in every row, so it says nothing about this one.
    unusual = set(_strangers(record, table)) - set(_strangers(table[-1], table))
    words = [at for at in _strangers(record, table) if is_word(record.cells[at])]
    return any(at in unusual or is_number(table[-1].cells[at]) for at in words)


def _counts_up(record: Record) -> bool:
    plain = (cell for cell in record.cells if cell.replace(".", "", 1).isdecimal())
    numbers = [float(cell) for cell in plain]
    return len(numbers) >= max(3, len(record.cells) / 2) and all(a < b for a, b in pairwise(numbers))
