"""`svm export` and `svm import`, as processes of their own."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svm_client import Client
from tests.harness.engine import blobs

X, y = blobs(1)


@pytest.fixture(scope="module")
def client(server):
    with Client(server.address) as opened:
        opened.train("outgoing", X, y, tol=1e-8)
        opened.train("outgoing-raw", X, y, scale="none", tags={"libsvm_index_base": "0"})
        yield opened


@pytest.fixture
def svm(client, tmp_path):
    def run(line, status=0):
        command = [sys.executable, "-m", "svm_cli", *line.split(), "--server", client.address]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.mark.parametrize(("file", "stop_reason"), [("m.svm", "converged"), ("m.model", "imported")])
def test_there_and_back(svm, client, file, stop_reason):
    svm(f"export outgoing {file}")
    done = svm(f"import incoming {file} --json")
    info = json.loads(done.stdout)
    assert info["stop_reason"] == stop_reason and (info["duality_gap"] is None) == (stop_reason == "imported")
    assert "converge" not in done.stderr
    assert_allclose(
        client.decision_function("incoming", X), client.decision_function("outgoing", X), atol=1e-6
    )


def test_onnx_by_its_suffix(svm, tmp_path):
    svm("export outgoing m.onnx --float32")
    [given] = onnx.load(tmp_path / "m.onnx").graph.input
    assert given.type.tensor_type.elem_type == onnx.TensorProto.FLOAT


def test_files_are_replaced_only_when_told_and_no_stale_ranges_stay(svm, client, tmp_path):
    (tmp_path / "m.model.range").write_text("mine")
    assert "m.model.range exists" in svm("export outgoing m.model", status=1).stderr
    svm("export outgoing-raw m.model --force")
    assert [path.name for path in tmp_path.iterdir()] == ["m.model"]

    assert "imported" in svm("import from-zero m.model").stdout
    dump_svmlight_file(X * [0, 1, 1, 1], y, str(tmp_path / "rows.libsvm"), zero_based=True)
    labels = [line.split(",")[-1] for line in svm("predict from-zero rows.libsvm").stdout.split()[1:]]
    assert_array_equal(np.array(labels, int), client.predict("outgoing-raw", X * [0, 1, 1, 1]))


class Marker:
    """Leaves a file when it is unpickled."""

    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_a_pickle_is_loaded_only_when_the_format_is_named(svm, client, tmp_path):
    (tmp_path / "marker.pkl").write_bytes(pickle.dumps(Marker()))
    assert "--format pickle" in svm("import pickled marker.pkl", status=1).stderr
    assert not (tmp_path / "unpickled").exists()

    pipeline = make_pipeline(StandardScaler(), SVC()).fit(X, y)
    joblib.dump(pipeline, tmp_path / "m.joblib", compress=3)
    svm("import pickled m.joblib --format pickle")
    assert_allclose(client.decision_function("pickled", X), pipeline.decision_function(X), atol=1e-9)


def test_a_refused_export_writes_nothing(svm, client, tmp_path):
    client.upload("worded", SVC().fit(X, np.array(["no", "yes"])[y]))
    assert "the label 'no'" in svm("export worded m.model", status=1).stderr
    assert not any(tmp_path.iterdir())
