"""What a table's cell means, in whichever type it arrives."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Coded, Column, coded
from svm_engine.errors import InvalidInputError, quoted

type Cell = str | float | int | bool | None

UNKNOWN = -1
FLAGS = {"true": 1.0, "false": 0.0}
_MISSING = frozenset({"", "?", "NA", "N/A", "NaN", "nan", "null", "NULL"})
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)
_WHOLE = re.compile(r"[+-]?\d{1,19}", re.ASCII)


def as_text(cell: Cell) -> str:
    """A category's spelling: one for 1 and 1.0, and the empty one for any missing value."""
    if isinstance(cell, bool | np.bool):
        return "true" if cell else "false"
    text = "" if cell is None else str(cell).strip()
    if isinstance(cell, float):
        text = text.removesuffix(".0") if cell else "0"
    return "" if text in _MISSING else text


def as_number(text: str, *, flags: bool = False) -> float | None:
    """Of `as_text`'s result. NaN if it is missing, and None if it is a word."""
    if _NUMBER.fullmatch(text):
        return float(text)
    return math.nan if not text else FLAGS.get(text.lower()) if flags else None


def numbers_in(
    name: str, column: Column | Coded, rows: NDArray[np.intp] | range, *, flags: bool, advice: str = ""
) -> NDArray[np.float64]:
    """Finite numbers, and NaN for those that are missing. `rows` numbers the cells for a message."""

    def refusal(at: Any, problem: str) -> InvalidInputError:
        return InvalidInputError(
            f"features: the column {quoted(name)} holds {'booleans' if flags else 'numbers'}, but row "
            f"{rows[at]} (counted from 0) {problem}. Correct it, or leave it empty to have it filled.{advice}"
        )

    if isinstance(column, Coded) or column.dtype.kind not in "biuf":
        column = coded(column)
        values = [as_number(as_text(cell), flags=flags) for cell in column.distinct]
        if None in values:
            at = np.array([value is None for value in values])[column.codes].argmax()
            raise refusal(at, f"has {quoted(column.distinct[column.codes[at]])}")
        column = np.array(values)[column.codes]
    if column.dtype.kind == "f" and (infinite := np.isinf(column)).any():
        raise refusal(infinite.argmax(), "is infinite")
    return column.astype(np.float64, copy=False)


class Levels(dict[Cell, int]):
    """A category's cell to the position of its level, or UNKNOWN. It never remembers a caller's values."""

    def __init__(self, levels: list[str]) -> None:
        super().__init__((level, at) for at, level in enumerate(levels))
        self._by_value: dict[float | None, int] = {}
        for at, level in enumerate(levels):
            value = _value(level)
            self._by_value[value] = UNKNOWN if value in self._by_value else at  # "01" and "1" differ
        self._by_value[None] = UNKNOWN

    def __missing__(self, cell: Cell) -> int:
        if (text := as_text(cell)) in self:
            return self[text]
        # A number has lost its spelling. Text that kept an unusual one, such as "01", means something by it.
        is_plain = text.lower() in FLAGS or text.removesuffix(".0") == as_text(_value(text))
        return self._by_value.get(_value(text), UNKNOWN) if is_plain else UNKNOWN

    def positions(self, column: Column | Coded) -> NDArray[np.int32]:
        column = coded(column)
        return np.array([self[cell] for cell in column.distinct], np.int32)[column.codes]


def _value(text: str) -> float | None:
    """Whole numbers stay exact, however long."""
    return int(text) if _WHOLE.fullmatch(text) else as_number(text, flags=True) if text else None


def find_name(name: str, given: Iterable[str], taken: Iterable[str] = ()) -> str | None:
    """The one of `given` that is `name`, perhaps in another letter case. Those `taken` are not free."""
    folded = name.strip().casefold()
    alike = [other for other in given if other.strip().casefold() == folded]
    if name in alike:
        return name
    alike = [other for other in alike if other not in taken]
    if len(alike) > 1:
        raise InvalidInputError(
            f"features: {quoted(name)} could be any of {quoted(alike)}. Spell it exactly."
        )
    return alike[0] if alike else None
