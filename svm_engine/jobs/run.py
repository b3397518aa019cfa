"""Takes one job from the queue to its end."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from weakref import WeakValueDictionary

from svm_engine.errors import CancelledError, EngineError, LimitError, UnavailableError
from svm_engine.jobs.events import Crashed, Ending, Failed, JobEvent, Started, Succeeded
from svm_engine.jobs.job import Job
from svm_engine.jobs.messages import Order, WorkerLostError
from svm_engine.jobs.pool import Pool
from svm_engine.store.blobs import StoreError
from svm_engine.store.changes import Origin
from svm_engine.store.store import Store

logger = logging.getLogger(__name__)

_ATTEMPTS = 2
_RETRY_SECONDS = 1.0
_TURNS = WeakValueDictionary[str, asyncio.Lock]()
"""So that the models of a name are numbered in the order in which they were finished."""


class Run:
    """Only the training can be cancelled. Once there is a model, it is published."""

    def __init__(self, job: Job, store: Store, pool: Pool, max_seconds: float | None) -> None:
        self.job = job
        self._fields = {"job_id": job.id, "model": job.submitted.name}
        self._store, self._pool, self._max_seconds = store, pool, max_seconds
        self._cancelled = self._suspended = False
        self._training = asyncio.create_task(self._train())
        self.task = asyncio.create_task(self._finish())
        if job.ending:  # only the record of that is missing
            self._training.cancel()

    def cancel(self) -> None:
        self._cancelled = True
        self._training.cancel()

    def suspend(self) -> None:
        """Stops with no ending, which leaves the job to the next server that claims it."""
        self._suspended = True
        self._training.cancel()

    async def _train(self) -> bytes:
        job = self.job
        while len(job.crashes) < _ATTEMPTS:
            try:
                return await self._attempt()
            except WorkerLostError as error:
                logger.warning("Job %s lost its worker, which %s.", job.id, error, extra=self._fields)
                await self._record(Crashed(cause=str(error)))
        raise WorkerLostError(f"The job was tried twice. Its last worker {job.crashes[-1]}.")

    async def _attempt(self) -> bytes:
        submitted = self.job.submitted
        order = Order(self._store.datasets.path(submitted.dataset_id), submitted.options, self._pool.cluster)

        async def started() -> None:
            await self._record(Started())
            if self._max_seconds:
                cap.reschedule(asyncio.get_running_loop().time() + self._max_seconds)

        try:
            async with asyncio.timeout(None) as cap:
                return await self._pool.train(order, started, self.job.report)
        except TimeoutError:
            raise LimitError(
                f"The job passed the server's limit of {self._max_seconds:g} seconds. Give a time_limit "
                "below that to keep the best model so far, or raise the server's limit."
            ) from None

    async def _finish(self) -> None:
        job = self.job
        with suppress(asyncio.CancelledError):
            await self._close(job.ending or await self._ending())
            if job.ending:
                logger.info("Job %s for %s %s.", job.id, job.submitted.name, job.state, extra=self._fields)

    async def _ending(self) -> Ending:
        try:
            return await self._publish(await self._training)
        except asyncio.CancelledError:
            if not self._cancelled:
                raise
            return Failed.of(CancelledError("The job was cancelled."))
        except EngineError as error:
            return Failed.of(error)
        except Exception:
            logger.exception("Job %s hit a fault.", self.job.id, extra=self._fields)
            return Failed.of(EngineError("The job hit a fault. The server's log has more."))

    async def _publish(self, model_file: bytes) -> Succeeded:
        job, submitted = self.job, self.job.submitted
        origin = Origin(job_id=job.id, **submitted.model_dump(include={"actor", "fingerprint", "tags"}))

        def publish() -> Succeeded | None:
            job.log.catch_up()
            if not self._is_ours():
                return None
            version = self._store.models.publish(submitted.name, origin, model_file)
            return Succeeded(version=version.number, time=version.time)

        async with _TURNS.setdefault(submitted.name, asyncio.Lock()):
            ending = await self._patiently(lambda: asyncio.to_thread(publish))
        if not ending:
            raise asyncio.CancelledError
        return ending

    async def _close(self, ending: Ending) -> None:
        job = self.job
        if isinstance(ending, Succeeded):
            job.end(ending)  # its version is the durable proof, so callers need not wait for a second sync
        try:
            await self._record(ending)
        except StoreError as error:
            logger.error("The end of job %s could not be stored. %s", job.id, error, extra=self._fields)
            job.end(ending)  # callers must not wait for ever; the queue tries the record again later
        if job.ending and not job.submitted.uploaded:
            with suppress(EngineError):  # the sweeper comes back to it
                await asyncio.to_thread(self._store.datasets.delete, job.submitted.dataset_id)

    async def _record(self, event: JobEvent) -> None:
        await self._patiently(lambda: self.job.record(event, self._is_ours))
        if not self._is_ours():
            raise asyncio.CancelledError

    def _is_ours(self) -> bool:
        """A server that was cut off for long may find that another has claimed its job."""
        return self.job.server == self._store.server_id

    async def _patiently[T](self, step: Callable[[], Awaitable[T]]) -> T:
        """Waits out an object store that does not answer."""
        while True:
            with suppress(UnavailableError):
                return await step()
            if self._suspended:
                raise asyncio.CancelledError
            await asyncio.sleep(_RETRY_SECONDS)
