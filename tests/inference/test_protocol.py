"""The Open Inference Protocol, from NVIDIA's client and from plain messages."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from svm_api import svm_pb2
from svm_api.codec import encode_features
from svm_server.inference import inference_pb2 as pb
from tests.harness.calls import blobs, refusal, train
from tests.harness.server import PATIENCE, wait_until

ROOT = Path(__file__).parents[2]
TRITON_PYTHON = ROOT / ".venv-tritonclient" / "bin" / "python"
X, y = blobs()


@pytest.fixture(scope="module")
def infer(server):
    table = {"size": X[:, 0], "colour": np.array(["blå", "röd"], object)[y]}
    train(server, "inference-matrix", probability=True)
    train(server, "inference-table", (table, np.array(["små", "big"], object)[y]))
    train(server, "inference-line", (X[:, :1], 2 * X[:, 0]), kernel="linear", C=100, epsilon=0.01)
    server.stub.SetAlias(svm_pb2.SetAliasRequest(name="inference-table", alias="live", version=1))
    call = server.channel.unary_unary(
        "/inference.GRPCInferenceService/ModelInfer",
        pb.ModelInferRequest.SerializeToString,
        pb.ModelInferResponse.FromString,
    )
    return lambda model, *inputs, **fields: call(
        pb.ModelInferRequest(model_name=f"inference-{model}", inputs=inputs, **fields), timeout=PATIENCE
    )


def tensor(datatype, shape, name="x", **contents):
    return {"name": name, "datatype": datatype, "shape": shape, "contents": contents}


@pytest.mark.skipif(not TRITON_PYTHON.exists(), reason="needs .venv-tritonclient, which .ci/run makes")
def test_tritonclient_works_unchanged(server, infer):
    wait_until(lambda: server.metric("svm_ready"))
    caller = [TRITON_PYTHON, "-I", Path(__file__).with_name("triton_caller.py"), server.address]
    told = json.loads(subprocess.check_output(caller, timeout=PATIENCE))
    features = encode_features(np.array([[0.0, 1], [10, 9]]))
    ours = server.stub.Predict(
        svm_pb2.PredictRequest(
            model="inference-matrix", features=features, decision_values=True, probabilities=True
        )
    )

    assert (told["live"], told["ready"], told["server"], told["models"]) == (
        True,
        True,
        "svm-server",
        [True, False],
    )
    assert [
        (each["name"], each["datatype"]) for each in told["metadata"]["inputs"] + told["metadata"]["outputs"]
    ] == [("size", "FP64"), ("colour", "BYTES"), ("predict", "BYTES"), ("decision_function", "FP64")]
    assert told["types"] == [[[0], [1]]] * 11
    assert told["all"] == {
        "version": "1",
        "id": "r",
        "predict": [[0], [1]],
        "decision_function": np.reshape(ours.decision_values, (2, 1)).tolist(),
        "predict_proba": np.reshape(ours.probabilities, (2, 2)).tolist(),
    }
    assert told["chosen"] == {"version": "1", "id": "", "predict": [["små"], ["big"]]}
    assert told["absent"] == "StatusCode.NOT_FOUND"


def test_typed_contents_are_answered_in_kind(infer):
    answer = infer("matrix", tensor("FP32", [2, 2], fp32_contents=[0, 1, 10, 9]))
    assert (answer.outputs[0].contents.int64_contents, answer.raw_output_contents) == ([0, 1], [])
    size, colour = (
        tensor("INT32", [1], "size", int_contents=[10]),
        tensor("BYTES", [1], "colour", bytes_contents=["röd".encode()]),
    )
    assert infer("table", colour, size).outputs[0].contents.bytes_contents == [b"big"]


def test_a_vector_is_one_row_or_the_only_column(infer):
    vector = tensor("FP64", [2], fp64_contents=[10, 9])
    assert infer("matrix", vector).outputs[0].contents.int64_contents == [1]
    [output] = infer("line", vector).outputs
    assert list(output.contents.fp64_contents) == pytest.approx([20, 18], abs=0.1)


def test_bfloat16_and_large_requests(infer):
    tens = infer("matrix", tensor("BF16", [50_000, 2]), raw_input_contents=[b"\x20\x41" * 100_000])
    assert tens.raw_output_contents[0] == np.ones(50_000, "<i8").tobytes()


@pytest.mark.parametrize(
    ("inputs", "fields", "words"),
    [
        ([], {}, "there are 0"),
        ([tensor("FP64", [1, 2])], {"raw_input_contents": [b"", b""]}, "2 raw"),
        ([tensor("FP64", [1, 2], fp32_contents=[1, 2])], {}, "0 FP64 values"),
        ([tensor("FP64", [-1, -2], fp64_contents=[1, 2])], {}, "shape"),
        ([tensor("FP64", [1, 1, 2], fp64_contents=[1, 2])], {}, "shape"),
        ([tensor("FP64", [1, 2])], {"raw_input_contents": [bytes(15)]}, "15 bytes"),
        ([tensor("FP16", [1, 2])], {}, "raw_input_contents"),
        ([tensor("float", [1, 2])], {}, "datatype"),
        ([tensor("BYTES", [1])], {"raw_input_contents": [b"\xff\xff\xff\xffa"]}, "length"),
        ([tensor("BYTES", [1], bytes_contents=[b"\xff"])], {}, "UTF-8"),
        ([tensor("FP64", [1], fp64_contents=[1])] * 2, {}, "two are named"),
        ([tensor("FP64", [1, 3], fp64_contents=[1, 2, 3])], {}, "2 columns"),
        ([tensor("FP64", [2], fp64_contents=[1, 2])], {"outputs": [{"name": "y"}]}, "predict_proba"),
    ],
)
def test_a_bad_request_names_its_fault(infer, inputs, fields, words):
    assert words in refusal("INVALID_ARGUMENT", infer, "matrix", *inputs, **fields)


def test_the_committed_messages_are_current(tmp_path):
    plugin = f"--plugin={Path(sys.executable).parent / 'protoc-gen-mypy'}"
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-Isvm_server/inference=protos/inference", plugin]
    outputs = f"--python_out={tmp_path}", f"--mypy_out={tmp_path}"
    subprocess.run([*protoc, *outputs, "protos/inference/inference.proto"], cwd=ROOT, check=True)
    for name in ("inference_pb2.py", "inference_pb2.pyi"):
        path = Path("svm_server", "inference", name)
        assert (tmp_path / path).read_text() == (ROOT / "server" / path).read_text()
