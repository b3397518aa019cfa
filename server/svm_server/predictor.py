"""Answers Predict: on the event loop when that is quicker than a hand-over, else on a thread."""

import asyncio
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor

from svm_api import svm_pb2 as pb
from svm_api.codec import decode_features, encode_column, fill_numbers
from svm_engine.data import Features, shape_of
from svm_engine.model.model import Model, warm_up
from svm_engine.store.changes import Version
from svm_engine.store.models import Models
from svm_engine.threads import usable_cores
from svm_server.metrics import PREDICTED_ROWS

_SMALL_BYTES = 32_000
_SMALL_ROWS = 1000
_SMALL_WORK = 2_000_000
"""Multiply-adds: a few tenths of a millisecond."""
_MOST_TRIED = 10_000


class Predictor:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._threads = ThreadPoolExecutor(usable_cores() + 1, thread_name_prefix="predict")
        self._warm = False
        self._tried: set[Hashable] = set()
        """The model and form of rows of earlier calls. A new pair may need compiling, so it gets a thread."""

    def start(self) -> None:
        threading.Thread(target=self._warm_up, name="warm-up", daemon=True).start()

    async def predict(self, request: pb.PredictRequest) -> pb.PredictResponse:
        version = self._models.find(request.model)
        model = self._models.loaded(version) or await self._on_thread(self._models.load, version)
        if request.ByteSize() <= _SMALL_BYTES:
            features = decode_features(request.features)
        else:
            features = await self._on_thread(decode_features, request.features)
        rows = shape_of(features)[0]
        pair = version.job_id, type(features).__name__, getattr(features, "dtype", None)
        small = rows <= _SMALL_ROWS and rows * model.work_per_row <= _SMALL_WORK
        if small and self._warm and pair in self._tried:
            response = _answer(version, model, features, request.decision_values)
        else:
            response = await self._on_thread(_answer, version, model, features, request.decision_values)
            self._remember(pair)
        PREDICTED_ROWS.inc(rows)
        return response

    def _warm_up(self) -> None:
        warm_up()
        self._warm = True

    def _remember(self, pair: Hashable) -> None:
        if len(self._tried) >= _MOST_TRIED:
            self._tried.clear()
        self._tried.add(pair)

    def _on_thread[*A, R](self, function: Callable[[*A], R], *arguments: *A) -> asyncio.Future[R]:
        return asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)


def _answer(version: Version, model: Model, features: Features, with_values: bool) -> pb.PredictResponse:
    predictions, values = model.answer(features)
    response = pb.PredictResponse(
        name=version.name, version=version.number, predictions=encode_column(predictions)
    )
    if with_values:
        fill_numbers(response, "decision_values", values.ravel())
    return response
