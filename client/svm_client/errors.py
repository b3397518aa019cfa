"""What the SDK raises. Each message is the server's own, where the server gave one."""

from collections.abc import Iterator
from contextlib import contextmanager

from svm_api.codec import MalformedError


class SvmError(Exception):
    """Any failure of the service or of the SDK."""


class InvalidInputError(SvmError, ValueError):
    """The request can never succeed as it is."""


class NotFoundError(SvmError, LookupError):
    """No such model, version, alias or job."""


class ConflictError(SvmError):
    """The store's present state rules the request out, as when an alias points to what is to be deleted."""


class AccessError(SvmError):
    """The token is missing or unknown, or its role does not allow the call."""


class LimitError(SvmError):
    """The request is past one of the server's limits, or its queue, memory or disk is full."""


class UnavailableError(SvmError, ConnectionError):
    """The server could not be reached, even after retries."""


class DeadlineError(SvmError, TimeoutError):
    """Time ran out."""


class JobCancelledError(SvmError):
    """The job was stopped on request, and published nothing."""


class ServerError(SvmError):
    """The server failed, through no fault of the request."""


class ConvergenceWarning(UserWarning):
    """A model was published before it met its tolerance."""


_ERROR_OF_STATUS: dict[str, type[SvmError]] = {
    "INVALID_ARGUMENT": InvalidInputError,
    "NOT_FOUND": NotFoundError,
    "FAILED_PRECONDITION": ConflictError,
    "UNAUTHENTICATED": AccessError,
    "PERMISSION_DENIED": AccessError,
    "RESOURCE_EXHAUSTED": LimitError,
}


def error_for(status: str, message: str) -> SvmError:
    """The exception that stands for a refusal or a failed job, by the name of its gRPC status."""
    return _ERROR_OF_STATUS.get(status, ServerError)(message or status)


@contextmanager
def as_invalid_input() -> Iterator[None]:
    """Turns what the codec refuses into the SDK's own error."""
    try:
        yield
    except MalformedError as error:
        raise InvalidInputError(str(error)) from None
