"""Accepts jobs durably, runs those that are this server's, and answers for all."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress

from svm_engine.data import Dataset
from svm_engine.errors import (
    DamagedError,
    EngineError,
    InvalidInputError,
    LimitError,
    NotFoundError,
    UnavailableError,
    quoted,
)
from svm_engine.jobs import sweeper
from svm_engine.jobs.events import CancelAsked, Submitted
from svm_engine.jobs.job import Job
from svm_engine.jobs.pool import Pool
from svm_engine.jobs.records import Records
from svm_engine.jobs.run import Run
from svm_engine.jobs.upkeep import Upkeep
from svm_engine.store.blobs import StoreFullError
from svm_engine.store.changes import Origin
from svm_engine.store.names import checked_tags, job_id_for
from svm_engine.store.store import Store
from svm_engine.training.options import Options


class StoppingError(UnavailableError):
    """The server is shutting down."""


class Queue:
    """Used from one event loop, which it never blocks."""

    def __init__(
        self,
        store: Store,
        pool: Pool,
        on_end: Callable[[Job], None],
        max_queued: int,
        max_seconds: float | None,
        check: Callable[[Dataset, Options], object],
    ) -> None:
        """`on_end` hears of the jobs that end here. `check` refuses a request by raising."""
        self._store, self._pool, self._on_end = store, pool, on_end
        self._max_queued, self._max_seconds, self._check = max_queued, max_seconds, check
        self._records = Records(store.blobs)
        self._upkeep = Upkeep(store, self._records, self._attend, self._progress)
        self._accepting: dict[str, asyncio.Task[None]] = {}
        self._runs: dict[str, Run] = {}
        self._stopping = False

    async def start(self) -> None:
        await self._upkeep.start()

    async def close(self) -> None:
        """Leaves every unfinished job in the store for another server, and tells those who watch it."""
        self._stopping = True
        await self._upkeep.close()
        for run in self._runs.values():
            run.suspend()
        tasks = [*(run.task for run in self._runs.values()), *self._accepting.values()]
        await asyncio.gather(*tasks, return_exceptions=True)
        for job in self._records.unfinished():
            job.announce()
        if not self._store.replicas:
            with suppress(EngineError):
                sweeper.drop_used_uploads(self._store, self._records)

    async def submit(
        self,
        name: str,
        data: Dataset | str,
        options: Options,
        request_id: str = "",
        tags: Mapping[str, str] = {},
        actor: str = "",
    ) -> Job:
        """Checks all but the name, and returns the job once it is stored. `data` may be an upload's id."""
        origin = Origin(job_id=job_id_for("train", name, request_id), tags=checked_tags(tags), actor=actor)
        job_id = origin.job_id
        if not (request_id and await self._is_repeat(name, job_id)):
            if job_id not in self._accepting:
                self._check_room()
                self._accepting[job_id] = asyncio.create_task(self._accept(name, origin, data, options))
            await asyncio.shield(self._accepting[job_id])  # a stored job must run, even if its caller left
        job = await self.lookup(job_id)
        if Options.parse(job.submitted.options) != options:
            raise InvalidInputError(
                f"request_id: {quoted(request_id)} was used for this name with other options. "
                "Give each different request its own."
            )
        return job

    async def lookup(self, job_id: str) -> Job:
        if not (job := await self._find(job_id)):
            raise NotFoundError(f"id: there is no job {quoted(job_id)}. List the jobs to see their ids.")
        if job.damage:
            raise DamagedError(job.damage)
        return job

    def jobs(self) -> list[Job]:
        """Newest first."""
        return self._records.oldest_first()[::-1]

    async def watch(self, job: Job) -> AsyncIterator[Job]:
        """Yields the job now and after each change until it ends. A slow reader skips to the latest."""
        while True:
            changed, ended = job.changed, job.ending
            yield job
            if ended:
                return
            if job.damage:
                raise DamagedError(job.damage)
            if self._stopping and job.id not in self._runs and not job.ending:
                raise StoppingError(f"The server is stopping. Job {job.id} goes on when it is back.")
            await changed.wait()

    async def wait(self, job: Job) -> None:
        async for _ in self.watch(job):
            pass

    async def cancel(self, job: Job) -> None:
        """Returns once the job has ended, which it may have done in another way."""
        async for _ in self.watch(job):
            if run := self._runs.get(job.id):
                run.cancel()
            elif not (job.ending or job.cancel_asked):
                await job.record(CancelAsked())
                self._attend(job)

    async def _find(self, job_id: str) -> Job | None:
        job = self._records.get(job_id)
        if self._store.replicas and job_id not in self._runs and not (job and job.ending):
            known = job.log.length if job else 0
            job = await asyncio.to_thread(self._records.fetch, job_id)
            if job and job.log.length > known:
                job.announce()
                self._attend(job)
        return job

    async def _is_repeat(self, name: str, job_id: str) -> bool:
        version = await asyncio.to_thread(self._store.models.published_by, name, job_id)
        if await self._find(job_id):
            return True
        if version:
            raise InvalidInputError(
                f"request_id: it was used for {name}:{version.number}, whose job is no longer kept. "
                "Give each different request its own."
            )
        return False

    def _check_room(self) -> None:
        if self._stopping:
            raise StoppingError("The server is stopping. Send the request again.")
        most, arriving = self._max_queued, len(self._accepting)
        if arriving + len(self._runs) < most:
            return
        if arriving + sum(run.job.state == "queued" for run in self._runs.values()) >= most:
            raise LimitError(f"The queue is at its limit of {most} waiting jobs. Try later, or cancel some.")

    async def _accept(self, name: str, origin: Origin, data: Dataset | str, options: Options) -> None:
        try:
            self._attend(await asyncio.to_thread(self._check_and_store, name, origin, data, options))
        finally:
            del self._accepting[origin.job_id]

    def _check_and_store(self, name: str, origin: Origin, data: Dataset | str, options: Options) -> Job:
        datasets, uploaded = self._store.datasets, isinstance(data, str)
        self._check(datasets.open(data) if isinstance(data, str) else data, options)
        dataset_id = data if isinstance(data, str) else datasets.save(data)
        submitted = Submitted(
            name=name,
            options=options.given(),
            dataset_id=dataset_id,
            uploaded=uploaded,
            fingerprint=datasets.fingerprint(dataset_id),
            tags=origin.tags,
            actor=origin.actor,
            server=self._store.server_id,
        )
        try:
            return self._records.add(origin.job_id, submitted)
        except StoreFullError:
            if not uploaded:
                datasets.delete(dataset_id)
            raise

    def _attend(self, job: Job) -> None:
        """Brings what this server does with a job into line with the job's record."""
        ours = job.server == self._store.server_id and not job.damage
        if ours and not (job.closed or job.id in self._runs or self._stopping):
            self._begin(job)
        if run := self._runs.get(job.id):
            if not ours:
                run.suspend()
            elif job.cancel_asked:
                run.cancel()

    def _begin(self, job: Job) -> None:
        had_ended = bool(job.ending)

        def leave(_: object) -> None:
            del self._runs[job.id]
            job.announce()
            if job.ending and not had_ended and job.server == self._store.server_id:
                self._on_end(job)

        self._runs[job.id] = Run(job, self._store, self._pool, self._max_seconds)
        self._runs[job.id].task.add_done_callback(leave)

    def _progress(self) -> dict[str, float]:
        return {job_id: run.job.progress for job_id, run in self._runs.items() if run.job.progress}
