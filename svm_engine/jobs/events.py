"""The stored record of a job: submitted, then any number of attempts, then ended."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter

from svm_engine.errors import CancelledError, DamagedError, EngineError, InvalidInputError
from svm_engine.jobs.messages import WorkerLostError
from svm_engine.store.blobs import StoreError, StoreFullError
from svm_engine.store.log import Event

# The stored name of each kind of failure, the most particular first.
_FAILURES: dict[str, type[EngineError]] = {
    "cancelled": CancelledError,
    "invalid_input": InvalidInputError,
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
type JobEvent = Submitted | Started | Crashed | Succeeded | Failed

EVENTS: TypeAdapter[JobEvent] = TypeAdapter(
    Annotated[Submitted | Started | Crashed | Succeeded | Failed, Field(discriminator="event")]
)
