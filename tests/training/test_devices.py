"""The way from `device` to PyTorch. Where there is no GPU, PyTorch's CPU device stands in for one."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
from scipy import sparse

from svm_engine import devices
from svm_engine.data import Dataset
from svm_engine.errors import InvalidInputError
from svm_engine.kernels.torch_backend import TorchExpansion, TorchOperator
from svm_engine.model import model as prediction
from svm_engine.solvers.torch_space import TorchSpace
from svm_engine.training import plan
from svm_engine.training.options import Options
from tests.harness.engine import blobs, fit, wave


@pytest.fixture
def gpu(monkeypatch):
    """Counts the calls that reach it."""
    monkeypatch.setattr(devices, "GPU", "cuda" if torch.cuda.is_available() else "cpu")
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    calls = Counter()

    def count(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.update([owner]) or real(*given))

    count(TorchOperator, "block")
    count(TorchExpansion, "__call__")
    count(TorchSpace, "combine")
    return calls


@pytest.mark.parametrize(
    ("data", "options", "used"),
    [
        (blobs(0, rows=1100), {}, {TorchOperator}),
        (blobs(0, classes=3), {"kernel": "poly"}, {TorchOperator}),
        (wave(0), {}, {TorchOperator}),
        ((wave(0)[0], None), {"task": "one_class"}, {TorchOperator}),
        (blobs(0), {"kernel": "linear", "solver": "smo"}, {TorchOperator}),
        (blobs(0), {"tune": {"C": [0.1, 10.0]}, "cv": 3}, {TorchOperator, TorchExpansion}),
        (blobs(0), {"solver": "gd", "loss": "squared_hinge"}, {TorchOperator}),
        (blobs(0, rows=4100), {"solver": "gd", "loss": "squared_hinge", "kernel": "linear"}, {TorchSpace}),
        (blobs(0), {"kernel": "linear", "learning_rate": 1e-3, "max_iter": 50}, {TorchSpace}),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
def test_cuda_trains_the_same_model(gpu, data, options, used, form):
    X, y = form(data[0]), data[1]
    expected = fit(X, y, device="cpu", tol=1e-9, **options)
    assert not gpu
    model = fit(X, y, device="cuda", tol=1e-9, **options)
    assert used <= set(gpu)
    np.testing.assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-3)


def test_auto_takes_a_gpu_only_for_work_that_repays_it(gpu, monkeypatch):
    monkeypatch.setattr(devices, "TRAINING_WORK", 1e6)
    fit(*blobs(0, rows=100))
    fit(*blobs(0, rows=1000), device="cpu")
    fit(*blobs(0, rows=1000), kernel="linear")
    assert not gpu
    fit(*blobs(0, rows=1000))
    assert gpu[TorchOperator]


def test_a_large_batch_is_predicted_in_large_pieces(gpu, monkeypatch):
    model, X = fit(*blobs(0, rows=600, classes=3)), blobs(1, rows=30_000)[0]
    expected = model.answer(X)
    monkeypatch.setattr(devices, "PREDICTION_WORK", 1e7)
    monkeypatch.setattr(prediction, "_VALUES_PER_GPU_PIECE", 2**16)
    model.answer(X[:100])
    assert not gpu
    labels, values = model.answer(X)
    assert gpu[TorchExpansion] == 4  # a row has 4 features and 3 machines
    assert (labels == expected[0]).mean() > 0.999
    assert np.isclose(values, expected[1], atol=1e-3).mean() > 0.999  # a vote on the boundary can turn


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "linear"}, 'solver="gd"'),
        ({"kernel": "linear", "solver": "newton"}, 'solver="gd"'),
        ({"kernel": "precomputed"}, "precomputed"),
        ({"polynomial_features": 2}, "up to 100 values"),
    ],
)
def test_what_a_gpu_cannot_do_is_refused_beforehand(gpu, monkeypatch, options, message):
    monkeypatch.setattr(devices, "_MOST_VALUES", 100)
    with pytest.raises(InvalidInputError, match=f"options.device: .*{message}"):
        plan.check(Dataset(np.eye(6), np.arange(6) % 2), Options(device="cuda", **options))


def test_without_a_driver_cuda_is_refused_before_pytorch_loads():
    program = """
import sys, numpy as np
from svm_engine import data, devices, errors
from svm_engine.training import options, plan
devices.find_library = lambda name: None
try:
    plan.check(data.Dataset(np.eye(4), np.arange(4) % 2), options.Options(device="cuda"))
except errors.InvalidInputError as error:
    print(error, "torch" in sys.modules)
"""
    said = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "there is no CUDA GPU" in said
    assert said.endswith("False\n")
