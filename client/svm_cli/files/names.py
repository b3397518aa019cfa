"""Finding a column by what a user or a model calls it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from svm_cli.errors import InputError, quoted


def folded(name: str) -> str:
    """A name without what people vary freely: letter case, and spaces for underscores."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def folded_value(text: str) -> str:
    return folded(text).rstrip(".")


def unnamed(position: int) -> str:
    return f"column{position + 1}"


def position_in(name: str) -> int | None:
    """The inverse of `unnamed`."""
    match = re.fullmatch(r"column([1-9]\d{0,8})", name)
    return int(match[1]) - 1 if match else None


class Names:
    def __init__(self, names: Sequence[str]) -> None:
        self.all = list(names)
        self._positions = defaultdict(list)
        for position, name in enumerate(names):
            self._positions[folded(name)].append(position)

    def find(self, name: str) -> int | None:
        alike = self._positions.get(folded(name), [])
        matches = [position for position in alike if self.all[position] == name] or alike
        if len(matches) > 1:
            first, second, *_ = (position + 1 for position in matches)
            raise InputError(f"columns {first} and {second} are both named {quoted(name)}. Rename one.")
        return matches[0] if matches else None

    def choose(self, choice: str, option: str) -> int:
        """The column that an option gives by name or, failing that, by number from 1."""
        if (position := self.find(choice)) is not None:
            return position
        if re.fullmatch(r"[0-9]{1,9}", choice) and 1 <= int(choice) <= len(self.all):
            return int(choice) - 1
        raise InputError(
            f"{option} {quoted(choice)} is not a column. "
            f"Give a number from 1 to {len(self.all)}, or one of {quoted(self.all)}."
        )
