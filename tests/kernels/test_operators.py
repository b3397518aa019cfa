import numpy as np
import pytest
from scipy import sparse

from svm_engine.kernels.expansion import Expansion
from svm_engine.kernels.function import Kernel
from svm_engine.kernels.gram import RowGram
from svm_engine.kernels.points import Embedding
from tests.harness.engine import kernel_matrix

KERNELS = Kernel("rbf", 0.1), Kernel("poly", 0.1, 3, 1.0), Kernel("sigmoid", 0.1, 1, 0.2), Kernel("linear")


@pytest.fixture(params=[(1, 1.0), (21, 1.0), (70, 0.25), (200, 0.05), (3000, 0.01)], ids=str)
def rows(request):
    width, filled = request.param
    random = np.random.default_rng(width)
    return random.normal(size=(1100, width)) * (random.random((1100, width)) < filled)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_blocks_and_products_are_right_within_their_own_noise(rows, kernel, form):
    gram = RowGram(Embedding(kernel, form(rows), centred=kernel.name == "rbf"), form(rows))
    some, centres = np.arange(5, 1100, 3), np.arange(700, 500, -1)
    weights = np.random.default_rng(0).normal(size=len(centres))
    block = kernel_matrix(rows[some], rows[some], kernel.name, kernel.gamma, kernel.degree, kernel.coef0)
    cross = kernel_matrix(rows[some], rows[centres], kernel.name, kernel.gamma, kernel.degree, kernel.coef0)
    assert gram.fast.is_single
    for operator, rounding in (gram.fast, 1e-5), (gram.exact, 1e-13):
        out = np.ones(len(some))
        operator.product(some, centres, weights, out, threads=2)
        assert abs(out - 1 - cross @ weights).max() < 16 * operator.noise(centres, weights)
        assert abs(operator.block(some)[:, : len(some)] - block).max() < rounding * abs(block).max()


@pytest.mark.parametrize("name", ["rbf", "poly"])
def test_the_noise_of_very_wide_rows_allows_for_their_long_sums(name):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(1000, 2)) @ random.normal(size=(2, 3000)), random.normal(size=1000)
    kernel, rows, out = Kernel(name, 1 / 6000, 3), np.arange(1000), np.zeros(100)
    operator = RowGram(Embedding(kernel, X, centred=name == "rbf"), X).fast
    operator.product(rows[:100], rows, weights, out, threads=1)
    expected = kernel_matrix(X[:100], X, name, kernel.gamma) @ weights
    assert operator.is_single
    assert abs(out - expected).max() < 4 * operator.noise(rows, weights)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize("count", [0, 1, 7, 130])
def test_an_expansion_gives_every_machine_its_sum(rows, kernel, count):
    weights = sparse.random_array((5, 300), density=0.3, format="csr", rng=0)
    values = kernel_matrix(
        rows[:300], rows[400 : 400 + count], kernel.name, kernel.gamma, kernel.degree, kernel.coef0
    )
    for tolerance in 1e-4, 1e-9:
        got = Expansion(kernel, rows[:300], weights, tolerance)(rows[400 : 400 + count])
        np.testing.assert_allclose(got, weights @ values, atol=tolerance, rtol=0)


@pytest.mark.parametrize("width", [64, 129, 1500])
@pytest.mark.parametrize("count", [1, 2, 3, 71, 73, 146])
def test_sparse_centres_may_be_of_any_number_and_length(width, count):
    random = np.random.default_rng(count)
    densities = random.choice([0.0, 0.02, 0.1, 1.0], size=(150, 1), p=[0.2, 0.4, 0.3, 0.1])
    X = random.normal(size=(150, width)) * (random.random((150, width)) < densities)
    operator = RowGram(Embedding(Kernel("rbf", 1 / width), X, centred=True), X).exact
    centres, weights, out = random.permutation(150)[:count], random.normal(size=count), np.zeros(150)
    operator.product(np.arange(150), centres, weights, out, threads=1)
    assert len(operator.points.starts)
    np.testing.assert_allclose(out, kernel_matrix(X, X[centres], "rbf", 1 / width) @ weights, atol=1e-12)


def test_the_number_of_threads_changes_no_bit():
    rows = np.random.default_rng(0).normal(size=(9000, 30))
    operator = RowGram(Embedding(KERNELS[0], rows, centred=True), rows).fast
    outs = np.zeros((2, len(rows)))
    for threads, out in enumerate(outs, start=1):
        operator.product(np.arange(len(rows)), np.arange(500), rows[:500, 0].copy(), out, threads)
    assert outs[0].any()
    assert (outs[0] == outs[1]).all()
