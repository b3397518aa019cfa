"""Runs models: on the event loop when that is quicker than a hand-over, else on threads, slice by slice."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from svm_engine.data import Column, Features, shape_of, take_rows
from svm_engine.errors import InvalidInputError, NotFoundError
from svm_engine.limits import NUMBER_BYTES, Limits
from svm_engine.model.machines import Floats
from svm_engine.model.model import Model, warm_up
from svm_engine.store.changes import Version
from svm_engine.store.models import Models
from svm_engine.threads import usable_cores
from svm_server.traffic import Traffic

type Served = tuple[Version, Model]

SMALL_BYTES = 128_000
"""A request up to this size is decoded on the event loop."""
_SMALL_ROWS = 1000
_SMALL_WORK = 2e6  # multiply-adds: a few tenths of a millisecond
_SLICE_WORK = 2e9  # some tens of milliseconds, after which a caller who has left costs nothing more
_SLICE_VALUES = 2**24
_LEAST_SLICE = 256
_MOST_PROFILES = 10_000


class Wanted(NamedTuple):
    """What to give beside the predictions."""

    decision_values: bool = False
    probabilities: bool = False


class Answer(NamedTuple):
    predictions: Column
    decision_values: Floats | None
    probabilities: Floats | None

    def rows(self, rows: slice) -> Answer:
        predictions, values, probabilities = self
        return Answer(
            predictions[rows],
            None if values is None else values[rows],
            None if probabilities is None else probabilities[rows],
        )


class _Profile:
    """What a row costs with one model."""

    def __init__(self, model: Model) -> None:
        classes = model.report.classes
        width = model.transform.output_width
        work = 1 + model.work_per_row + width
        self.values = max(1, len(classes))
        self.label_bytes = NUMBER_BYTES + max(
            (len(c.encode()) for c in classes if isinstance(c, str)), default=0
        )
        self.small_rows = min(_SMALL_ROWS, _SMALL_WORK // work)
        self.slice_rows = int(
            max(_LEAST_SLICE, min(_SLICE_WORK / work, _SLICE_VALUES / (self.values + width)))
        )
        self.tried: set[object] = set()
        """The forms of earlier calls. A new one may need compiling, so it gets a thread."""

    def row_bytes(self, wanted: Wanted) -> int:
        return self.label_bytes + NUMBER_BYTES * self.values * sum(wanted)


class Predictor:
    def __init__(self, models: Models, limits: Limits, traffic: Traffic) -> None:
        self._models, self._limits, self._traffic = models, limits, traffic
        self._threads = ThreadPoolExecutor(usable_cores() + 1, thread_name_prefix="predict")
        self._profiles: dict[str, _Profile] = {}
        self._warm = False

    async def warm_up(self) -> None:
        await self.on_thread(warm_up)
        threadpool_limits(
            1, "blas"
        )  # predictions have threads of their own, and BLAS's would wait on busy cores
        self._warm = True

    async def resolve(self, reference: str) -> Served:
        """Holds on to the model, so that a call outlives the deletion of its version."""
        version = await self._models.lookup(reference)
        if (model := self._models.loaded(version)) is None:
            self._profiles.pop(version.job_id, None)  # a fresh copy prepares itself again on its first call
            try:
                model = await asyncio.to_thread(self._models.load, version)
            except NotFoundError:
                if await self._models.lookup(reference) is version:
                    raise
                return await self.resolve(reference)  # it moved on, and the old version went at once
        return version, model

    async def answer(self, served: Served, features: Features, wanted: Wanted) -> Answer:
        model, profile = served[1], self._profile(served)
        rows = shape_of(features)[0]
        self._limits.check_answer(rows * profile.row_bytes(wanted))
        form = type(features), getattr(features, "dtype", None), wanted.probabilities
        if rows <= profile.small_rows and self._warm and form in profile.tried:
            answer = _run(model, features, wanted)
        else:
            answer = await self._in_slices(model, features, wanted, profile.slice_rows)
            profile.tried.add(form)
        self._traffic.predicted_rows += rows
        self._traffic.prediction_passes += 1
        return answer

    def small_rows(self, served: Served) -> float:
        """The most rows that run on the event loop."""
        return self._profile(served).small_rows

    def on_thread[*A, R](self, function: Callable[[*A], R], *arguments: *A) -> asyncio.Future[R]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)

    async def _in_slices(self, model: Model, features: Features, wanted: Wanted, step: int) -> Answer:
        if (rows := shape_of(features)[0]) <= step:
            return await self.on_thread(_run, model, features, wanted)
        answers = [
            await self.on_thread(_run_slice, model, features, wanted, slice(start, start + step))
            for start in range(0, rows, step)
        ]
        return await self.on_thread(_joined, answers)

    def _profile(self, served: Served) -> _Profile:
        version, model = served
        if profile := self._profiles.get(version.job_id):
            return profile
        if len(self._profiles) >= _MOST_PROFILES:
            self._profiles.clear()
        return self._profiles.setdefault(version.job_id, _Profile(model))


def _run(model: Model, features: Features, wanted: Wanted) -> Answer:
    predictions, values = model.answer(features, labels_only=not any(wanted))
    return Answer(
        predictions,
        values if wanted.decision_values else None,
        model.probabilities(values) if wanted.probabilities else None,
    )


def _run_slice(model: Model, features: Features, wanted: Wanted, rows: slice) -> Answer:
    try:
        return _run(model, take_rows(features, rows), wanted)
    except InvalidInputError as error:
        if not rows.start:
            raise
        raise InvalidInputError(f"{error} (rows are counted after the first {rows.start})") from None


def _joined(answers: list[Answer]) -> Answer:
    parts: Any = zip(*answers, strict=True)
    return Answer._make(None if pieces[0] is None else np.concatenate(pieces) for pieces in parts)
