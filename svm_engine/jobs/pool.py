"""Warm worker processes that share the cores, and are replaced when they die."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from svm_engine.errors import EngineError
from svm_engine.jobs.messages import Order, WorkerLostError
from svm_engine.jobs.worker import Worker

logger = logging.getLogger(__name__)

_FAILED_STARTS_TO_GIVE_UP = 10
"""Giving up fails every queued job, so a few kills of a starting worker must not be enough."""
_SECONDS_AFTER_FAILED_START = 0.5


class Pool:
    def __init__(
        self, size: int, cores: int, max_bytes: int | None = None, cluster: str | None = None
    ) -> None:
        """With a `cluster`, each worker hands its job to that Dask scheduler and follows it."""
        self.cluster = cluster
        self.workers: list[Worker] = []
        self.replaced = 0
        self._size, self._cores, self._max_bytes = size, cores, max_bytes
        self._idle: list[Worker] = []
        self._line = asyncio.Lock()  # fair, so orders are taken as they came
        self._changed = asyncio.Event()
        self._one_is_warm = asyncio.Event()
        self._failed_starts = 0
        self._keepers: list[asyncio.Task[None]] = []

    def start(self) -> None:
        self._keepers = [asyncio.create_task(self._keep(first=slot == 0)) for slot in range(self._size)]

    async def close(self) -> None:
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    async def train(
        self, order: Order, started: Callable[[], Awaitable[None]], report: Callable[[float], None]
    ) -> bytes:
        """Waits for a worker, and gives the model file that it makes. Cancelling this stops the work."""
        worker = await self._take()
        outcome = worker.begin(order, report)
        if self._max_bytes:
            worker.limit_memory(outcome, self._max_bytes)
        try:
            await started()
            result = (await outcome).result
        finally:
            worker.abandon(outcome)
        if isinstance(result, EngineError):
            raise result
        return result

    async def _take(self) -> Worker:
        async with self._line:
            while not self._idle:
                if self._cannot_start():
                    raise WorkerLostError("could not be started (the server's log says why)")
                self._changed.clear()
                await self._changed.wait()
            worker = self._idle.pop()  # the last one used has the most loaded already
        worker.busy = True
        self._share_cores()
        return worker

    def _cannot_start(self) -> bool:
        return self._failed_starts >= _FAILED_STARTS_TO_GIVE_UP and not any(w.warm for w in self.workers)

    def _share_cores(self) -> None:
        busy = [worker for worker in self.workers if worker.busy]
        for position, worker in enumerate(busy):
            worker.share(max(1, (self._cores + position) // len(busy)))

    async def _keep(self, first: bool) -> None:
        """Keeps one place in the pool filled."""
        if not first:
            await self._one_is_warm.wait()  # one worker compiles; the others load what it cached
        while True:
            try:
                was_warm = await self._serve(await Worker.spawn())
            except OSError:
                logger.exception("Cannot start a worker.")
                was_warm = False
            self.replaced += 1
            if not was_warm:
                self._failed_starts += 1
                self._changed.set()
                await asyncio.sleep(_SECONDS_AFTER_FAILED_START)

    async def _serve(self, worker: Worker) -> bool:
        """Offers a worker for as long as it lives, and says whether it ever became warm."""
        self.workers.append(worker)
        try:
            place = 0  # a new one waits behind those that have worked
            while await worker.until_ready():
                self._failed_starts = 0
                self._idle.insert(place, worker)
                place = self._size
                self._share_cores()
                self._changed.set()
                self._one_is_warm.set()
        finally:
            self.workers.remove(worker)
            if worker in self._idle:
                self._idle.remove(worker)
            self._share_cores()
            cause = await worker.bury()
        logger.warning("Worker %d %s. Starting another.", worker.pid, cause)
        return worker.warm
