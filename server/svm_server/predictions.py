"""Predict and PredictStream, between their messages and the predictor."""

import itertools
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svm_api import svm_pb2 as pb
from svm_api.codec import decode_features, fill_numbers
from svm_api.codec.columns import fill_column
from svm_engine.data import Features, shape_of
from svm_engine.errors import EngineError
from svm_engine.limits import Limits
from svm_engine.store.changes import Version
from svm_server.backlog import backlogs
from svm_server.calls import Call
from svm_server.convert import declared_shape
from svm_server.predictor import SMALL_BYTES, Answer, Predictor, Served, Wanted

_SMALL_ANSWER_ROWS = 2000


class _Question(NamedTuple):
    model: str
    features: Features
    wanted: Wanted

    def kind(self) -> object:
        """Equal for questions whose rows can be stacked and asked as one."""
        features = self.features
        if isinstance(features, dict):
            return self.model, self.wanted, tuple((name, column.dtype) for name, column in features.items())
        return self.model, self.wanted, type(features), features.dtype, features.shape[1]


class Predictions:
    def __init__(self, predictor: Predictor, limits: Limits) -> None:
        self._predictor, self._limits = predictor, limits

    async def Predict(self, request: pb.PredictRequest, call: Call) -> pb.PredictResponse:
        served = await self._predictor.resolve(request.model)
        _, features, wanted = await self._question(request, call.bytes_read)
        answer = await self._predictor.answer(served, features, wanted)
        return await self._respond(pb.PredictResponse(), served[0], answer)

    async def PredictStream(
        self, requests: AsyncIterator[pb.PredictStreamRequest], call: Call
    ) -> AsyncIterator[pb.PredictStreamResponse]:
        async with aclosing(backlogs(self._questions(requests, call))) as waiting:
            async for backlog in waiting:
                for _, alike in itertools.groupby(backlog, _Question.kind):
                    async for version, answer in self._answers(list(alike)):
                        message = pb.PredictStreamResponse()
                        await self._respond(message.response, version, answer)
                        yield message

    async def _questions(
        self, requests: AsyncIterator[pb.PredictStreamRequest], call: Call
    ) -> AsyncIterator[tuple[_Question, int]]:
        before = 0
        async for message in requests:
            size, before = call.bytes_read - before, call.bytes_read
            yield await self._question(message.request, size), size

    async def _question(self, request: pb.PredictRequest, size: int) -> _Question:
        if size <= SMALL_BYTES:
            features = decode_features(request.features)
            self._limits.check_shape(*shape_of(features))
        else:
            self._limits.check_shape(*declared_shape(request.features))
            features = await self._predictor.on_thread(decode_features, request.features)
        return _Question(request.model, features, Wanted(request.decision_values, request.probabilities))

    async def _answers(self, questions: Sequence[_Question]) -> AsyncIterator[tuple[Version, Answer]]:
        """For questions of one kind, all from one version."""
        served = version, _ = await self._predictor.resolve(questions[0].model)
        if len(questions) > 1 and (answers := await self._together(served, questions)):
            for answer in answers:
                yield version, answer
        else:
            for _, features, wanted in questions:
                yield version, await self._predictor.answer(served, features, wanted)

    async def _together(self, served: Served, questions: Sequence[_Question]) -> list[Answer] | None:
        """None if that fails: asked one by one, those before the fault still get their answers."""
        parts = [question.features for question in questions]
        try:
            answer = await self._predictor.answer(served, _stacked(parts), questions[0].wanted)
        except EngineError:
            return None
        ends = itertools.accumulate((shape_of(part)[0] for part in parts), initial=0)
        return [answer.rows(slice(*bounds)) for bounds in itertools.pairwise(ends)]

    async def _respond(
        self, response: pb.PredictResponse, version: Version, answer: Answer
    ) -> pb.PredictResponse:
        if len(answer.predictions) <= _SMALL_ANSWER_ROWS:
            return _fill(response, version, answer)
        return await self._predictor.on_thread(_fill, response, version, answer)


def _stacked(parts: list[Any]) -> Any:
    if isinstance(parts[0], dict):
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else sparse.vstack(parts, format="csr")


def _fill(response: pb.PredictResponse, version: Version, answer: Answer) -> pb.PredictResponse:
    response.name, response.version = version.name, version.number
    fill_column(response.predictions, answer.predictions, compact=False)
    if answer.decision_values is not None:
        fill_numbers(response, "decision_values", answer.decision_values.ravel())
    if answer.probabilities is not None:
        fill_numbers(response, "probabilities", answer.probabilities.ravel())
    return response
