"""From a caller's data to an accepted job."""

import os
from collections.abc import Iterator
from typing import Any

from svm_api import codec
from svm_api import svm_pb2 as pb
from svm_client.connection.session import Session
from svm_client.errors import as_invalid_input
from svm_client.inputs.dataset import Dataset
from svm_client.jobs import AsyncJob
from svm_client.options import Options
from svm_client.records import ModelInfo


async def prepare(
    session: Session,
    request: pb.TrainRequest,
    options: Options,
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
) -> None:
    """Completes a request, and makes it harmless to repeat. Data too large for it is uploaded first."""
    with as_invalid_input():
        request.options.CopyFrom(codec.encode_options(options))
        request.request_id = os.urandom(16).hex()
        dataset = await session.transport.compute(lambda: Dataset.of(X, y, sample_weight, groups))
        _add_roles(request.options, dataset)
        parts = await session.transport.compute(dataset.parts)
        if len(parts) == 1:
            request.data.CopyFrom(dataset.encode(parts[0]))
        else:
            request.dataset_id = await _upload(session, dataset, parts)


def _add_roles(options: pb.TrainOptions, dataset: Dataset) -> None:
    """Says what the data shows of its columns, but for those that the caller has named."""
    named = {name.casefold() for name in (*options.ignore, *options.categorical)}
    options.categorical.extend([name for name in dataset.numeric_categories if name.casefold() not in named])


async def start(session: Session, request: pb.TrainRequest) -> AsyncJob:
    return AsyncJob(session, (await session.call("Train", request)).job)


async def see_through(session: Session, request: pb.TrainRequest) -> ModelInfo:
    """Ctrl-C or a cancelled task cancels the job, which would otherwise publish a version unseen."""
    job = None
    try:
        job = await start(session, request)
        return await job.result()
    except Exception:
        raise
    except BaseException:
        # If the answer had not come, asking again gives the same job.
        if accepted := job or getattr(await session.try_once("Train", request), "job", None):
            await session.try_once("CancelJob", pb.CancelJobRequest(id=accepted.id))
        raise


async def _upload(session: Session, dataset: Dataset, parts: list[slice]) -> str:
    def chunks() -> Iterator[pb.UploadDatasetRequest]:
        return (pb.UploadDatasetRequest(chunk=dataset.encode(rows)) for rows in parts)

    response: pb.UploadDatasetResponse = await session.upload("UploadDataset", chunks, len(parts))
    return response.dataset_id
