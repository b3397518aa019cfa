"""How the codec refuses."""

import reprlib

_SHORT = reprlib.Repr(maxstring=60, maxother=60)


class MalformedError(ValueError):
    """A message contradicts itself, or a value has no place in one. The text names the field and the fix."""


def quoted(value: object) -> str:
    """A caller's value, escaped and cut short."""
    return _SHORT.repr(value)
