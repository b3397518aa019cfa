"""The one place where failures become gRPC statuses."""

import logging

from grpc import StatusCode

from svm_api.codec import MalformedError
from svm_engine.errors import (
    CancelledError,
    ConflictError,
    DamagedError,
    EngineError,
    InvalidInputError,
    LimitError,
    NotFoundError,
    UnavailableError,
)
from svm_engine.jobs.messages import WorkerLostError
from svm_engine.store.blobs import StoreError, StoreFullError
from svm_server.access import ForbiddenError, UnauthenticatedError

logger = logging.getLogger(__name__)

_CODES: dict[type, StatusCode] = {
    InvalidInputError: StatusCode.INVALID_ARGUMENT,
    MalformedError: StatusCode.INVALID_ARGUMENT,
    NotFoundError: StatusCode.NOT_FOUND,
    CancelledError: StatusCode.CANCELLED,
    DamagedError: StatusCode.DATA_LOSS,
    StoreFullError: StatusCode.RESOURCE_EXHAUSTED,
    StoreError: StatusCode.FAILED_PRECONDITION,
    WorkerLostError: StatusCode.ABORTED,
    UnavailableError: StatusCode.UNAVAILABLE,
    LimitError: StatusCode.RESOURCE_EXHAUSTED,
    ConflictError: StatusCode.FAILED_PRECONDITION,
    UnauthenticatedError: StatusCode.UNAUTHENTICATED,
    ForbiddenError: StatusCode.PERMISSION_DENIED,
    EngineError: StatusCode.INTERNAL,
}
# The text travels in a header, where a byte can take three. Clients drop headers above 8 kB.
_MOST_BYTES = 2000


def status_of(error: Exception) -> tuple[StatusCode, str]:
    for kind in type(error).__mro__:
        if kind in _CODES:
            return _CODES[kind], str(error).encode(errors="replace")[:_MOST_BYTES].decode(errors="ignore")
    if isinstance(error, MemoryError):
        return StatusCode.RESOURCE_EXHAUSTED, "The server ran out of memory. Send fewer rows at a time."
    logger.error("A call hit a fault.", exc_info=error)
    return StatusCode.INTERNAL, f"The server hit a fault ({type(error).__name__}). Its log has more."
