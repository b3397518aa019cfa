"""The automatic units, and that sparse rows stay sparse or are refused."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

from svm_engine.data import Dataset
from svm_engine.errors import InvalidInputError
from svm_engine.model import affine
from svm_engine.model.products import products
from svm_engine.training import plan
from svm_engine.training.options import Options
from svm_engine.training.scaling import fit_transform
from tests.harness.engine import blobs, fit


def scaled(X, weights=None, **options):
    params = Options.parse({"scale": "auto", "kernel": "rbf", "gamma": "scale"} | options)
    return fit_transform(X, np.ones(X.shape[0]) if weights is None else weights, params, 2)


def words(seed=0, rows=300, width=60, density=0.05):
    random = np.random.default_rng(seed)
    return sparse.random_array(
        (rows, width),
        density=density,
        format="csr",
        rng=random,
        data_sampler=lambda size: 1 + random.random(size),
    )


def mixed(seed):
    random = np.random.default_rng(seed)
    normal, uniform = random.normal(size=300), random.random((3, 300))
    return np.column_stack([1e6 + 50 * normal, uniform[0] < 0.02, 3 + 4 * (uniform[1] < 0.5), uniform[2]])


def test_amounts_are_standardised_and_two_values_are_set_one_apart():
    X = mixed(0)
    np.testing.assert_allclose(1 / scaled(X).transform.factor, [X[:, 0].std(), 1, 4, X[:, 3].std()])


def test_words_keep_their_relative_sizes_beside_columns_in_other_units():
    bag, others = words().toarray() * np.linspace(1, 3, 60), mixed(0)[:, :2]
    prices = 1e5 * bag[:, :1]
    units = 1 / scaled(np.hstack([bag, others, prices])).transform.factor
    assert len(set(units[:60])) == 1
    typical_price = np.sqrt(np.mean(prices[prices != 0] ** 2))
    np.testing.assert_allclose(units[60:], [others[:, 0].std(), 1, typical_price])


@pytest.mark.parametrize(
    ("kernel", "where", "wild"),
    [("rbf", np.s_[0], 1e12), ("linear", np.s_[0], -1e6), ("rbf", np.s_[::30], 999_999)],
)
def test_wild_values_do_not_flatten_the_others(kernel, where, wild):
    X, y = blobs(0, rows=600, width=5, apart=2)
    spoiled = X[:300].copy()
    spoiled[where] = wild
    clean, ours = (
        fit(rows, y[:300], kernel=kernel).predict(X[300:]) == y[300:] for rows in (X[:300], spoiled)
    )
    assert ours.mean() >= clean.mean() - 0.02


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("scale", ["auto", "standard", "minmax"])
@pytest.mark.parametrize(
    "X",
    [mixed(1), np.hstack([words(1).toarray(), mixed(1)]), np.random.default_rng(0).lognormal(0, 3, (300, 3))],
    ids=["table", "words", "heavy tails"],
)
def test_dense_sparse_single_precision_and_copied_rows_are_scaled_alike(X, scale, kernel):
    X, counts = X.astype(np.float32), np.random.default_rng(0).integers(1, 4, size=len(X))
    copied = scaled(np.repeat(X, counts, axis=0).astype(float), scale=scale, kernel=kernel)
    for form in X, sparse.csr_array(X, dtype=float):
        weighted = scaled(form, counts.astype(float), scale=scale, kernel=kernel)
        dense = sparse.csr_array(weighted.matrix).toarray()
        np.testing.assert_allclose(dense, copied.matrix[counts.cumsum() - 1], atol=1e-8)
        assert weighted.variance == pytest.approx(copied.variance)


@pytest.mark.parametrize("seed", range(3))
def test_the_compiled_scaling_is_the_plain_formula(seed):
    random, X = np.random.default_rng(seed), words(seed, rows=9000, density=0.2)
    X.data[:] = X.data.round()
    shift, factor = random.integers(3, size=60).astype(float), random.random(60)
    wanted, result = (X.toarray() - shift) * factor, affine.scaled(X, shift, factor, 2)
    assert result.has_canonical_format
    assert result.nnz == np.count_nonzero(wanted)
    np.testing.assert_array_equal(result.toarray(), wanted)
    np.testing.assert_array_equal(affine.scaled(X.toarray(order="F"), shift, factor, 2), wanted)


@pytest.mark.parametrize("degree", [2, 3, 4])
@pytest.mark.parametrize("density", [0, 0.3, 1])
def test_products_are_scikit_learns(degree, density):
    X = words(degree, rows=40, width=7, density=density)
    wanted = PolynomialFeatures(degree, include_bias=False).fit_transform(X.toarray())
    np.testing.assert_allclose(products(X.toarray(), degree), wanted)
    np.testing.assert_allclose(products(X, degree).toarray(), wanted)
    assert products(X, degree).has_canonical_format


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard"},
        {"scale": "minmax", "kernel": "linear"},
        {"kernel": "poly"},
        {"scale": "standard", "polynomial_features": 2},
    ],
)
def test_wide_sparse_rows_stay_sparse(options):
    X = words(rows=500, width=1500, density=0.003)
    wanted = PolynomialFeatures(options.get("polynomial_features", 1), include_bias=False).fit_transform(X)
    assert scaled(X, **options).matrix.nnz == wanted.nnz


def test_dense_rows_of_mostly_zeros_expand_to_sparse_products():
    X = words(rows=50, width=1500, density=0.003)
    assert (products(X.toarray(), 2) != products(X, 2)).nnz == 0


@pytest.mark.parametrize(
    ("shape", "density", "options", "message"),
    [
        ((2000, 50_000), 1e-4, {"scale": "standard", "kernel": "poly"}, 'into 100,000,000. Use scale="auto"'),
        ((2000, 50_000), 1e-4, {"scale": "minmax", "kernel": "sigmoid"}, 'Use scale="auto"'),
        ((2000, 50_000), 1e-4, {"polynomial_features": 2}, '50,000 columns into .* Use kernel="poly"'),
        ((2000, 100), 1, {"polynomial_features": 3}, 'into 353,700,000 values.* Use kernel="poly"'),
        ((20, 100), 1, {"polynomial_features": 100}, 'Use kernel="poly"'),
    ],
)
def test_what_would_exhaust_memory_is_refused_before_training(shape, density, options, message):
    dataset = Dataset(words(0, *shape, density), np.arange(shape[0]) % 2)
    with pytest.raises(InvalidInputError, match=message):
        plan.check(dataset, Options.parse(options))
