"""Decides when stored training data goes."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from svm_engine.jobs.events import Submitted
from svm_engine.store.blobs import StoreError
from svm_engine.store.datasets import Datasets

logger = logging.getLogger(__name__)

UPLOAD_SECONDS = 3600
_SWEEP_SECONDS = 60


class DatasetKeeper:
    """Data stays while a job needs it. An upload also stays for an hour, for more jobs to use.

    Once an upload has served a job it does not outlast a clean stop, so a short-lived server leaves none.
    """

    def __init__(self, datasets: Datasets) -> None:
        self._datasets = datasets
        self._holds: Counter[str] = Counter()
        self._used_uploads: set[str] = set()
        self._spent: set[str] = set()
        self._wake = asyncio.Event()
        self._closing = False

    def start(self) -> None:
        self._sweeper = asyncio.create_task(self._sweep_until_closed())

    async def close(self) -> None:
        self._closing = True
        self._spent |= self._used_uploads
        self._wake.set()
        await self._sweeper

    def hold(self, dataset_id: str) -> None:
        self._holds[dataset_id] += 1

    @contextmanager
    def holding(self, dataset_id: str | None) -> Iterator[None]:
        held = Counter([dataset_id] if dataset_id else [])
        self._holds += held
        try:
            yield
        finally:
            self._holds -= held

    def finish(self, job: Submitted) -> None:
        """Releases the hold of a job that has ended."""
        self._holds -= Counter([job.dataset_id])
        (self._used_uploads if job.uploaded else self._spent).add(job.dataset_id)
        self._wake.set()

    async def _sweep_until_closed(self) -> None:
        while True:
            last = self._closing
            self._wake.clear()
            try:
                await self._sweep()
            except StoreError as error:
                logger.error("Old training data could not be removed. %s", error)
            if last:
                return
            timer = asyncio.get_running_loop().call_later(_SWEEP_SECONDS, self._wake.set)
            await self._wake.wait()
            timer.cancel()

    async def _sweep(self) -> None:
        for dataset_id, age in (await asyncio.to_thread(self._datasets.ages)).items():
            if dataset_id not in self._holds and (dataset_id in self._spent or age > UPLOAD_SECONDS):
                await asyncio.to_thread(self._datasets.delete, dataset_id)
                self._spent.discard(dataset_id)
                self._used_uploads.discard(dataset_id)
