"""Accepts jobs durably, runs them, and takes up after a restart where it left off."""

import asyncio
import hashlib
import logging
import uuid
from collections.abc import AsyncIterator, Callable

from svm_engine.data import Dataset
from svm_engine.errors import DamagedError, EngineError, InvalidInputError, NotFoundError, quoted
from svm_engine.jobs.events import Submitted, Succeeded
from svm_engine.jobs.job import Job
from svm_engine.jobs.keeper import DatasetKeeper
from svm_engine.jobs.pool import Pool
from svm_engine.jobs.run import Run
from svm_engine.store.log import log_lengths
from svm_engine.store.store import Store
from svm_engine.training import plan
from svm_engine.training.options import Options

logger = logging.getLogger(__name__)


class StoppingError(EngineError):
    """The server is shutting down."""


class Queue:
    """Used from one event loop, which it never blocks once it has started."""

    def __init__(self, store: Store, pool: Pool, on_end: Callable[[Job], None]) -> None:
        self._store, self._pool, self._on_end = store, pool, on_end
        self._datasets = DatasetKeeper(store.datasets)
        self._jobs: dict[str, Job] = {}
        self._damaged: dict[str, str] = {}
        self._accepting: dict[str, asyncio.Task[Job]] = {}
        self._runs: dict[str, Run] = {}
        self._stopping = False

    async def start(self) -> None:
        for job_id, length in log_lengths(self._store.blobs, "jobs").items():
            try:
                self._jobs[job_id] = Job(self._store.blobs, job_id, length)
            except DamagedError as error:
                logger.error("Job %s is lost. %s", job_id, error)
                self._damaged[job_id] = str(error)
        for job in reversed(self.jobs()):
            if not job.ending:
                self._resume(job)
        self._datasets.start()

    async def close(self) -> None:
        """Leaves every unfinished job queued in the store, and tells those who watch it."""
        self._stopping = True
        runs = list(self._runs.values())
        for run in runs:
            run.suspend()
        await asyncio.gather(*(run.task for run in runs))
        for run in runs:
            run.job.announce()
        await self._datasets.close()

    async def submit(self, name: str, data: Dataset | str, options: Options, request_id: str = "") -> Job:
        """Checks a request, and returns its job once that is stored. `data` may be an upload's id."""
        self._store.models.check_publishable(name)
        job_id = _job_id(name, request_id)
        if job_id not in self._jobs and job_id not in self._damaged:
            if job_id not in self._accepting:
                self._accepting[job_id] = asyncio.create_task(self._accept(job_id, name, data, options))
            await asyncio.shield(self._accepting[job_id])  # a stored job must run, even if its caller left
        job = self.get(job_id)
        if Options.parse(job.submitted.options) != options:
            raise InvalidInputError(
                f"request_id: {quoted(request_id)} was used for this name with other options. "
                "Give each different request its own."
            )
        return job

    def get(self, job_id: str) -> Job:
        if job_id in self._damaged:
            raise DamagedError(self._damaged[job_id])
        if job_id not in self._jobs:
            raise NotFoundError(f"id: there is no job {quoted(job_id)}. List the jobs to see their ids.")
        return self._jobs[job_id]

    def jobs(self) -> list[Job]:
        """Newest first."""
        return sorted(self._jobs.values(), key=lambda job: job.position, reverse=True)

    async def watch(self, job: Job) -> AsyncIterator[Job]:
        """Yields the job now and after each change until it ends. A slow reader skips to the latest."""
        while True:
            changed, ended = job.changed, job.ending
            yield job
            if ended:
                return
            if self._stopping and job.id not in self._runs and not job.ending:
                raise StoppingError(f"The server is stopping. Job {job.id} goes on when it is back.")
            await changed.wait()

    async def wait(self, job: Job) -> None:
        async for _ in self.watch(job):
            pass

    async def cancel(self, job: Job) -> None:
        """Returns once the job has ended, which it may have done in another way."""
        if run := self._runs.get(job.id):
            run.cancel()
        await self.wait(job)

    async def _accept(self, job_id: str, name: str, data: Dataset | str, options: Options) -> Job:
        try:
            with self._datasets.holding(data if isinstance(data, str) else None):
                job = await asyncio.to_thread(self._check_and_store, job_id, name, data, options)
                self._jobs[job_id] = job
                self._run(job)
            return job
        finally:
            del self._accepting[job_id]

    def _check_and_store(self, job_id: str, name: str, data: Dataset | str, options: Options) -> Job:
        datasets, uploaded = self._store.datasets, isinstance(data, str)
        plan.check(datasets.open(data) if isinstance(data, str) else data, options)
        dataset_id = data if isinstance(data, str) else datasets.save(data)
        job = Job(self._store.blobs, job_id)
        try:
            job.submit(
                Submitted(name=name, options=options.given(), dataset_id=dataset_id, uploaded=uploaded)
            )
        except EngineError:
            if not uploaded:
                datasets.delete(dataset_id)
            raise
        return job

    def _resume(self, job: Job) -> None:
        if version := self._store.models.published_by(job.submitted.name, job.id):
            # The last server stopped between publishing and recording that it had.
            job.end(Succeeded(version=version.number, time=version.time))
        else:
            self._run(job)

    def _run(self, job: Job) -> None:
        self._datasets.hold(job.submitted.dataset_id)
        if not self._stopping:
            run = self._runs[job.id] = Run(job, self._store, self._pool)
            run.task.add_done_callback(lambda _: self._leave(job))

    def _leave(self, job: Job) -> None:
        del self._runs[job.id]
        if job.ending:
            self._datasets.finish(job.submitted)
            self._on_end(job)


def _job_id(name: str, request_id: str) -> str:
    """A retry gets the same id on any server, so creating the job's first event decides who has it."""
    if not request_id:
        return uuid.uuid4().hex[:20]
    return hashlib.sha256(f"{name}:{request_id}".encode()).hexdigest()[:20]
