"""Runs a model once for all the questions of one kind that are waiting, on whichever streams."""

import asyncio
import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svm_engine.data import Features, shape_of
from svm_engine.errors import EngineError
from svm_server.predictor import Answer, Predictor, Served, Wanted


class Question(NamedTuple):
    model: str
    features: Features
    wanted: Wanted

    def kind(self) -> object:
        """Equal for questions whose rows can be stacked and asked as one."""
        features = self.features
        if isinstance(features, dict):
            return self.model, self.wanted, tuple((name, column.dtype) for name, column in features.items())
        return self.model, self.wanted, type(features), features.dtype, features.shape[1]


@dataclass(slots=True)
class _Batch:
    parts: list[Features] = field(default_factory=list)
    bounds: list[int] = field(default_factory=lambda: [0])
    """The row at which each part starts, then the end."""
    answer: Answer | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Batcher:
    """The first stream to ask runs the batch, after a turn of the event loop in which others can join."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._open: dict[object, _Batch] = {}

    async def answers(self, served: Served, questions: Sequence[Question]) -> list[Answer] | None:
        """None for a lone question, or if the batch fails. Asked one by one, only the faulty ones do."""
        key = served[0].job_id, questions[0].kind()
        counts = [shape_of(question.features)[0] for question in questions]
        batch = self._open.get(key)
        # A shared batch stays small, so that no stream waits long for the rows of another.
        if batch is None or batch.bounds[-1] + sum(counts) > self._predictor.small_rows(served):
            batch = self._open[key] = _Batch()
        is_first = not batch.parts
        batch.parts += [question.features for question in questions]
        batch.bounds[-1:] = bounds = list(itertools.accumulate(counts, initial=batch.bounds[-1]))
        if is_first:
            try:
                await self._gather(key, batch)
                batch.answer = await self._answer(served, batch.parts, questions[0].wanted)
            finally:
                batch.ended.set()  # also if this stream is cancelled, which leaves the others to ask alone
        await batch.ended.wait()
        if (answer := batch.answer) is None:
            return None
        return [answer.rows(slice(*pair)) for pair in itertools.pairwise(bounds)]

    async def _gather(self, key: object, batch: _Batch) -> None:
        try:
            await asyncio.sleep(0)
        finally:
            if self._open.get(key) is batch:
                del self._open[key]

    async def _answer(self, served: Served, parts: list[Features], wanted: Wanted) -> Answer | None:
        if len(parts) > 1:
            with suppress(EngineError):
                return await self._predictor.answer(served, _stacked(parts), wanted)
        return None


def _stacked(parts: list[Any]) -> Any:
    if isinstance(parts[0], dict):
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else sparse.vstack(parts, format="csr")
