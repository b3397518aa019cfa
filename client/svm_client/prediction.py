"""Asking about any number of rows, in one go or as a stream."""

from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from contextlib import aclosing
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from svm_api import codec
from svm_api import svm_pb2 as pb
from svm_client.connection.session import Session
from svm_client.errors import InvalidInputError, ServerError, UnavailableError, as_invalid_input
from svm_client.inputs.features import as_features
from svm_client.inputs.parts import plan_parts, take_rows
from svm_client.inputs.single_row import fill_single_row

type Batches = Iterable[Any] | AsyncIterable[Any]


async def ask(session: Session, ref: str, X: Any, **wanted: Any) -> list[pb.PredictResponse]:
    """The answers for X's parts, all from the version that gave the first."""
    request = pb.PredictRequest(model=ref, **wanted)
    if fill_single_row(request.features, X):  # in place: a message that is given to another is copied
        return [await session.call("Predict", request)]
    answers: list[pb.PredictResponse] = []
    with as_invalid_input():
        features = as_features(X)
        for rows in plan_parts(features):
            model = f"{answers[0].name}:{answers[0].version}" if answers else ref
            request = pb.PredictRequest(model=model, **wanted)
            codec.fill_features(request.features, take_rows(features, rows))
            try:
                answers.append(await session.call("Predict", request))
            except InvalidInputError as error:
                if not answers:
                    raise
                raise InvalidInputError(f"{error} (rows are counted after the first {rows.start})") from None
    return answers


def predictions(answers: list[pb.PredictResponse]) -> NDArray[Any]:
    return _joined([codec.decode_column(answer.predictions) for answer in answers])


def numbers(
    answers: list[pb.PredictResponse], field: Literal["decision_values", "probabilities"]
) -> NDArray[np.float64]:
    """A vector if there is one number for each row, or else a matrix."""
    values = _joined([np.array(getattr(answer, field)) for answer in answers])
    rows = sum(codec.count_values(answer.predictions) for answer in answers)
    return values if len(values) == rows else values.reshape(rows, -1)


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


class Pipeline:
    """Sends batches without waiting for their answers. A failure comes after the answers before it."""

    def __init__(self, session: Session, ref: str) -> None:
        self._session, self._ref = session, ref
        self._unanswered: deque[list[pb.Features]] = deque()
        """The parts of each batch."""
        self._failure: Exception | None = None

    async def run(self, batches: Batches) -> AsyncGenerator[NDArray[Any]]:
        answers: list[pb.PredictResponse] = []
        stream = self._session.stream("PredictStream", self._requests(batches), None)
        try:
            async with aclosing(stream) as responses:
                async for message in responses:
                    answers.append(message.response)
                    if len(answers) == len(self._unanswered[0]):
                        if len(parts := self._unanswered.popleft()) > 1:
                            await self._pin(parts, answers)
                        yield predictions(answers)
                        answers = []
        except ServerError:
            # grpc.aio loses the server's status when a write crosses it. Asked alone, the request gives it.
            if self._unanswered:
                part = self._unanswered[0][len(answers)]
                await self._session.call("Predict", pb.PredictRequest(model=self._ref, features=part))
            raise
        if self._failure:
            raise self._failure
        if self._unanswered:
            raise UnavailableError("the server ended the stream before it had answered every batch")

    async def _pin(self, parts: list[pb.Features], answers: list[pb.PredictResponse]) -> None:
        """If an alias moved in the middle of a batch, its later version answers the whole."""
        last = answers[-1]
        for at, part in enumerate(parts):
            if answers[at].version != last.version:
                request = pb.PredictRequest(model=f"{last.name}:{last.version}", features=part)
                answers[at] = await self._session.call("Predict", request)

    async def _requests(self, batches: Batches) -> AsyncGenerator[pb.PredictStreamRequest]:
        try:
            async for batch in batches if isinstance(batches, AsyncIterable) else _one_by_one(batches):
                for request in self._encode(batch):
                    yield request
        except Exception as error:  # gRPC would only cancel the call, and lose the answers on their way
            self._failure = error

    def _encode(self, batch: Any) -> list[pb.PredictStreamRequest]:
        parts = _parts(batch)
        self._unanswered.append(parts)
        return [
            pb.PredictStreamRequest(request=pb.PredictRequest(model=self._ref, features=part))
            for part in parts
        ]


def _parts(X: Any) -> list[pb.Features]:
    if fill_single_row(row := pb.Features(), X):
        return [row]
    with as_invalid_input():
        features = as_features(X)
        return [codec.encode_features(take_rows(features, rows)) for rows in plan_parts(features)]


async def _one_by_one(batches: Iterable[Any]) -> AsyncGenerator[Any]:
    for batch in batches:
        yield batch
