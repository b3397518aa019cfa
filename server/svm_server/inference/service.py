"""inference.GRPCInferenceService. Outputs have the names and shapes of MLServer's scikit-learn runtime."""

import asyncio
import importlib.metadata
from collections.abc import Callable, Sequence

import numpy as np

from svm_api.codec import check_table
from svm_engine.data import Column, Features
from svm_engine.errors import DamagedError, InvalidInputError, NotFoundError, quoted
from svm_engine.limits import Limits
from svm_engine.model.report import Report
from svm_engine.store.changes import Version
from svm_engine.store.models import Models
from svm_server.calls import Call
from svm_server.inference import inference_pb2 as pb
from svm_server.inference.tensors import Array, add_output, datatype_of, decode, shape_of_input
from svm_server.predictor import SMALL_BYTES, Answer, Predictor, Wanted

_Tensor = pb.ModelMetadataResponse.TensorMetadata

_OUTPUTS = ("predict", "decision_function", "predict_proba")  # in the order of an Answer's parts
_DATATYPE_OF_COLUMN = {"number": "FP64", "boolean": "BOOL", "category": "BYTES"}


class Inference:
    def __init__(
        self, models: Models, predictor: Predictor, limits: Limits, is_ready: Callable[[], bool]
    ) -> None:
        self._models, self._predictor, self._limits, self._is_ready = models, predictor, limits, is_ready

    async def ServerLive(self, request: pb.ServerLiveRequest, call: Call) -> pb.ServerLiveResponse:
        return pb.ServerLiveResponse(live=True)

    async def ServerReady(self, request: pb.ServerReadyRequest, call: Call) -> pb.ServerReadyResponse:
        return pb.ServerReadyResponse(ready=self._is_ready())

    async def ServerMetadata(
        self, request: pb.ServerMetadataRequest, call: Call
    ) -> pb.ServerMetadataResponse:
        return pb.ServerMetadataResponse(name="svm-server", version=importlib.metadata.version("svm-service"))

    async def ModelReady(self, request: pb.ModelReadyRequest, call: Call) -> pb.ModelReadyResponse:
        try:
            await self._predictor.resolve(_reference(request.name, request.version))
        except NotFoundError, DamagedError:
            return pb.ModelReadyResponse(ready=False)
        return pb.ModelReadyResponse(ready=True)

    async def ModelMetadata(self, request: pb.ModelMetadataRequest, call: Call) -> pb.ModelMetadataResponse:
        version, model = await self._predictor.resolve(_reference(request.name, request.version))
        versions = await asyncio.to_thread(self._models.versions, version.name)
        return pb.ModelMetadataResponse(
            name=version.name,
            versions=(str(each.number) for each in versions),
            platform="svm",
            inputs=_input_tensors(model.report),
            outputs=_output_tensors(model.report),
        )

    async def ModelInfer(self, request: pb.ModelInferRequest, call: Call) -> pb.ModelInferResponse:
        version, model = await self._predictor.resolve(_reference(request.model_name, request.model_version))
        report = model.report
        names, small = _chosen_outputs(request, report), call.bytes_read <= SMALL_BYTES
        on_thread = self._predictor.on_thread
        features = (
            self._features(request, report) if small else await on_thread(self._features, request, report)
        )
        wanted = Wanted("decision_function" in names, "predict_proba" in names)
        answer = await self._predictor.answer((version, model), features, wanted)
        parts = request, version, names, answer
        return _response(*parts) if small else await on_thread(_response, *parts)

    def _features(self, request: pb.ModelInferRequest, report: Report) -> Features:
        tensors, raw = request.inputs, request.raw_input_contents
        if not tensors or (raw and len(raw) != len(tensors)):
            raise InvalidInputError(
                f"inputs: there are {len(tensors)}, with {len(raw)} raw_input_contents. Give one matrix or a "
                "tensor for each column, with raw contents for all of them or for none."
            )
        table: dict[str, Array] = {}
        for position, tensor in enumerate(tensors):
            shape = shape_of_input(tensor)
            self._limits.check_shape(shape[0], max((len(tensors), *shape[1:])))
            if tensor.name in table:
                raise InvalidInputError(f"inputs: two are named {quoted(tensor.name)}. Rename one.")
            table[tensor.name] = array = decode(tensor, raw[position] if raw else None)
        if len(table) == 1 and not any(column.name in table for column in report.columns):
            return _matrix(array, report)
        table = {name: _column(name, array) for name, array in table.items()}
        check_table(table)
        return table


def _reference(name: str, version: str) -> str:
    return name if not version else f"{name}:{version}" if version.isdecimal() else f"{name}@{version}"


def _matrix(array: Array, report: Report) -> Features:
    """A vector is one row, or the only column."""
    if array.dtype == object:
        raise InvalidInputError("inputs: a matrix must hold numbers. Send text as a tensor for each column.")
    return array if array.ndim == 2 else array[:, None] if report.n_features == 1 else array[None, :]


def _column(name: str, array: Array) -> Column:
    if array.ndim == 2 and array.shape[1] != 1:
        raise InvalidInputError(
            f"inputs: {quoted(name)} has the shape {list(array.shape)}. A column is [rows] or [rows, 1]."
        )
    if array.dtype.kind in "iuf":
        return array.ravel().astype(np.int64 if np.can_cast(array.dtype, np.int64) else np.float64)
    return array.ravel()


def _output_names(report: Report) -> Sequence[str]:
    return _OUTPUTS[: 1 if report.task == "regress" else 3 if report.params.get("probability") else 2]


def _chosen_outputs(request: pb.ModelInferRequest, report: Report) -> Sequence[str]:
    offered = _output_names(report)
    names = list(dict.fromkeys(output.name for output in request.outputs))
    for name in names:
        if name not in offered:
            raise InvalidInputError(
                f"outputs: this model has no {quoted(name)}. Ask for {' or '.join(offered)}."
            )
    return names or offered


def _input_tensors(report: Report) -> list[_Tensor]:
    return [
        _Tensor(name=column.name, datatype=_DATATYPE_OF_COLUMN[column.kind], shape=(-1, 1))
        for column in report.columns
        if column.kind in _DATATYPE_OF_COLUMN
    ] or [_Tensor(name="features", datatype="FP64", shape=(-1, report.n_features))]


def _output_tensors(report: Report) -> list[_Tensor]:
    classes = len(report.classes)
    label = report.classes[0] if classes else 0.0 if report.task == "regress" else 1
    kinds = "BYTES" if isinstance(label, str) else datatype_of(np.array(label)), "FP64", "FP64"
    widths = 1, classes if classes > 2 else 1, classes
    return [
        _Tensor(name=name, datatype=datatype, shape=(-1, width))
        for name, datatype, width in zip(_output_names(report), kinds, widths, strict=False)
    ]


def _response(
    request: pb.ModelInferRequest, version: Version, names: Sequence[str], answer: Answer
) -> pb.ModelInferResponse:
    """In the form of the request: tritonclient reads only raw outputs, and other clients only typed ones."""
    response = pb.ModelInferResponse(
        model_name=version.name, model_version=str(version.number), id=request.id
    )
    for name in names:
        if (array := answer[_OUTPUTS.index(name)]) is not None:
            add_output(response, name, array, raw=bool(request.raw_input_contents))
    return response
