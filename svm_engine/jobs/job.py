"""One job: a replay of its log, and what is known of it only while it runs."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import Literal

from svm_engine.errors import DamagedError
from svm_engine.jobs.events import (
    EVENTS,
    CancelAsked,
    Claimed,
    Crashed,
    Ending,
    Failed,
    JobEvent,
    Started,
    Submitted,
    Succeeded,
)
from svm_engine.store.blobs import Blobs
from svm_engine.store.log import Log

type State = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job:
    submitted: Submitted

    def __init__(self, blobs: Blobs, job_id: str) -> None:
        self.id = job_id
        self.log = Log(blobs, f"jobs/{job_id}", EVENTS, self._apply)
        self.server = ""
        self.start_time: datetime | None = None
        self.crashes: list[str] = []
        self.cancel_asked = False
        self.ending: Ending | None = None
        self.closed = False
        """Whether the ending is in the log."""
        self.damage = ""
        """Why a part of the log cannot be read. Such a job is neither shown nor run."""
        self.changed = asyncio.Event()
        """Set at the next change, and then replaced. Take it before looking at the job."""
        self._progress = 0.0
        self._running = False

    @property
    def state(self) -> State:
        match self.ending:
            case Succeeded():
                return "succeeded"
            case Failed(kind=kind):
                return "cancelled" if kind == "cancelled" else "failed"
        return "running" if self._running else "queued"

    @property
    def progress(self) -> float:
        return 1.0 if isinstance(self.ending, Succeeded) else self._progress

    @property
    def position(self) -> tuple[float, str]:
        """Sorts jobs in the order in which they were accepted."""
        return self.submitted.time.timestamp(), self.id

    async def record(self, event: JobEvent, provided: Callable[[], bool] = lambda: True) -> None:
        """Writes an event durably, if a condition holds of the log that it joins. None follows an ending."""
        try:
            await asyncio.to_thread(
                self.log.append, lambda: event if provided() and not self.closed else None
            )
        finally:
            self.announce()

    def end(self, ending: Ending) -> None:
        """Shows an ending to callers without recording it."""
        self.ending = ending
        self.announce()

    def report(self, fraction: float) -> None:
        if fraction > self._progress:
            self._progress = min(fraction, 1.0)
            self.announce()

    def announce(self) -> None:
        changed, self.changed = self.changed, asyncio.Event()
        changed.set()

    def _apply(self, event: JobEvent | DamagedError) -> None:
        match event:
            case Submitted():
                self.submitted, self.server = event, event.server
            case Claimed():
                self.server, self._running, self._progress = event.server, False, 0.0
            case CancelAsked():
                self.cancel_asked = True
            case Started():
                self._running, self.start_time = True, event.time
            case Crashed():
                self._running, self._progress = False, 0.0
                self.crashes.append(event.cause)
            case Succeeded() | Failed():
                self.ending, self.closed = event, True
            case DamagedError():
                self.damage = self.damage or str(event)
