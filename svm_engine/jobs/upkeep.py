"""What a queue does unasked: follows other replicas, takes over from servers that have gone, and sweeps."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from svm_engine.errors import EngineError, NotFoundError
from svm_engine.jobs import sweeper
from svm_engine.jobs.events import Claimed, Succeeded
from svm_engine.jobs.job import Job
from svm_engine.jobs.records import Records
from svm_engine.store.replicas import BEAT_SECONDS, News, Replicas
from svm_engine.store.store import Store

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 60
_RESUME_SECONDS = 5


class Upkeep:
    def __init__(
        self,
        store: Store,
        records: Records,
        attend: Callable[[Job], None],
        progress: Callable[[], dict[str, float]],
    ) -> None:
        """`attend` is given each job that may have changed; `progress` tells of this server's own."""
        self._store, self._records, self._attend, self._progress = store, records, attend, progress
        self._replicas_changed = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._follower = ThreadPoolExecutor(1, thread_name_prefix="follow")  # so no request holds news up
        self._loader = ThreadPoolExecutor(1, thread_name_prefix="preload")

    async def start(self) -> None:
        await asyncio.to_thread(self._records.catch_up)
        if replicas := self._store.replicas:
            self._tasks.append(asyncio.create_task(self._follow(replicas)))
        else:
            with _logged("Resuming jobs"):
                await self._resume()
        self._tasks += [asyncio.create_task(loop()) for loop in (self._keep_resuming, self._keep_sweeping)]

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _follow(self, replicas: Replicas) -> None:
        behind = True
        while True:
            with _logged("Following the other replicas"):
                replicas.progress = self._progress()
                missed, behind = behind, True
                news = await self._on_follower(replicas.look)
                news.incomplete |= missed
                await self._catch_up(news)
                behind = False
                if news.incomplete:
                    self._replicas_changed.set()
            await asyncio.sleep(BEAT_SECONDS)

    async def _catch_up(self, news: News) -> None:
        models = self._store.models
        for version in await self._on_follower(models.catch_up, news.lengths("names")):
            self._loader.submit(models.load, version)  # a failure is for the version's callers to hear
        for job in await self._on_follower(self._records.catch_up, news.lengths("jobs")):
            job.announce()
            self._attend(job)
        for job_id, fraction in news.progress.items():
            if running := self._records.get(job_id):
                running.report(fraction)

    async def _keep_resuming(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._replicas_changed.wait(), _RESUME_SECONDS)
            self._replicas_changed.clear()
            with _logged("Resuming jobs"):
                await self._resume()

    async def _resume(self) -> None:
        gone = {self._store.server_id: False}
        replicas = self._store.replicas
        for job in await asyncio.to_thread(self._records.unfinished):
            if (server := job.server) not in gone:
                gone[server] = not replicas or await asyncio.to_thread(replicas.is_gone, server)
            if gone[server]:
                await self._claim(job, server)
            self._attend(job)

    async def _claim(self, job: Job, former: str) -> None:
        store, submitted = self._store, job.submitted
        if version := await asyncio.to_thread(store.models.published_by, submitted.name, job.id):
            job.end(Succeeded(version=version.number, time=version.time))
        else:
            with suppress(NotFoundError):  # the job will fail, and say so
                await asyncio.to_thread(store.datasets.fetch, submitted.dataset_id)
        await job.record(Claimed(server=store.server_id), lambda: job.server == former)

    async def _keep_sweeping(self) -> None:
        while True:
            with _logged("Cleaning up"):
                if self._store.replicas:
                    await self._catch_up(News(incomplete=True))
                await asyncio.to_thread(sweeper.sweep, self._store, self._records)
            await asyncio.sleep(_SWEEP_SECONDS)

    def _on_follower[*A, R](self, function: Callable[[*A], R], *arguments: *A) -> asyncio.Future[R]:
        return asyncio.get_running_loop().run_in_executor(self._follower, function, *arguments)


@contextmanager
def _logged(work: str) -> Iterator[None]:
    """Such work comes round again, so no failure may end it."""
    try:
        yield
    except EngineError as error:
        logger.warning("%s failed, and will be tried again. %s", work, error)
    except Exception:
        logger.exception("%s hit a fault.", work)
