"""The same objective must give the same machine as LIBSVM, through scikit-learn."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler

from tests.harness.engine import blobs, fit, kernel_matrix, plain_gap, plain_violation, wave

TIGHT = {"scale": "none", "tol": 1e-8}
CLOSE = 5e-4  # LIBSVM keeps its kernel values in float32


def random_settings(seed):
    random = np.random.default_rng(seed)
    kernel = [
        {"kernel": "rbf"},
        {"kernel": "linear"},
        {"kernel": "poly", "degree": 2 + seed % 2, "coef0": 1.0},
    ]
    shape = {
        "rows": 1200 if seed % 4 == 0 else int(random.integers(30, 300)),
        "width": int(random.integers(2, 9)),
    }
    return shape, kernel[seed % 3], 10 ** random.uniform(-1.5, 0.5)


def assert_same(ours, theirs, X, close=CLOSE):
    wanted = theirs.decision_function(X) if hasattr(theirs, "decision_function") else theirs.predict(X)
    assert ours.report.converged
    np.testing.assert_allclose(ours.decision_function(X), wanted, atol=close * max(1, abs(wanted).max()))


@pytest.mark.parametrize("seed", range(15))
def test_classification(seed):
    shape, kernel, C = random_settings(seed)
    X, y = blobs(seed, classes=[2, 2, 3, 5, 2][seed % 5], **shape)
    ours = fit(X, y, C=C, solver="smo", multiclass="ovo", **kernel, **TIGHT)
    theirs = svm.SVC(C=C, tol=1e-8, break_ties=True, **kernel).fit(X, y)
    assert_same(ours, theirs, X + 0.1)
    assert ours.report.metrics["train_accuracy"] == pytest.approx(theirs.score(X, y))


@pytest.mark.parametrize("seed", range(12))
def test_regression(seed):
    shape, kernel, C = random_settings(seed)
    X, y = wave(seed, **shape)
    ours = fit(X, y, C=C, epsilon=seed % 4 / 10, solver="smo", **kernel, **TIGHT)
    theirs = svm.SVR(C=C, epsilon=seed % 4 / 10, tol=1e-8, **kernel).fit(X, y)
    assert_same(ours, theirs, X + 0.1)
    assert ours.report.metrics["train_r2"] == pytest.approx(theirs.score(X, y), abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_the_nu_forms(seed):
    shape, kernel, C = random_settings(seed)
    X, y = blobs(seed, classes=2 + seed % 2, apart=3, **shape)
    ours = fit(X, y, nu=0.8, **kernel, **TIGHT)
    # Most rows are support vectors here, and LIBSVM's rounding adds up over them.
    assert_same(ours, svm.NuSVC(nu=0.8, tol=1e-8, **kernel).fit(X, y), X, close=3e-3)
    assert ours.report.duality_gap < 1e-6
    ours = fit(X + 2, task="one_class", nu=0.2, **kernel, **TIGHT)
    assert_same(ours, svm.OneClassSVM(nu=0.2, tol=1e-8, **kernel).fit(X + 2), X)
    assert ours.report.duality_gap < 1e-6
    X, y = wave(seed, **shape)
    ours = fit(X, y, nu=0.4, C=C, **kernel, **TIGHT)
    assert_same(ours, svm.NuSVR(nu=0.4, C=C, tol=1e-8, **kernel).fit(X, y), X)
    assert ours.report.duality_gap < 1e-6


@pytest.mark.parametrize(
    ("data", "options", "peer"),
    [
        (blobs(0, rows=7000, apart=3), {}, svm.SVC),
        (blobs(0, rows=7000, width=60, apart=1), {}, svm.SVC),
        (blobs(0, rows=7000, apart=4), {"nu": 0.3}, svm.NuSVC),
        (wave(0, rows=7000), {"epsilon": 0.4}, svm.SVR),
    ],
)
def test_a_problem_large_enough_to_be_solved_in_parts(data, options, peer):
    ours = fit(*data, scale="none", tol=1e-5, **options)
    assert_same(ours, peer(tol=1e-5, **options).fit(*data), data[0][:500] + 0.1, close=3e-3)


@pytest.mark.parametrize("seed", range(4))
def test_the_sigmoid_kernel_meets_the_kkt_conditions_and_claims_no_gap(seed):
    X, y = blobs(seed, rows=[80, 1500][seed % 2])
    model = fit(X, y, kernel="sigmoid", coef0=seed - 2.0, gamma=0.3, scale="none")
    assert model.report.converged
    assert model.report.duality_gap is None
    assert plain_violation(model, X, y) < 1.5e-3


@pytest.mark.parametrize("rows", [150, 2500])
@pytest.mark.parametrize("C", [0.1, 10, 300])
def test_the_reported_gap_is_the_true_one(rows, C):
    for X, y in blobs(1, rows), wave(1, rows):
        model = fit(X, y, C=C, scale="none")
        assert model.report.duality_gap == pytest.approx(plain_gap(model, X, y), rel=0.02, abs=2e-6)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize(
    ("scale", "scaler"), [("standard", StandardScaler()), ("minmax", MinMaxScaler((-1, 1)))]
)
def test_scaling_lives_in_the_model(kernel, scale, scaler):
    X, y = blobs(3)
    X = X * [1, 100, 0.01, 1] + [5, 0, 1, 0]
    X[:, 3] *= X[:, 3] > 1
    theirs = make_pipeline(scaler, svm.SVC(kernel=kernel, tol=1e-8)).fit(X, y)
    assert_same(fit(X, y, kernel=kernel, scale=scale, tol=1e-8), theirs, 1.1 * X)


def test_polynomial_features_are_expanded_then_scaled():
    X, y = blobs(4, width=3)
    ours = fit(X, y, kernel="linear", polynomial_features=3, scale="standard", tol=1e-10)
    steps = PolynomialFeatures(3, include_bias=False), StandardScaler(), svm.SVC(kernel="linear", tol=1e-8)
    assert_same(ours, make_pipeline(*steps).fit(X, y), X)
    np.testing.assert_allclose(
        steps[0].transform(X) @ ours.coef[0] + ours.intercept, ours.decision_function(X)
    )


def test_a_precomputed_kernel_gives_the_same_machines():
    (X, y), (T, _) = blobs(5, classes=3), blobs(6, rows=9)
    weights = np.arange(len(y)) % 3.0
    given = fit(kernel_matrix(X, X), y, weights, kernel="precomputed", tol=1e-8)
    computed = fit(X, y, weights, gamma=1.0, **TIGHT)
    np.testing.assert_allclose(
        given.decision_function(kernel_matrix(T, X)), computed.decision_function(T), atol=1e-6
    )


def test_squared_slack_is_a_hard_margin_with_a_ridge():
    X, y = blobs(7)
    ours = fit(X, y, C=3, loss="squared_hinge", gamma=0.5, **TIGHT)
    K = kernel_matrix(X, X, gamma=0.5)
    theirs = svm.SVC(kernel="precomputed", C=1e6, tol=1e-8).fit(K + np.eye(len(y)) / 6, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(K), atol=CLOSE)
    assert ours.report.duality_gap < 1e-8


def test_squared_regression_without_a_tube_is_kernel_ridge():
    X, y = wave(8)
    ours = fit(X, y, C=3, loss="squared_epsilon_insensitive", epsilon=0, gamma=0.5, **TIGHT)
    K, ones = kernel_matrix(X, X, gamma=0.5), np.ones((len(y), 1))
    *beta, intercept = np.linalg.solve(np.block([[K + np.eye(len(y)) / 6, ones], [ones.T, 0]]), [*y, 0])
    np.testing.assert_allclose(ours.predict(X), K @ beta + intercept, atol=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("rows", [60, 1500])
def test_the_hard_margin_is_the_limit_of_a_large_C(kernel, rows):
    X, _ = blobs(9, rows, width=3)
    X = X[abs(X[:, 0] - X[:, 1]) > 0.3]
    y = X[:, 0] > X[:, 1]
    theirs = svm.SVC(kernel=kernel, C=1e9, tol=1e-8).fit(X, y)
    for C in np.inf, 1e9:
        ours = fit(X, y, kernel=kernel, C=C, **TIGHT)
        assert_same(ours, theirs, X)
        assert ours.report.duality_gap < 1e-6


def test_repeated_rows_change_nothing_but_the_work():
    X, y = wave(10, rows=1500, width=2)
    X, y = (2 * X).round(), (2 * y).round() / 2
    for targets, theirs in (y > 0, svm.SVC(tol=1e-8)), (y, svm.SVR(tol=1e-8)):
        ours = fit(X, targets, **TIGHT)
        assert_same(ours, theirs.fit(X, targets), X)
        assert abs(ours.dual_coef).max() == 1
        assert plain_gap(ours, X, targets) < 1e-7
