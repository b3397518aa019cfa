"""The stored record of a job: submitted, then any number of attempts, then ended."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter

from svm_engine.errors import (
    CancelledError,
    ConflictError,
    DamagedError,
    EngineError,
    InvalidInputError,
    LimitError,
)
from svm_engine.jobs.messages import WorkerLostError
from svm_engine.store.blobs import StoreError, StoreFullError
from svm_engine.store.log import Event

# The stored name of each kind of failure, the most particular first.
_FAILURES: dict[str, type[EngineError]] = {
    "cancelled": CancelledError,
    "invalid_input": InvalidInputError,
    "limit": LimitError,
    "conflict": ConflictError,
    "damaged": DamagedError,
    "worker_lost": WorkerLostError,
    "store_full": StoreFullError,
    "store": StoreError,
    "fault": EngineError,
}


class Submitted(Event):
    event: Literal["submitted"] = "submitted"
    name: str
    options: dict[str, Any]
    dataset_id: str
    uploaded: bool
    """Whether the caller knows the dataset's id, and so may use it for other jobs."""
    fingerprint: str
    tags: dict[str, str]
    actor: str
    server: str
    """The server that is to run it. No other starts or ends it."""


class Claimed(Event):
    """Another server takes it over from one that has gone."""

    event: Literal["claimed"] = "claimed"
    server: str


class CancelAsked(Event):
    """Tells the job's server of a cancel that another has received."""

    event: Literal["cancel_asked"] = "cancel_asked"


class Started(Event):
    event: Literal["started"] = "started"


class Crashed(Event):
    """The attempt lost its worker. One that lost its server leaves no event, and is not held against it."""

    event: Literal["crashed"] = "crashed"
    cause: str


class Succeeded(Event):
    event: Literal["succeeded"] = "succeeded"
    version: int


class Failed(Event):
    event: Literal["failed"] = "failed"
    kind: str
    message: str

    @classmethod
    def of(cls, error: EngineError) -> Self:
        kind = next(kind for kind, error_type in _FAILURES.items() if isinstance(error, error_type))
        return cls(kind=kind, message=str(error))

    def error(self) -> EngineError:
        return _FAILURES.get(self.kind, EngineError)(self.message)


type Ending = Succeeded | Failed
type JobEvent = Submitted | Claimed | CancelAsked | Started | Crashed | Succeeded | Failed

EVENTS: TypeAdapter[JobEvent] = TypeAdapter(Annotated[JobEvent, Field(discriminator="event")])
