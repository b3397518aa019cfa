"""Everything that a client can ask, written once for `Client` and `AsyncClient`."""

import os
from collections.abc import AsyncGenerator, Iterator, Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from svm_api import svm_pb2 as pb
from svm_client import prediction, training
from svm_client.connection.session import Session
from svm_client.downloaded import DownloadedModel, as_model_file, require_engine
from svm_client.evaluation import Comparison, Evaluation, evaluate
from svm_client.inputs.arguments import as_tags, as_text, as_version
from svm_client.inputs.parts import PART_BYTES
from svm_client.jobs import AsyncJob
from svm_client.options import Options
from svm_client.records import HistoryEvent, ModelInfo

_PAGE_SIZE = 1_000


class Calls:
    """A `ref` is "name" (the newest version), "name:3" or "name@alias"."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def address(self) -> str:
        return self._session.transport.address

    async def close(self) -> None:
        """Ends calls in flight, and stops the server if this client started it."""
        await self._session.close()

    async def train(
        self,
        name: str,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        tags: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> ModelInfo:
        """Trains the next version of `name`, and waits for it. Interrupting the wait cancels the job.

        X is a matrix (dense or sparse), a data frame or a dict of columns. y holds a label or value for each
        row, or names a column of X; so do `sample_weight` and `groups`.
        """
        request = pb.TrainRequest(name=as_text(name, "name"), tags=as_tags(tags))
        await training.prepare(self._session, request, options, X, y, sample_weight, groups)
        return await training.see_through(self._session, request)

    async def submit(
        self,
        name: str,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        tags: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> AsyncJob:
        """Like `train`, but gives the job as soon as the server has accepted it."""
        request = pb.TrainRequest(name=as_text(name, "name"), tags=as_tags(tags))
        await training.prepare(self._session, request, options, X, y, sample_weight, groups)
        return await training.start(self._session, request)

    async def predict(self, ref: str, X: Any) -> NDArray[Any]:
        """Each row's label, of the type that was trained on, or its value."""
        return prediction.predictions(await prediction.ask(self._session, as_text(ref, "ref"), X))

    async def decision_function(self, ref: str, X: Any) -> NDArray[np.float64]:
        """Two classes: (n,), positive for the second. More: (n, classes), whose argmax is the label."""
        answers = await prediction.ask(self._session, as_text(ref, "ref"), X, decision_values=True)
        return prediction.numbers(answers, "decision_values")

    async def predict_proba(self, ref: str, X: Any) -> NDArray[np.float64]:
        """(n, classes), from a model that was trained with `probability`."""
        answers = await prediction.ask(self._session, as_text(ref, "ref"), X, probabilities=True)
        return prediction.numbers(answers, "probabilities")

    def predict_stream(self, ref: str, batches: prediction.Batches) -> AsyncGenerator[NDArray[Any]]:
        """`predict` for each batch, in order. Batches are sent ahead, without waiting for answers."""
        return prediction.Pipeline(self._session, as_text(ref, "ref")).run(batches)

    async def evaluate(self, ref: str, X: Any, y: Any, *, positive: Any = None) -> Evaluation:
        """Scores by name, and a confusion matrix. Of two classes, `positive` is by default the second."""
        return await evaluate(self._session, await self.describe(ref), X, y, positive)

    async def compare(self, first: str, second: str, X: Any, y: Any, *, positive: Any = None) -> Comparison:
        """Two versions side by side, on the same rows."""
        return Comparison.of(*[await self.evaluate(ref, X, y, positive=positive) for ref in (first, second)])

    async def describe(self, ref: str) -> ModelInfo:
        """What a model version is, how it was trained, and how close to the optimum it came."""
        response = await self._session.call("Describe", pb.DescribeRequest(model=as_text(ref, "ref")))
        return ModelInfo.from_message(response.model)

    async def models(self) -> list[ModelInfo]:
        """The newest version of each name, without the arrays that only `describe` gives."""
        pages = await self._pages("ListModels", pb.ListModelsRequest())
        return [ModelInfo.from_message(model) for page in pages for model in page.models]

    async def versions(self, name: str) -> list[ModelInfo]:
        """Every version of a name, oldest first, without the arrays that only `describe` gives."""
        pages = await self._pages("ListModels", pb.ListModelsRequest(name=as_text(name, "name")))
        return [ModelInfo.from_message(model) for page in pages for model in page.models]

    async def job(self, id: str) -> AsyncJob:
        """A job by its id, whoever submitted it."""
        response = await self._session.call("GetJob", pb.GetJobRequest(id=as_text(id, "id")))
        return AsyncJob(self._session, response.job)

    async def jobs(self, name: str | None = None) -> list[AsyncJob]:
        """All jobs, or those that train one name, newest first."""
        request = pb.ListJobsRequest(name="" if name is None else as_text(name, "name"))
        pages = await self._pages("ListJobs", request)
        return [AsyncJob(self._session, job) for page in pages for job in page.jobs]

    async def download(self, ref: str) -> DownloadedModel:
        """The model itself, to use in this process. It needs the svm-service package."""
        require_engine()
        data = await self.export(ref)
        return await self._session.transport.compute(lambda: DownloadedModel(data))

    async def export(self, ref: str) -> bytes:
        """The model's file, which `upload` takes."""
        parts = await self._session.download("ExportModel", pb.ExportModelRequest(model=as_text(ref, "ref")))
        return b"".join(part.data for part in parts)

    async def upload(self, name: str, model: Any, *, tags: Mapping[str, Any] | None = None) -> ModelInfo:
        """Publishes the next version of `name`: what `download` or `export` gave, or a scikit-learn SVM."""
        head = pb.ImportModelRequest(
            name=as_text(name, "name"), tags=as_tags(tags), request_id=os.urandom(16).hex()
        )
        data = await self._session.transport.compute(lambda: as_model_file(model))
        starts = range(0, len(data), PART_BYTES)

        def parts() -> Iterator[pb.ImportModelRequest]:
            yield head
            yield from (pb.ImportModelRequest(data=data[at : at + PART_BYTES]) for at in starts)

        return ModelInfo.from_message(
            (await self._session.upload("ImportModel", parts, 1 + len(starts))).model
        )

    async def set_alias(self, name: str, alias: str, version: int) -> int:
        """Points "name@alias" at a version, once that has loaded, and gives the version."""
        return await self._move(name, alias, version=as_version(version))

    async def rollback(self, name: str, alias: str) -> int:
        """Moves an alias one step back along its history, and gives the version that it now points to."""
        return await self._move(name, alias, rollback=True)

    async def remove_alias(self, name: str, alias: str) -> None:
        """Removes an alias. The version that it pointed to stays."""
        await self._move(name, alias, remove=True)

    async def set_tags(self, ref: str, tags: Mapping[str, Any]) -> dict[str, str]:
        """Adds or replaces tags, removes those whose value is None, and gives all that the version has."""
        request = pb.SetTagsRequest(model=as_text(ref, "ref"), tags=as_tags(tags))
        return dict(sorted((await self._session.call("SetTags", request)).tags.items()))

    async def delete(self, ref: str) -> list[int]:
        """Deletes "name:3", or all of "name", unless an alias points there. Gives the numbers."""
        request = pb.DeleteModelRequest(model=as_text(ref, "ref"))
        return list((await self._session.call_once("DeleteModel", request)).versions)

    async def history(self, name: str) -> list[HistoryEvent]:
        """All that was done to a name, and by whom, oldest first."""
        pages = await self._pages("ListHistory", pb.ListHistoryRequest(name=as_text(name, "name")))
        return [HistoryEvent.from_message(event) for page in pages for event in page.events]

    async def _move(self, name: str, alias: str, **move: Any) -> int:
        request = pb.SetAliasRequest(name=as_text(name, "name"), alias=as_text(alias, "alias"), **move)
        return int((await self._session.call_once("SetAlias", request)).version)

    async def _pages(self, method: str, request: Any) -> list[Any]:
        request.page_size = _PAGE_SIZE
        pages = [await self._session.call(method, request)]
        while pages[-1].next_page_token:
            request.page_token = pages[-1].next_page_token
            pages.append(await self._session.call(method, request))
        return pages
