"""Takes one job from the queue to its end."""

import asyncio
import logging

from svm_engine.errors import CancelledError, EngineError
from svm_engine.jobs.events import Crashed, Ending, Failed, Started, Succeeded
from svm_engine.jobs.job import Job
from svm_engine.jobs.messages import Order, WorkerLostError
from svm_engine.jobs.pool import Pool
from svm_engine.store.blobs import StoreError
from svm_engine.store.store import Store

logger = logging.getLogger(__name__)

_ATTEMPTS = 2


class Run:
    """Only the training can be interrupted. Once there is a model, it is published."""

    def __init__(self, job: Job, store: Store, pool: Pool) -> None:
        self.job = job
        self._store, self._pool = store, pool
        self._cancelled = False
        self._training = asyncio.create_task(self._train())
        self.task = asyncio.create_task(self._finish())

    def cancel(self) -> None:
        self._cancelled = True
        self._training.cancel()

    def suspend(self) -> None:
        """Stops with no ending, which leaves the job queued for the next start."""
        self._training.cancel()

    async def _train(self) -> bytes:
        job = self.job
        order = Order(self._store.datasets.path(job.submitted.dataset_id), job.submitted.options)
        while len(job.crashes) < _ATTEMPTS:
            try:
                return await self._pool.train(order, lambda: job.record(Started()), job.report)
            except WorkerLostError as error:
                logger.warning("Job %s lost its worker, which %s.", job.id, error)
                await job.record(Crashed(cause=str(error)))
        raise WorkerLostError(f"The job was tried twice. Its last worker {job.crashes[-1]}.")

    async def _finish(self) -> None:
        if not (ending := await self._ending()):
            return
        job = self.job
        if isinstance(ending, Succeeded):
            job.end(ending)  # its version is the durable proof, so callers need not wait for a second sync
        try:
            await job.record(ending)
        except StoreError as error:
            logger.error("The end of job %s could not be stored. %s", job.id, error)
            job.end(ending)  # callers must not wait for ever; the next start settles the record
        logger.info("Job %s for %s %s.", job.id, job.submitted.name, job.state)

    async def _ending(self) -> Ending | None:
        try:
            model_file = await self._training
            publish = self._store.models.publish
            version = await asyncio.to_thread(publish, self.job.submitted.name, self.job.id, model_file)
            return Succeeded(version=version.number, time=version.time)
        except asyncio.CancelledError:
            return Failed.of(CancelledError("The job was cancelled.")) if self._cancelled else None
        except EngineError as error:
            return Failed.of(error)
        except Exception:
            logger.exception("Job %s hit a fault.", self.job.id)
            return Failed.of(EngineError("The job hit a fault. The server's log has more."))
