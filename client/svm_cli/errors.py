"""The failure that the command itself finds, as opposed to one that the server reports."""

import reprlib

_SHORT = reprlib.Repr(maxstring=60, maxlist=20)


class InputError(Exception):
    """A file or an option cannot be used. The message names the cause and the fix."""


def quoted(value: object) -> str:
    """A user's value, escaped and cut short."""
    return _SHORT.repr(value)
