"""What the server and a worker say to each other.

They are pickled: the socket is private to the two, and both run this same code.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svm_engine.errors import EngineError

SIZE_BYTES = 8


class WorkerLostError(EngineError):
    """A worker died or ran out of memory."""


@dataclass(frozen=True)
class Order:
    dataset: Path
    options: dict[str, Any]
    cluster: str | None = None
    """The address of a Dask scheduler that is to do the work."""


@dataclass(frozen=True)
class Share:
    threads: int


class Cancel:
    """Stop the present order."""


class Compiling:
    """The worker has met code that is not in the disk cache."""


class Ready:
    """The worker is warm and has no order."""


@dataclass(frozen=True)
class Progress:
    fraction: float


@dataclass(frozen=True)
class Outcome:
    result: bytes | EngineError
    """The model's file, or why there is none."""


type ToWorker = Order | Share | Cancel
type FromWorker = Compiling | Ready | Progress | Outcome


def frame(message: ToWorker | FromWorker) -> list[bytes]:
    body = pickle.dumps(message)
    return [len(body).to_bytes(SIZE_BYTES), body]
