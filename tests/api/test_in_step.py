"""What is listed in several places agrees with svm.proto."""

import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import svm_client
from svm_api import codec
from svm_api import svm_pb2 as pb
from svm_engine.training.options import Options

ROOT = Path(__file__).parents[2]


def test_the_proto_the_sdk_and_the_engine_list_the_same_options():
    engine = {field.alias or name for name, field in Options.model_fields.items()}
    assert set(codec.OPTION_NAMES) == set(svm_client.Options.__annotations__) == engine


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (svm_client.ModelInfo, pb.ModelInfo),
        (svm_client.ColumnInfo, pb.ColumnInfo),
        (svm_client.Trial, pb.Trial),
        (svm_client.HistoryEvent, pb.HistoryEvent),
        (svm_client.JobStatus, pb.Job),
    ],
)
def test_the_sdk_shows_every_field(record, message):
    assert {field.name for field in fields(record)} == set(message.DESCRIPTOR.fields_by_name)


def test_the_committed_stubs_are_current(tmp_path):
    outputs = [f"--{kind}_out={tmp_path}" for kind in ("python", "mypy", "grpc_python", "mypy_grpc")]
    scripts = Path(sys.executable).parent
    plugins = [f"--plugin={scripts / name}" for name in ("protoc-gen-mypy", "protoc-gen-mypy_grpc")]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-Isvm_api=protos/svm/v1"]
    subprocess.run([*protoc, *plugins, *outputs, "protos/svm/v1/svm.proto"], cwd=ROOT, check=True)
    fresh = {path.name: path.read_text() for path in (tmp_path / "svm_api").iterdir()}
    assert fresh == {path.name: path.read_text() for path in (ROOT / "protos/svm_api").glob("*_pb2*")}
