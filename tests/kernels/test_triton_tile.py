"""The fused product against plain float64: on a GPU, or else in Triton's interpreter."""

import numpy as np
import pytest
import torch

from svm_engine.kernels.function import Kernel
from svm_engine.kernels.gram import double_points, single_points
from svm_engine.kernels.points import Embedding
from svm_engine.kernels.torch_backend import DevicePoints, TorchOperator
from tests.harness.engine import kernel_matrix

triton_tile = pytest.importorskip("svm_engine.kernels.triton_tile", reason="needs PyTorch's CUDA build")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
KERNELS = Kernel("rbf", 0.1), Kernel("poly", 0.1, 3, 1.0), Kernel("sigmoid", 0.02), Kernel("linear")


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize(
    ("points_of", "width"), [(single_points, 5), (single_points, 60), (double_points, 20)]
)
def test_its_rounding_is_within_what_the_solver_allows_for(kernel, points_of, width):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(1100, width)) * (10 / width) ** 0.5, random.normal(size=1100)
    points, sensitivity = points_of(Embedding(kernel, X, centred=kernel.name == "rbf"), X)
    held = DevicePoints.of(points, DEVICE)
    rows, centres = (held.values[:150], held.offsets[:150]), (held.values, held.offsets)
    got = triton_tile.weighted_sum(points, rows, centres, held.values.new_tensor(weights)).cpu().numpy()
    expected = kernel_matrix(X[:150], X, kernel.name, kernel.gamma, kernel.degree, kernel.coef0) @ weights
    noise = TorchOperator(points, sensitivity, DEVICE).noise(np.arange(1100), weights)
    assert abs(got - expected).max() < 4 * noise


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_row_beyond_all_reach_is_near_no_centre():
    X = np.array([[1.0, -2.0], [3.0, 4.0], [1e300, 1e300]])
    points, _ = Embedding(KERNELS[0], X[:2], centred=True).points(X, np.float32)
    held = DevicePoints.of(points, DEVICE)
    rows, centres = (held.values[2:], held.offsets[2:]), (held.values[:2], held.offsets[:2])
    assert triton_tile.weighted_sum(points, rows, centres, held.values.new_ones(2)).tolist() == [0]
