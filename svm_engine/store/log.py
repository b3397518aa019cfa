"""A numbered log of events. Its owner's state is a replay of it."""

import re
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field, TypeAdapter, ValidationError

from svm_engine.errors import DamagedError, NotFoundError
from svm_engine.record import Record
from svm_engine.store.blobs import Blobs

_ENTRY = re.compile(r"(.+)\.([0-9]{6,})\.json")


class Event(Record):
    format: Literal[1] = 1
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Log[E: Event]:
    """Event n is the blob `key.n.json`, created if absent, so that all writers agree on one order."""

    def __init__(self, blobs: Blobs, key: str, events: TypeAdapter[E], apply: Callable[[E], None]) -> None:
        self._blobs, self._key, self._events, self._apply = blobs, key, events, apply
        self._length = 0
        self._lock = threading.Lock()

    def replay(self, length: int) -> None:
        """Applies the events up to that number, all of which must exist."""
        with self._lock:
            while self._length < length:
                self._accept(self._read_next())

    def append(self, decide: Callable[[], E | None]) -> None:
        """Durably adds the event that `decide` gives for the present state, if it gives one.

        When another writer gets there first, its event is applied and `decide` is asked again.
        """
        with self._lock:
            while (event := decide()) is not None:
                if self._blobs.create(self._next_key, event.model_dump_json().encode(), b"\n"):
                    self._accept(event)
                    return
                self._accept(self._read_next())

    @property
    def _next_key(self) -> str:
        return f"{self._key}.{self._length + 1:06}.json"

    def _read_next(self) -> E:
        try:
            return self._events.validate_json(self._blobs.read(self._next_key))
        except (NotFoundError, ValidationError) as error:
            raise DamagedError(
                f"The record {self._next_key} is missing, damaged or from a newer release. "
                "Restore it from a backup, or upgrade."
            ) from error

    def _accept(self, event: E) -> None:
        self._apply(event)
        self._length += 1


def log_lengths(blobs: Blobs, kind: str) -> dict[str, int]:
    """The last event number of each log of a kind."""
    entries = [(found[1], int(found[2])) for name in blobs.names(kind) if (found := _ENTRY.fullmatch(name))]
    return dict(sorted(entries))
