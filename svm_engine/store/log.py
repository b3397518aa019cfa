"""A numbered log of events. Its owner's state is a replay of it."""

import re
import threading
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field, TypeAdapter, ValidationError

from svm_engine.errors import DamagedError, NotFoundError
from svm_engine.record import Record
from svm_engine.store.blobs import Blobs

type Lengths = dict[str, int]
"""The number of the last event of each log."""

_ENTRY = re.compile(r"(.+)\.([0-9]{6,})\.json")
_SEAL_BYTES = len('{"crc32":"01234567","entry":')
_READERS = 16


class Event(Record):
    format: Literal[1] = 1
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Log[E: Event]:
    """Event n is the blob `key.n.json`, created if absent, so that all writers agree on one order.

    `apply` gets each event once, in order, and an error in the place of one that cannot be read.
    """

    def __init__(
        self, blobs: Blobs, key: str, events: TypeAdapter[E], apply: Callable[[E | DamagedError], None]
    ) -> None:
        self.length = 0
        self._blobs, self._key, self._events, self._apply = blobs, key, events, apply
        self._lock = threading.Lock()

    def replay(self, length: int) -> None:
        """Applies the events up to that number. All but the last must exist."""
        with self._lock:
            while self.length < length - 1:
                if self._take_next() is None:
                    self._accept(self._damage("missing"))
            if self.length < length:
                self._take_next()

    def catch_up(self) -> None:
        """Applies all that other servers have added."""
        if self._blobs.shared:
            with self._lock:
                while self._take_next() is not None:
                    pass

    def append(self, decide: Callable[[], E | None]) -> None:
        """Durably adds the event that `decide` gives for the present state, if it gives one.

        When another writer gets there first, its event is applied and `decide` is asked again.
        """
        with self._lock:
            while (event := decide()) is not None:
                entry = _sealed(event.model_dump_json().encode())
                if self._blobs.create(self._key_of(self.length + 1), entry):
                    self._accept(event)
                    return
                if self._take_next() == entry:
                    return  # a write that was sent twice lost to itself

    def erase(self) -> None:
        """From the start, so that what an interruption leaves cannot pass for an earlier state."""
        for number in range(1, self.length + 1):
            self._blobs.delete(self._key_of(number))

    def _key_of(self, number: int) -> str:
        return f"{self._key}.{number:06}.json"

    def _take_next(self) -> bytes | None:
        try:
            entry = self._blobs.read(self._key_of(self.length + 1))
        except NotFoundError:
            return None
        self._accept(self._parse(entry))
        return entry

    def _parse(self, entry: bytes) -> E | DamagedError:
        body = entry[_SEAL_BYTES:-2]
        if entry == _sealed(body):
            with suppress(ValidationError):
                return self._events.validate_json(body)
        return self._damage("damaged, or from a newer release")

    def _damage(self, fault: str) -> DamagedError:
        key = self._key_of(self.length + 1)
        return DamagedError(f"The record {key} is {fault}. Restore it from a backup, and restart the server.")

    def _accept(self, event: E | DamagedError) -> None:
        self._apply(event)
        self.length += 1


def _sealed(body: bytes) -> bytes:
    return b'{"crc32":"%08x","entry":%b}\n' % (zlib.crc32(body), body)


def lengths_in(names: Iterable[str]) -> Lengths:
    return dict(sorted((found[1], int(found[2])) for name in names if (found := _ENTRY.fullmatch(name))))


def replay_all[T](blobs: Blobs, replay: Callable[[str, int], T], lengths: Lengths) -> list[T]:
    """Side by side where each read is a round trip."""
    if not blobs.shared:
        return [replay(key, length) for key, length in lengths.items()]
    with ThreadPoolExecutor(_READERS, thread_name_prefix="replay") as readers:
        return list(readers.map(replay, lengths, lengths.values()))
