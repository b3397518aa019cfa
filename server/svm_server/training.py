"""The methods that take training data and follow jobs. Each converts, calls the engine, and converts back."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress

from svm_api import svm_pb2 as pb
from svm_api.codec import declared_shape, decode_options
from svm_engine.data import Dataset
from svm_engine.errors import InvalidInputError, NotFoundError
from svm_engine.jobs.events import Failed, Succeeded
from svm_engine.jobs.queue import Queue
from svm_engine.limits import Limits
from svm_engine.store.names import check_name
from svm_engine.store.store import Store
from svm_engine.training.options import Options
from svm_server.calls import Call
from svm_server.convert import dataset_from, description_message, job_message
from svm_server.pages import page

logger = logging.getLogger(__name__)


class Training:
    def __init__(self, store: Store, queue: Queue, limits: Limits) -> None:
        self._models, self._datasets = store.models, store.datasets
        self._queue, self._limits = queue, limits

    async def Train(self, request: pb.TrainRequest, call: Call) -> pb.TrainResponse:
        check_name(request.name)  # before the cost of decoding
        name, options = request.name, Options.parse(decode_options(request.options))
        job = await self._queue.submit(  # the decoded data gets no name, so a caller who waits holds none
            name, await self._source(request), options, request.request_id, dict(request.tags), call.actor
        )
        logger.info("A job was accepted.", extra={"job_id": job.id, "model": name, "actor": call.actor})
        if request.wait:
            await self._queue.wait(job)
            if isinstance(job.ending, Failed):
                raise job.ending.error()
        if isinstance(job.ending, Succeeded):
            with suppress(NotFoundError):  # the version has been deleted since
                version = await self._models.lookup(f"{name}:{job.ending.version}")
                model = await asyncio.to_thread(description_message, version, self._models, self._limits)
                return pb.TrainResponse(job=job_message(job), model=model)
        return pb.TrainResponse(job=job_message(job))

    async def UploadDataset(
        self, requests: AsyncIterator[pb.UploadDatasetRequest], call: Call
    ) -> pb.UploadDatasetResponse:
        with self._datasets.upload() as upload:
            async for request in requests:
                self._limits.check_upload(call.bytes_read)
                chunk = await self._dataset(request.chunk, upload.rows)
                await asyncio.to_thread(upload.add, chunk)
            return pb.UploadDatasetResponse(
                dataset_id=await asyncio.to_thread(upload.finish), rows=upload.rows
            )

    async def GetJob(self, request: pb.GetJobRequest, call: Call) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=job_message(await self._queue.lookup(request.id)))

    async def WatchJob(self, request: pb.WatchJobRequest, call: Call) -> AsyncIterator[pb.WatchJobResponse]:
        async for job in self._queue.watch(await self._queue.lookup(request.id)):
            yield pb.WatchJobResponse(job=job_message(job))

    async def CancelJob(self, request: pb.CancelJobRequest, call: Call) -> pb.CancelJobResponse:
        job = await self._queue.lookup(request.id)
        await self._queue.cancel(job)
        return pb.CancelJobResponse(job=job_message(job))

    async def ListJobs(self, request: pb.ListJobsRequest, call: Call) -> pb.ListJobsResponse:
        if request.name:
            check_name(request.name)
        jobs = [job for job in self._queue.jobs() if request.name in ("", job.submitted.name)]
        shown, token = page(jobs, lambda job: job.id, request.page_size, request.page_token)
        return pb.ListJobsResponse(jobs=map(job_message, shown), next_page_token=token)

    async def _source(self, request: pb.TrainRequest) -> Dataset | str:
        match request.WhichOneof("source"):
            case "data":
                return await self._dataset(request.data)
            case "dataset_id":
                return request.dataset_id
        raise InvalidInputError("data: there is no training data. Give data, or an upload's dataset_id.")

    async def _dataset(self, message: pb.Dataset, rows_before: int = 0) -> Dataset:
        rows, columns = declared_shape(message.features)
        self._limits.check_shape(rows_before + rows, columns)
        return await asyncio.to_thread(dataset_from, message)
