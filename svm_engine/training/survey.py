"""Decides what each column of a training table is. It looks at all the rows, and never at the targets."""

import re

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Coded, Column, Finding, Surveyed, Table, coded
from svm_engine.errors import InvalidInputError, quoted
from svm_engine.model.cells import FLAGS, as_number, as_text, find_name, numbers_in
from svm_engine.training import identifiers
from svm_engine.training.options import Options

_ZERO_PADDED = re.compile(r"0\d+")
_DECORATION = str.maketrans("", "", "%$€£¥, ")
_FEW_CODES = 20
_ADVICE = " If the column is no quantity, name it in options.categorical or options.ignore."


def survey(table: Table, origin: NDArray[np.intp], params: Options) -> Surveyed:
    """`origin` is each row's number in the caller's data, for messages."""
    ignored, categorical = (_named(table, params, option) for option in ("ignore", "categorical"))
    if both := ignored & categorical:
        raise InvalidInputError(f"options.ignore and options.categorical both name {quoted(min(both))}.")
    findings, used = [], {}
    for name, column in table.items():
        if name in ignored:
            finding = Finding(name, "ignored", "as asked")
        elif name in categorical:
            finding, column = Finding(name, "category"), _spelled(coded(column))
        else:
            finding, column = _examine(name, column, origin, is_alone=len(table) - len(ignored) == 1)
        findings.append(finding)
        if finding.kind != "ignored":
            used[name] = column
    if not used:
        reasons = "; ".join(f"{quoted(finding.name)}, {finding.reason}" for finding in findings[:5])
        raise InvalidInputError(
            f"features: every column was left out ({reasons}). Add one with numbers or categories, "
            "or name one in options.categorical."
        )
    return Surveyed(used, findings)


def _named(table: Table, params: Options, option: str) -> set[str]:
    names = set()
    for wanted in getattr(params, option) or ():
        if (name := wanted if wanted in table else find_name(wanted, table)) is None:
            raise InvalidInputError(
                f"options.{option}: there is no column {quoted(wanted)} among {quoted(list(table))}."
            )
        names.add(name)
    return names


def _examine(
    name: str, column: Column, origin: NDArray[np.intp], *, is_alone: bool
) -> tuple[Finding, Column | Coded]:
    if column.dtype.kind in "biuf":
        numbers = numbers_in(name, column, origin, flags=False)
    else:
        cells = coded(column)
        texts = _spelled(cells)
        counts = dict(zip(texts.distinct, np.bincount(texts.codes).tolist(), strict=True))
        is_marked = counts.pop("", 0) and any(cell and not as_text(cell) for cell in cells.distinct)
        are_flags = _are_mostly(counts, {text for text in counts if text.lower() in FLAGS})
        if not are_flags and not _are_quantities(counts, is_marked=bool(is_marked)):
            reason = identifiers.in_text(counts, len(texts))
            return Finding(name, "ignored" if reason else "category", reason), texts
        numbers = numbers_in(name, cells, origin, flags=are_flags, advice=_ADVICE)
    missing = np.isnan(numbers)
    if missing.all():
        return Finding(name, "ignored", "it is empty"), numbers
    if (missing | (numbers == 0) | (numbers == 1)).all():
        return Finding(name, "boolean"), numbers
    reason = "" if is_alone else identifiers.in_numbers(name, numbers[~missing] if missing.any() else numbers)
    return Finding(name, "ignored" if reason else "number", reason), numbers


def _spelled(cells: Coded) -> Coded:
    """Cells that are spelled alike, such as " a" and "a", or "?" and "", become one."""
    texts = coded(np.array([as_text(cell) for cell in cells.distinct], object))
    is_same = len(texts.distinct) == len(cells.distinct)
    return Coded(cells.codes if is_same else texts.codes[cells.codes], texts.distinct)


def _are_quantities(counts: dict[str, int], *, is_marked: bool) -> bool:
    """Whether text is a number column, perhaps with a stray word. `is_marked`: some cell says "?" or "NA".

    Amounts and percentages count, so that they are refused and never become categories.
    """
    numeric = {text for text in counts if as_number(text.translate(_DECORATION) or "-") is not None}
    if not _are_mostly(counts, numeric):
        return False
    if not all(map(str.isdigit, numeric)):
        return True
    if any(map(_ZERO_PADDED.fullmatch, numeric)):  # such as postcodes, which name things
        return False
    # A few whole numbers that repeat, with nothing else to explain why they came as text, were meant as text.
    are_codes = len(numeric) == len(counts) <= min(_FEW_CODES, sum(counts.values()) / 2)
    return is_marked or not are_codes


def _are_mostly(counts: dict[str, int], some: set[str]) -> bool:
    return 2 * len(some) > len(counts) or 2 * sum(counts[text] for text in some) > sum(counts.values())
