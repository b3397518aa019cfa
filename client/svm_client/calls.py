"""Everything that a client can ask, written once for `Client` and `AsyncClient`."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from svm_api import codec
from svm_api import svm_pb2 as pb
from svm_api.codec.errors import quoted
from svm_client import prediction, training
from svm_client.connection.session import Session
from svm_client.downloaded import DownloadedModel
from svm_client.errors import InvalidInputError, as_invalid_input
from svm_client.inputs.dataset import Dataset
from svm_client.jobs import AsyncJob
from svm_client.options import Options
from svm_client.records import ModelInfo
from svm_client.scores import score

_PAGE_SIZE = 1_000


class Calls:
    """A `ref` is "name" (the newest version) or "name:3"."""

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
        **options: Unpack[Options],
    ) -> ModelInfo:
        """Trains the next version of `name`, and waits for it. Interrupting the wait cancels the job.

        X is a matrix (dense or sparse), a data frame or a dict of columns. y holds a label or value for each
        row, or names a column of X.
        """
        request = await training.prepare(
            self._session, _text(name, "name"), X, y, sample_weight, groups, options
        )
        return await training.see_through(self._session, request)

    async def submit(
        self,
        name: str,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        **options: Unpack[Options],
    ) -> AsyncJob:
        """Like `train`, but gives the job as soon as the server has accepted it."""
        request = await training.prepare(
            self._session, _text(name, "name"), X, y, sample_weight, groups, options
        )
        return await training.start(self._session, request)

    async def predict(self, ref: str, X: Any) -> NDArray[Any]:
        """Each row's label, of the type that was trained on, or its value."""
        answers, _ = await prediction.ask(self._session, _text(ref, "ref"), X, decision_values=False)
        return _joined([codec.decode_column(answer.predictions) for answer in answers])

    async def decision_function(self, ref: str, X: Any) -> NDArray[np.float64]:
        """Two classes: (n,), positive for the second. More: (n, classes), whose argmax is the label."""
        answers, rows = await prediction.ask(self._session, _text(ref, "ref"), X, decision_values=True)
        values = _joined([np.array(answer.decision_values) for answer in answers])
        return values if len(values) == rows else values.reshape(rows, -1)

    async def evaluate(self, ref: str, X: Any, y: Any) -> dict[str, float]:
        """Scores by name: accuracy, balanced_accuracy and f1_macro, or r2, rmse and mae; then rows."""
        with as_invalid_input():
            dataset = Dataset.of(X, y)
        if dataset.targets is None:
            raise InvalidInputError("y is None; give the true label or value of each row")
        model = await self.describe(ref)
        return score(model, dataset.targets, await self.predict(model.ref, dataset.features))

    async def describe(self, ref: str) -> ModelInfo:
        """What a model version is, how it was trained, and how close to the optimum it came."""
        response = await self._session.call("Describe", pb.DescribeRequest(model=_text(ref, "ref")))
        return ModelInfo.from_message(response.model)

    async def models(self) -> list[ModelInfo]:
        """The newest version of each name, without the arrays that only `describe` gives."""
        pages = await self._pages("ListModels", pb.ListModelsRequest())
        return [ModelInfo.from_message(model) for page in pages for model in page.models]

    async def versions(self, name: str) -> list[ModelInfo]:
        """Every version of a name, oldest first, without the arrays that only `describe` gives."""
        pages = await self._pages("ListModels", pb.ListModelsRequest(name=_text(name, "name")))
        return [ModelInfo.from_message(model) for page in pages for model in page.models]

    async def job(self, id: str) -> AsyncJob:
        """A job by its id, whoever submitted it."""
        response = await self._session.call("GetJob", pb.GetJobRequest(id=_text(id, "id")))
        return AsyncJob(self._session, response.job)

    async def jobs(self, name: str | None = None) -> list[AsyncJob]:
        """All jobs, or those that train one name, newest first."""
        request = pb.ListJobsRequest(name="" if name is None else _text(name, "name"))
        pages = await self._pages("ListJobs", request)
        return [AsyncJob(self._session, job) for page in pages for job in page.jobs]

    async def download(self, ref: str) -> DownloadedModel:
        """The model itself, to use in this process. It needs the svm-service package."""
        parts = await self._session.download("ExportModel", pb.ExportModelRequest(model=_text(ref, "ref")))
        return await self._session.transport.compute(lambda: DownloadedModel(b"".join(p.data for p in parts)))

    async def _pages(self, method: str, request: pb.ListModelsRequest | pb.ListJobsRequest) -> list[Any]:
        request.page_size = _PAGE_SIZE
        pages = [await self._session.call(method, request)]
        while pages[-1].next_page_token:
            request.page_token = pages[-1].next_page_token
            pages.append(await self._session.call(method, request))
        return pages


def _text(value: object, parameter: str) -> str:
    if not isinstance(value, str) or not value or not value.isprintable():
        raise InvalidInputError(f"{parameter} must be printable text that is not empty, not {quoted(value)}")
    return value


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
