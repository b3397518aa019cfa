"""The GPU's code, run on PyTorch's CPU device (and on CUDA where there is one) against the SIMD back end."""

from functools import partial

import numpy as np
import pytest
import torch
from scipy import sparse

from svm_engine.control import Control
from svm_engine.kernels import torch_backend
from svm_engine.kernels.expansion import Expansion
from svm_engine.kernels.function import Kernel
from svm_engine.kernels.gram import RowGram
from svm_engine.kernels.points import Embedding
from svm_engine.solvers import smo
from svm_engine.training import formulations
from tests.harness.engine import blobs, kernel_matrix

KERNELS = (
    Kernel("rbf", 0.2),
    Kernel("rbf", 1e7),
    Kernel("poly", 0.2, 3, 1.0),
    Kernel("sigmoid", 0.01),
    Kernel("linear"),
)
pytestmark = [
    pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + torch.cuda.is_available()]),
    pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name),
]


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(torch_backend, "TILE_ROWS", 500)
    monkeypatch.setattr(torch_backend, "TILE_CENTRES", 200)


def test_smo_finds_the_same_machine(kernel, device):
    X, y = blobs(0, rows=1100)
    problem = formulations.classification(np.arange(len(y)), 2.0 * y - 1, np.ones(len(y)), 1.0, squared=False)
    embedding = Embedding(kernel, X, centred=kernel.name == "rbf")
    grams = (
        RowGram(embedding, X),
        RowGram(embedding, X, 1, partial(torch_backend.TorchOperator, device=device)),
    )
    simd, theirs = (smo.solve(gram, [problem], 1e-6, Control())[0] for gram in grams)
    assert theirs.stop_reason == "converged"
    K = kernel_matrix(X, X, kernel.name, kernel.gamma, kernel.degree, kernel.coef0)
    np.testing.assert_allclose(K @ theirs.beta + theirs.offsets, K @ simd.beta + simd.offsets, atol=1e-4)


@pytest.mark.parametrize("filled", [1.0, 0.05])
def test_prediction_gives_the_same_values(kernel, device, filled):
    rows = sparse.random_array((700, 40), density=filled, format="csr", rng=0)
    weights = sparse.random_array((3, 300), density=0.5, format="csr", rng=1)
    for tolerance in 1e-4, 1e-9:
        parts = kernel, rows[:300], weights, tolerance
        got = torch_backend.TorchExpansion(*parts, device)(rows)
        np.testing.assert_allclose(got, Expansion(*parts)(rows), atol=2 * tolerance, rtol=0)
