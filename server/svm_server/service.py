"""svm.v1.SvmService. Each method converts, calls the engine, and converts back."""

import asyncio
from collections.abc import AsyncIterator

from svm_api import svm_pb2 as pb
from svm_api.codec import decode_options
from svm_api.svm_pb2_grpc import SvmServiceServicer
from svm_engine.data import Dataset
from svm_engine.errors import InvalidInputError
from svm_engine.jobs.events import Failed, Succeeded
from svm_engine.jobs.queue import Queue
from svm_engine.store.changes import Version
from svm_engine.store.names import check_name
from svm_engine.store.store import Store
from svm_engine.training.options import Options
from svm_server.calls import receiving, streaming, unary
from svm_server.convert import dataset_from, description_message, job_message, summary_message
from svm_server.pages import page
from svm_server.predictor import Predictor

_EXPORT_CHUNK_BYTES = 1 << 20


class Service(SvmServiceServicer):
    def __init__(self, store: Store, queue: Queue, predictor: Predictor) -> None:
        self._models, self._datasets = store.models, store.datasets
        self._queue, self._predictor = queue, predictor

    @unary
    async def Train(self, request: pb.TrainRequest) -> pb.TrainResponse:
        options = Options.parse(decode_options(request.options))
        job = await self._queue.submit(request.name, await _source(request), options, request.request_id)
        if request.wait:
            await self._queue.wait(job)
            if isinstance(job.ending, Failed):
                raise job.ending.error()
        if not isinstance(job.ending, Succeeded):
            return pb.TrainResponse(job=job_message(job))
        version = self._models.find(f"{request.name}:{job.ending.version}")
        return pb.TrainResponse(job=job_message(job), model=await self._describe(version))

    @unary
    async def Predict(self, request: pb.PredictRequest) -> pb.PredictResponse:
        return await self._predictor.predict(request)

    @unary
    async def Describe(self, request: pb.DescribeRequest) -> pb.DescribeResponse:
        return pb.DescribeResponse(model=await self._describe(self._models.find(request.model)))

    @receiving
    async def UploadDataset(
        self, requests: AsyncIterator[pb.UploadDatasetRequest]
    ) -> pb.UploadDatasetResponse:
        with self._datasets.upload() as upload:
            async for request in requests:
                await asyncio.to_thread(upload.add, await asyncio.to_thread(dataset_from, request.chunk))
            dataset_id = await asyncio.to_thread(upload.finish)
        return pb.UploadDatasetResponse(dataset_id=dataset_id, rows=upload.rows)

    @unary
    async def GetJob(self, request: pb.GetJobRequest) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=job_message(await self._queue.lookup(request.id)))

    @streaming
    async def WatchJob(self, request: pb.WatchJobRequest) -> AsyncIterator[pb.WatchJobResponse]:
        async for job in self._queue.watch(await self._queue.lookup(request.id)):
            yield pb.WatchJobResponse(job=job_message(job))

    @unary
    async def CancelJob(self, request: pb.CancelJobRequest) -> pb.CancelJobResponse:
        job = await self._queue.lookup(request.id)
        await self._queue.cancel(job)
        return pb.CancelJobResponse(job=job_message(job))

    @unary
    async def ListJobs(self, request: pb.ListJobsRequest) -> pb.ListJobsResponse:
        if request.name:
            check_name(request.name)
        jobs = [job for job in self._queue.jobs() if request.name in ("", job.submitted.name)]
        shown, token = page(jobs, lambda job: job.id, request.page_size, request.page_token)
        return pb.ListJobsResponse(jobs=map(job_message, shown), next_page_token=token)

    @unary
    async def ListModels(self, request: pb.ListModelsRequest) -> pb.ListModelsResponse:
        name = request.name
        versions = self._models.versions(name) if name else self._models.newest_versions()
        shown, token = page(
            versions, lambda v: str(v.number) if name else v.name, request.page_size, request.page_token
        )
        summaries = await asyncio.to_thread(list, map(summary_message, shown))
        return pb.ListModelsResponse(models=summaries, next_page_token=token)

    @streaming
    async def ExportModel(self, request: pb.ExportModelRequest) -> AsyncIterator[pb.ExportModelResponse]:
        model_file = await asyncio.to_thread(self._models.export, self._models.find(request.model))
        for start in range(0, len(model_file), _EXPORT_CHUNK_BYTES):
            yield pb.ExportModelResponse(data=model_file[start : start + _EXPORT_CHUNK_BYTES])

    async def _describe(self, version: Version) -> pb.ModelInfo:
        return await asyncio.to_thread(lambda: description_message(version, self._models.load(version)))


async def _source(request: pb.TrainRequest) -> Dataset | str:
    match request.WhichOneof("source"):
        case "data":
            return await asyncio.to_thread(dataset_from, request.data)
        case "dataset_id":
            return request.dataset_id
    raise InvalidInputError("data: there is no training data. Give data, or an upload's dataset_id.")
