"""How numbers and missing values are written in cells."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from svm_cli.errors import InputError, quoted
from svm_cli.files.examples import Column

MISSING = frozenset({"", "?", "NA", "N/A", "NaN", "nan", "null", "NULL"})
"""The same as the server's, so that a file and a data frame give one model."""
FLAGS = {"true": 1.0, "false": 0.0}
EXACT_WHOLE_NUMBERS = 2**53
_ENOUGH_VOTES = 5_000
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}'’\xa0\u202f ]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return re.compile(rf"[-+−]?(?:{digits}(?:e[-+]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("−", "-", ",'’\xa0\u202f "),
    ",": str.maketrans("−,", "-.", ".'’\xa0\u202f "),
}


def parse_number(cell: str, decimal: str) -> float | None:
    return float(cell.translate(_TO_PYTHON[decimal])) if _NUMBER[decimal].fullmatch(cell) else None


def parse_time(cell: str) -> float | None:
    """Seconds since 1970 of an ISO date or time, taken as UTC if it has no zone: what the SDK sends."""
    if _DATE.match(cell):
        with suppress(ValueError):
            time = datetime.fromisoformat(cell)
            return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    return None


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def is_word(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def whole_if_possible(numbers: Column) -> Column:
    exact = (np.abs(numbers) < EXACT_WHOLE_NUMBERS) & (numbers == np.round(numbers))
    return numbers.astype(np.int64) if exact.all() else numbers


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The mark that most numbers can only be read with. Cells such as 1,234 prove nothing."""
    votes: Counter[str] = Counter()
    doubtful = None
    for cell in cells:
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            votes[marks[0]] += 1
            if votes[marks[0]] == _ENOUGH_VOTES:
                break
        elif marks and ("," in cell or ("." in cell and separator == ";")):
            doubtful = cell
    if doubtful and not votes:
        raise InputError(
            f"{quoted(doubtful)} could have decimals or a thousands separator. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )
    return "," if votes[","] > votes["."] else "."
