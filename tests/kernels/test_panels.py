import numba
import numpy as np
import pytest
from llvmlite import binding
from scipy import sparse

from svm_engine.kernels import panels
from svm_engine.kernels.expansion import Expansion
from svm_engine.kernels.function import Kernel
from tests.harness.engine import kernel_matrix

SLOWED_BY_AVX512 = "skylake-avx512", "cascadelake", "icelake-server", "sapphirerapids"


@pytest.mark.parametrize("tolerance", [1e-4, 1e-9])
def test_more_vectors_than_a_lane_adds_up_at_once(tolerance):
    random = np.random.default_rng(0)
    vectors, rows = random.normal(size=(10_000, 3)), random.normal(size=(2, 3))
    weights = sparse.csr_array(random.normal(size=(3, len(vectors))) / 10)
    got = Expansion(Kernel("rbf", 0.1), vectors, weights, tolerance).panels(rows)
    np.testing.assert_allclose(got, weights @ kernel_matrix(vectors, rows, gamma=0.1), atol=tolerance, rtol=0)


@pytest.mark.skipif(numba.config.CPU_NAME is not None, reason="numba compiles for another processor")
@pytest.mark.skipif(binding.get_host_cpu_name() not in SLOWED_BY_AVX512, reason="needs a Xeon with AVX-512")
def test_a_xeon_keeps_to_narrow_registers():
    floats, indices, points = numba.float32[::1], numba.intp[::1], numba.float32[:, ::1]
    signature = floats, floats, indices, indices, numba.typeof(panels._Curve(0, 0)), points, floats, floats
    panels._sweep.compile(signature)
    assembly = panels._sweep.inspect_asm(signature)
    assert "ymm" in assembly
    assert "zmm" not in assembly
