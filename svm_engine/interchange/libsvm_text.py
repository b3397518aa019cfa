"""The lines of LIBSVM's model and range files. A fault is reported with its line number."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from svm_engine.errors import InvalidInputError, quoted
from svm_engine.kernels.function import KernelName

KERNELS: dict[str, KernelName] = {
    "linear": "linear",
    "polynomial": "poly",
    "rbf": "rbf",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}
MOST_FEATURES = 2**27  # a range file's arrays, and a linear model's slopes, are dense


class Lines:
    """The words of each line that has any."""

    def __init__(self, text: str, what: str) -> None:
        self._what, self._number = what, 0
        self._lines = iter(text.removeprefix("\ufeff").splitlines())

    def __iter__(self) -> Iterator[list[str]]:
        for line in self._lines:
            self._number += 1
            if words := line.split():
                yield words

    def take(self) -> list[str]:
        for words in self:
            return words
        raise ValueError("the file ends too soon")

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise InvalidInputError(f"The {self._what}, line {self._number}: {error}.") from None


def number(word: str) -> float:
    try:
        if math.isfinite(value := float(word)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{quoted(word)} is not a finite number")


def numbers(words: list[str], count: int) -> list[float]:
    if len(words) != count:
        raise ValueError(f"{count} values are expected here, not {len(words)}")
    return [number(word) for word in words]


def whole(word: str, lowest: int = 0, highest: int = MOST_FEATURES) -> int:
    if not (value := number(word)).is_integer() or not lowest <= value <= highest:
        raise ValueError(f"{quoted(word)} is not a whole number from {lowest:,} to {highest:,}")
    return int(value)


def spelled(*values: float) -> str:
    """With every digit."""
    return " ".join(repr(float(value)).removesuffix(".0") for value in values)
