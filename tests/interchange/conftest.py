import itertools
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

from benchmarks import onnx_peer
from svm_engine.interchange import to_onnx


class Libsvm:
    """LIBSVM's own programs, at work in a folder."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *command):
        words = " ".join(map(str, command)).split()
        return subprocess.run(words, cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def read(self, name):
        return (self.folder / name).read_text()

    def write(self, name, X, y=None, *, scaling=None, zero_based=False):
        path, y = self.folder / name, np.zeros(X.shape[0]) if y is None else y
        dump_svmlight_file(X, y, str(path), zero_based=zero_based)
        if scaling is not None:
            path.write_text(self.run("svm-scale", scaling, name))

    def train(self, flags, X, y, *, scaling=None, zero_based=False):
        """The texts of the model and of its ranges."""
        self.write("train", X, y, scaling=scaling and f"{scaling} -s range", zero_based=zero_based)
        self.run("svm-train -q", flags, "train model")
        return self.read("model"), scaling and self.read("range")

    def predict(self, model, ranges, X, flags="", zero_based=False):
        (self.folder / "model").write_text(model)
        (self.folder / "range").write_text(ranges or "")
        self.write("test", X, scaling=ranges and "-r range", zero_based=zero_based)
        self.run("svm-predict", flags, "test model out")
        return np.loadtxt(self.folder / "out", comments="labels")


@pytest.fixture
def libsvm(tmp_path):
    if not shutil.which("svm-train"):
        pytest.skip("needs LIBSVM's programs (Debian's libsvm-tools)")
    return Libsvm(tmp_path)


@pytest.fixture(scope="session")
def run_onnx(tmp_path_factory):
    """What ONNX Runtime makes of a model's export, given a matrix or a table: the outputs, by name."""
    if not onnx_peer.PYTHON.exists():
        pytest.skip(onnx_peer.MISSING)
    folder, numbers = tmp_path_factory.mktemp("onnx"), itertools.count()

    def run(model, X, **options):
        path = folder / f"{next(numbers)}.onnx"
        path.write_bytes(model if isinstance(model, bytes) else to_onnx(model, **options))
        inputs = {name: values.tolist() for name, values in (X if isinstance(X, dict) else {"X": X}).items()}
        return {name: np.array(out) for name, out in ask(model=str(path), inputs=inputs)["outputs"].items()}

    with onnx_peer.onnx_runtime() as ask:
        yield run
