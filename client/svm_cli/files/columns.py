"""Gives a sheet's column its meaning: numbers, booleans or text."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from svm_cli.errors import InputError, quoted
from svm_cli.files.examples import Column
from svm_cli.files.notation import (
    EXACT_WHOLE_NUMBERS,
    FLAGS,
    MISSING,
    is_number,
    parse_number,
    parse_time,
    whole_if_possible,
)
from svm_cli.files.sheet import Sheet

_ZERO_PADDED = re.compile(r"0\d+")
_UNITS = str.maketrans("", "", "%$€£¥")


def as_text(sheet: Sheet, at: int) -> Column:
    return np.array(["" if cell in MISSING else cell for cell in sheet.texts(at)], dtype=object)


def as_numbers(sheet: Sheet, at: int, advice: str = "") -> Column:
    numbers: Column = sheet.numbers[at]
    unread = np.flatnonzero(np.isnan(numbers))
    if not unread.size:
        return numbers
    cells = sheet.unread(at)
    values = {cell: _value(cell, sheet.decimal) for cell in dict.fromkeys(cells)}
    for cell, value in values.items():
        if value is None:
            row = unread[cells.tolist().index(cell)]
            raise InputError(
                f"column {quoted(sheet.names.all[at])} holds numbers, but {sheet.locate(int(row))} has "
                f"{quoted(cell)}. Correct it, or leave the cell empty if it is missing.{advice}"
            )
    numbers = numbers.copy()
    numbers[unread] = [values[cell] for cell in cells]
    return numbers


def as_numbers_or_times(sheet: Sheet, at: int) -> Column:
    """Times count only where there is no number: among numbers, one is a spreadsheet's mistake."""
    if np.isnan(sheet.numbers[at]).all():
        cells = sheet.unread(at)
        seconds = {cell: np.nan if cell in MISSING else parse_time(cell) for cell in set(cells)}
        if None not in seconds.values():
            return np.array([seconds[cell] for cell in cells])
    return as_numbers(sheet, at)


def as_flags(sheet: Sheet, at: int) -> Column:
    """Booleans, or 0, 1 and NaN if some are missing."""
    numbers = as_numbers(sheet, at)
    return numbers.astype(bool) if np.isin(numbers, (0, 1)).all() else numbers


def as_found(sheet: Sheet, at: int) -> Column:
    """A training column, as the kind that its cells show."""
    if declared := sheet.declared.get(at):
        return (as_numbers_or_times if declared == "time" else as_text)(sheet, at)
    if MISSING.issuperset(sheet.unread(at)):
        return as_numbers(sheet, at)
    texts = as_text(sheet, at)
    cells = texts[texts != ""].tolist()
    if all(cell.lower() in FLAGS for cell in set(cells)):
        return as_flags(sheet, at)
    if _are_codes(set(cells)) or not _are_mostly_numbers(cells):
        return texts
    return as_numbers(
        sheet, at, f" If the column is no quantity, pass --categorical {at + 1} or --ignore {at + 1}."
    )


def as_targets(sheet: Sheet, at: int) -> Column:
    """Training targets, in a type that gives labels back as they were written."""
    values = as_found(sheet, at)
    if values.dtype == object:
        return values
    if np.isnan(sheet.numbers[at]).all() and any(cell.lower() in FLAGS for cell in sheet.texts(at)):
        return as_text(sheet, at)
    if np.abs(values).max() >= EXACT_WHOLE_NUMBERS and all(map(str.isdigit, sheet.texts(at))):
        return as_text(sheet, at)
    return whole_if_possible(values)


def as_labels(sheet: Sheet, at: int, classes: Sequence[Any]) -> Column:
    """Targets to judge a model by, in the type of its classes."""
    if any(isinstance(label, str) for label in classes):
        return as_text(sheet, at)
    if any(isinstance(label, bool) for label in classes):
        return as_flags(sheet, at)
    return whole_if_possible(as_numbers(sheet, at)) if classes else as_numbers(sheet, at)


def _value(cell: str, decimal: str) -> float | None:
    return np.nan if cell in MISSING else FLAGS.get(cell.lower(), parse_number(cell, decimal))


def _are_codes(distinct: set[str]) -> bool:
    """Digits with leading zeros, such as postcodes, name things and do not measure them."""
    return any(map(_ZERO_PADDED.fullmatch, distinct)) and not any(
        "." in cell or "," in cell for cell in distinct
    )


def _are_mostly_numbers(cells: list[str]) -> bool:
    """Amounts and percentages count, so that they are refused and never become categories."""
    distinct = set(cells)
    numeric = {cell for cell in distinct if is_number(cell.translate(_UNITS).strip())}
    return 2 * len(numeric) > len(distinct) or 2 * sum(cell in numeric for cell in cells) > len(cells)
