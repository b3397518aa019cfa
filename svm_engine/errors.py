"""What can go wrong, in the engine's own terms. Each message names the cause and, where it can, the fix."""

import reprlib

_SHORT = reprlib.Repr(maxstring=60, maxother=60, maxlist=10, maxtuple=10)


class EngineError(Exception):
    """A failure whose message is written for the user."""


class InvalidInputError(EngineError, ValueError):
    """The request can never succeed as it is."""


class NotFoundError(EngineError):
    """The request names something that does not exist."""


class ConflictError(EngineError):
    """The request could succeed, but not as things stand."""


class LimitError(EngineError):
    """The work would pass a bound that the operator has set."""


class UnavailableError(EngineError):
    """The same request may succeed if it is sent again."""


class DamagedError(EngineError):
    """Stored bytes are not what was written."""


class CancelledError(EngineError):
    """The work was stopped on request."""


def quoted(value: object) -> str:
    """A user's value, escaped and cut short, fit for a message or a log."""
    return _SHORT.repr(value)
