"""How servers that share a bucket learn of each other.

Each keeps rewriting a notice, which says that it lives and what it has lately written. A notice only saves
the others from listing the whole store: what is true is always decided by the logs.
"""

import logging
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from pydantic import ValidationError

from svm_engine.errors import EngineError, NotFoundError
from svm_engine.record import Record
from svm_engine.store.log import Lengths, lengths_in
lazy from svm_engine.store.bucket import Bucket

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.5
LEASE_SECONDS = 10.0
"""A replica whose notice stays the same for this long, on its reader's own clock, is taken for dead."""


class _Notice(Record):
    format: Literal[1] = 1
    beat: int
    created: list[str] = []
    progress: dict[str, float] = {}


@dataclass
class News:
    created: list[str] = field(default_factory=list)
    progress: dict[str, float] = field(default_factory=dict)
    incomplete: bool = False
    """Something may have been written that no notice told of, or a replica has gone."""

    def lengths(self, kind: str) -> Lengths | None:
        """The logs to read; None for all of them."""
        parts = (key.partition("/") for key in self.created)
        return None if self.incomplete else lengths_in(name for of, _, name in parts if of == kind)


@dataclass
class _Peer:
    notice: bytes
    since: float
    late: bool = False


class Replicas:
    def __init__(self, bucket: Bucket, own_id: str) -> None:
        self.progress: dict[str, float] = {}
        """Of this server's jobs, for the others to show. Replace it whole."""
        self._bucket, self._id = bucket, own_id
        self._peers: dict[str, _Peer] = {}
        self._last_look = -math.inf
        self._leaving = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="heartbeat", daemon=True)

    def join(self) -> None:
        self._post(0)
        self._heart.start()

    def leave(self) -> None:
        """Lets the others take this server's jobs at once."""
        self._leaving.set()
        self._heart.join(2 * BEAT_SECONDS)
        if not self._heart.is_alive():  # else the store hangs, and the lease will have to run out
            with suppress(EngineError):
                self._bucket.delete(_key(self._id))

    def is_gone(self, replica_id: str) -> bool:
        return self._read(replica_id) is None

    def look(self) -> News:
        """What the others have posted. Removes the notice of any whose lease has run out."""
        last_look, self._last_look = self._last_look, -math.inf
        others = set(self._bucket.names("replicas")) - {self._id}
        notices = {other: notice for other in others if (notice := self._read(other)) is not None}
        now = time.monotonic()
        own = self._bucket.created_within(LEASE_SECONDS)  # a write that seemed to fail may have arrived
        news = News(own, incomplete=not self._peers.keys() <= notices.keys())
        if now - last_look > LEASE_SECONDS / 2:  # the silence may be the store's or our own: start afresh
            news.incomplete, self._peers = True, {}
        self._peers = {other: self._hear(other, notice, now, news) for other, notice in notices.items()}
        self._last_look = now
        return news

    def _hear(self, replica_id: str, notice: bytes, now: float, news: News) -> _Peer:
        peer = self._peers.get(replica_id)
        if not peer or peer.notice != notice:
            try:
                told = _Notice.model_validate_json(notice)
                news.created += told.created
                news.progress |= told.progress
            except ValidationError:  # another release's
                news.incomplete = True
            news.incomplete |= bool(peer and peer.late)  # what it wrote meanwhile may be too old to list
            return _Peer(notice, now)
        if now - peer.since > LEASE_SECONDS:
            logger.warning("Replica %s has fallen silent. Its jobs are free to take.", replica_id)
            self._bucket.delete(_key(replica_id))
        elif now - peer.since > 1.5 * BEAT_SECONDS and not peer.late:
            peer.late = news.incomplete = True  # it may have died between a write and the notice of it
        return peer

    def _read(self, replica_id: str) -> bytes | None:
        with suppress(NotFoundError):
            return self._bucket.read(_key(replica_id))
        return None

    def _beat(self) -> None:
        beat = 0
        while not self._leaving.wait(BEAT_SECONDS):
            with suppress(EngineError):  # the bucket has logged it
                self._post(beat + 1)
                beat += 1

    def _post(self, beat: int) -> None:
        notice = _Notice(
            beat=beat, created=self._bucket.created_within(LEASE_SECONDS), progress=self.progress
        )
        self._bucket.overwrite(_key(self._id), notice.model_dump_json().encode())


def _key(replica_id: str) -> str:
    return f"replicas/{replica_id}"
