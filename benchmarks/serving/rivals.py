"""Starts the other servers, on loopback."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import grpc
import numpy as np
from numpy.typing import NDArray

from benchmarks.peers import ROOT
from benchmarks.serving.load import connected
from svm_server.inference import inference_pb2 as oip

INFER = "/inference.GRPCInferenceService/ModelInfer"
# Batching helps MLServer with many clients and hurts it with one, so it gets both.
MLSERVER_MODELS: dict[str, dict[str, float]] = {
    "plain": {},
    "batching": {"max_batch_size": 16, "max_batch_time": 0.01},
}
_START_SECONDS = 300
_FIT = """
import joblib, numpy
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
model = make_pipeline(StandardScaler(), SVC(C=10, cache_size=1000))
joblib.dump(model.fit(numpy.load("X.npy"), numpy.load("y.npy")), "model.joblib")
"""


class Running(NamedTuple):
    address: str
    pid: int


@contextmanager
def empty_server(kind: str) -> Iterator[Running]:
    command = [sys.executable, "-m", "benchmarks.serving.empty", kind]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield Running(f"127.0.0.1:{int(process.stdout.readline())}", process.pid)


@contextmanager
def mlserver(python: Path, X: NDArray[Any], y: NDArray[Any]) -> Iterator[Running]:
    with tempfile.TemporaryDirectory() as name:
        folder, python = Path(name), python.absolute()
        np.save(folder / "X", X)
        np.save(folder / "y", y)
        subprocess.run([python, "-I", "-c", _FIT], cwd=folder, check=True)
        address, log = _configure(folder), folder / "log"
        command = [str(python), "-I", str(python.with_name("mlserver")), "start", name]
        with log.open("w") as out, subprocess.Popen(command, cwd=folder, stdout=out, stderr=out) as process:
            try:
                if not _comes_up(address, X[:1], process):
                    raise SystemExit(f"MLServer did not start:\n{log.read_text()}")
                yield Running(address, process.pid)
            finally:
                process.kill()


def infer_request(model: str, rows: NDArray[Any]) -> bytes:
    request = oip.ModelInferRequest(model_name=model)
    tensor = request.inputs.add(name="x", datatype="FP32", shape=rows.shape)
    tensor.contents.fp32_contents.extend(rows.ravel().tolist())
    return request.SerializeToString()


def inferred_labels(response: bytes) -> NDArray[Any]:
    contents = oip.ModelInferResponse.FromString(response).outputs[0].contents
    return np.array(contents.int_contents or contents.int64_contents)


def _configure(folder: Path) -> str:
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        ports = {"http_port": first.getsockname()[1], "grpc_port": second.getsockname()[1]}
    settings = {"host": "127.0.0.1", "debug": False, "parallel_workers": 0, "metrics_endpoint": None}
    (folder / "settings.json").write_text(json.dumps(settings | ports))
    for name, batching in MLSERVER_MODELS.items():
        model = {"implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "../model.joblib"}}
        (folder / name).mkdir()
        (folder / name / "model-settings.json").write_text(json.dumps({"name": name, **model, **batching}))
    return f"127.0.0.1:{ports['grpc_port']}"


def _comes_up(address: str, row: NDArray[Any], process: subprocess.Popen[bytes]) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(grpc.RpcError), connected(address, INFER) as infer:
            for model in MLSERVER_MODELS:
                infer(infer_request(model, row))
            return True
        time.sleep(0.2)
    return False
