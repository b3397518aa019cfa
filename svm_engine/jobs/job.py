"""One job: a replay of its log, and what is known of it only while it runs."""

import asyncio
from datetime import datetime
from typing import Literal

from svm_engine.jobs.events import EVENTS, Crashed, Ending, Failed, JobEvent, Started, Submitted, Succeeded
from svm_engine.store.blobs import Blobs
from svm_engine.store.log import Log

type State = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job:
    submitted: Submitted

    def __init__(self, blobs: Blobs, job_id: str, length: int = 0) -> None:
        self.id = job_id
        self.start_time: datetime | None = None
        self.crashes: list[str] = []
        self.ending: Ending | None = None
        self._progress = 0.0
        self.changed = asyncio.Event()
        """Set at the next change, and then replaced. Take it before looking at the job."""
        self._running = False
        self._log_is_closed = False
        self._log = Log(blobs, f"jobs/{job_id}", EVENTS, self._apply)
        self._log.replay(length)
        self._running = False  # whoever started it is gone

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

    def submit(self, event: Submitted) -> None:
        """Writes the first event, unless another writer has."""
        self._log.append(lambda: None if hasattr(self, "submitted") else event)

    async def record(self, event: JobEvent) -> None:
        """Writes an event durably. Nothing follows an ending."""
        await asyncio.to_thread(self._log.append, lambda: None if self._log_is_closed else event)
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

    def _apply(self, event: JobEvent) -> None:
        match event:
            case Submitted():
                self.submitted = event
            case Started():
                self._running, self.start_time = True, event.time
            case Crashed():
                self._running, self._progress = False, 0.0
                self.crashes.append(event.cause)
            case Succeeded() | Failed():
                self.ending, self._log_is_closed = event, True
