"""Predict and PredictStream, between their messages and the predictor."""

import itertools
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing

from svm_api import svm_pb2 as pb
from svm_api.codec import declared_shape, decode_features, fill_column, fill_numbers
from svm_engine.data import Features, shape_of
from svm_engine.limits import Limits
from svm_engine.store.changes import Version
from svm_server.backlog import backlogs
from svm_server.batches import Batcher, Question
from svm_server.calls import Call
from svm_server.predictor import SMALL_BYTES, Answer, Predictor, Wanted

_SMALL_ANSWER_ROWS = 2000


class Predictions:
    def __init__(self, predictor: Predictor, limits: Limits) -> None:
        self._predictor, self._limits = predictor, limits
        self._batcher = Batcher(predictor)

    async def Predict(self, request: pb.PredictRequest, call: Call) -> pb.PredictResponse:
        served = await self._predictor.resolve(request.model)
        features = await self._features(request.features, call.bytes_read)
        answer = await self._predictor.answer(served, features, _wanted(request))
        return await self._respond(pb.PredictResponse(), served[0], answer)

    async def PredictStream(
        self, requests: AsyncIterator[pb.PredictStreamRequest], call: Call
    ) -> AsyncIterator[pb.PredictStreamResponse]:
        async with aclosing(backlogs(self._questions(requests, call))) as waiting:
            async for backlog in waiting:
                for _, alike in itertools.groupby(backlog, Question.kind):
                    async for version, answer in self._answers(list(alike)):
                        message = pb.PredictStreamResponse()
                        await self._respond(message.response, version, answer)
                        yield message

    async def _questions(
        self, requests: AsyncIterator[pb.PredictStreamRequest], call: Call
    ) -> AsyncIterator[tuple[Question, int]]:
        before = 0
        async for message in requests:
            size, before = call.bytes_read - before, call.bytes_read
            request = message.request
            features = await self._features(request.features, size)
            yield Question(request.model, features, _wanted(request)), size

    async def _features(self, message: pb.Features, size: int) -> Features:
        if size > SMALL_BYTES:
            self._limits.check_shape(*declared_shape(message))
            return await self._predictor.on_thread(decode_features, message)
        features = decode_features(message)
        self._limits.check_shape(*shape_of(features))
        return features

    async def _answers(self, questions: Sequence[Question]) -> AsyncIterator[tuple[Version, Answer]]:
        """For questions of one kind, all from one version."""
        served = version, _ = await self._predictor.resolve(questions[0].model)
        if answers := await self._batcher.answers(served, questions):
            for answer in answers:
                yield version, answer
        else:
            for _, features, wanted in questions:
                yield version, await self._predictor.answer(served, features, wanted)

    async def _respond(
        self, response: pb.PredictResponse, version: Version, answer: Answer
    ) -> pb.PredictResponse:
        if len(answer.predictions) <= _SMALL_ANSWER_ROWS:
            return _fill(response, version, answer)
        return await self._predictor.on_thread(_fill, response, version, answer)


def _wanted(request: pb.PredictRequest) -> Wanted:
    return Wanted(request.decision_values, request.probabilities)


def _fill(response: pb.PredictResponse, version: Version, answer: Answer) -> pb.PredictResponse:
    response.name, response.version = version.name, version.number
    fill_column(response.predictions, answer.predictions, compact=False)
    if answer.decision_values is not None:
        fill_numbers(response, "decision_values", answer.decision_values.ravel())
    if answer.probabilities is not None:
        fill_numbers(response, "probabilities", answer.probabilities.ravel())
    return response
