"""Models of every kind, and valid requests for every method, to be damaged."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from google.protobuf.message import Message
from scipy.sparse import csr_array

from svm_api import svm_pb2 as pb
from svm_api.codec import encode_column, encode_features, encode_options
from svm_server.inference import inference_pb2 as oip

SCRATCH = "scratch"
"""The only name that requests change, so the other models stay as they were trained."""

_CLASSES = np.arange(18) % 3
_X = np.random.default_rng(0).normal(size=(18, 3)) + 3 * _CLASSES[:, None]
_LABELS = np.array(["a", "b", "c"], object)[_CLASSES]
_TABLE = {"size": _X[:, 0], "colour": _LABELS, "flag": _CLASSES > 0}

_RECIPES: dict[str, tuple[Any, Any, dict[str, Any]]] = {
    "dense": (_X, _CLASSES > 0, {"probability": True}),
    "sparse": (csr_array(_X * (_X > 4)), _CLASSES, {"scale": "none"}),
    "table": (_TABLE, _LABELS, {"probability": True}),
    "products": (_X, _CLASSES, {"kernel": "linear", "polynomial_features": 2}),
    "values": (_X.astype(np.float32), _X[:, 0], {"kernel": "poly"}),
    "gram": (_X @ _X.T, _CLASSES > 0, {"kernel": "precomputed"}),
    "tuned": (_X, _CLASSES > 0, {"tune": {"C": [1, 2]}, "cv": 2}),
    "outliers": (_X, _CLASSES, {"task": "one_class"}),
}
MODELS = tuple(_RECIPES)


def training(recipe: str, name: str = SCRATCH) -> pb.TrainRequest:
    features, targets, options = _RECIPES[recipe]
    data = pb.Dataset(
        features=encode_features(features), targets=encode_column(targets), sample_weight=[1] * 18
    )
    return pb.TrainRequest(name=name, data=data, options=encode_options(options), wait=True)


def prediction(recipe: str, model: str) -> pb.PredictRequest:
    features, _, options = _RECIPES[recipe]
    return pb.PredictRequest(
        model=model,
        features=encode_features(features),
        decision_values=True,
        probabilities="probability" in options,
    )


def requests(job_id: str) -> dict[str, list[Message]]:
    """By method."""
    typed = pb.PredictRequest(
        model="dense", features=pb.Features(rows=[pb.Row(values=row) for row in _X[:2]])
    )
    predictions = [typed, *(prediction(name, name) for name in MODELS)]
    return {
        "Train": [training(name) for name in MODELS],
        "UploadDataset": [pb.UploadDatasetRequest(chunk=training(name).data) for name in MODELS],
        "Predict": [*predictions],
        "PredictStream": [pb.PredictStreamRequest(request=request) for request in predictions],
        "Describe": [pb.DescribeRequest(model="table:1")],
        "GetJob": [pb.GetJobRequest(id=job_id)],
        "WatchJob": [pb.WatchJobRequest(id=job_id)],
        "CancelJob": [pb.CancelJobRequest(id=job_id)],
        "ListJobs": [pb.ListJobsRequest(page_size=2)],
        "ListModels": [pb.ListModelsRequest(page_size=2)],
        "ListHistory": [pb.ListHistoryRequest(name=SCRATCH, page_size=2)],
        "ExportModel": [pb.ExportModelRequest(model="dense")],
        "ImportModel": [pb.ImportModelRequest(name=SCRATCH, data=b"model", tags={"a": "b"})],
        "SetAlias": [pb.SetAliasRequest(name=SCRATCH, alias="live", version=1)],
        "SetTags": [pb.SetTagsRequest(model=SCRATCH, tags={"a": "b"})],
        "DeleteModel": [pb.DeleteModelRequest(model=f"{SCRATCH}:2")],
        "ServerLive": [oip.ServerLiveRequest()],
        "ServerReady": [oip.ServerReadyRequest()],
        "ServerMetadata": [oip.ServerMetadataRequest()],
        "ModelReady": [oip.ModelReadyRequest(name="dense", version="1")],
        "ModelMetadata": [oip.ModelMetadataRequest(name=name) for name in MODELS],
        "ModelInfer": [*_inferences()],
    }


def _inferences() -> Iterator[oip.ModelInferRequest]:
    Input, Contents = oip.ModelInferRequest.InferInputTensor, oip.InferTensorContents
    matrix = Input(name="x", datatype="FP64", shape=(2, 3))
    yield oip.ModelInferRequest(model_name="dense", inputs=[matrix], raw_input_contents=[_X[:2].tobytes()])
    matrix.contents.fp64_contents.extend(_X[:2].ravel())
    yield oip.ModelInferRequest(model_name="products", inputs=[matrix])
    columns = [
        Input(name="size", datatype="FP32", shape=[1], contents=Contents(fp32_contents=[1])),
        Input(name="colour", datatype="BYTES", shape=[1], contents=Contents(bytes_contents=[b"a"])),
        Input(name="flag", datatype="BOOL", shape=[1, 1], contents=Contents(bool_contents=[True])),
    ]
    yield oip.ModelInferRequest(model_name="table", inputs=columns)
    yield oip.ModelInferRequest(
        model_name="table", inputs=columns, raw_input_contents=[bytes(4), b"\1\0\0\0a", b"\1"]
    )
