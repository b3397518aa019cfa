"""Inputs on which a careless solver hangs, crashes or is silently wrong."""

import time

import numpy as np
import pytest
from scipy import sparse

from svm_engine.control import Control
from svm_engine.errors import CancelledError, InvalidInputError
from tests.harness.engine import blobs, fit, plain_gap, plain_values, plain_violation, wave

SIZES = pytest.mark.parametrize("rows", [60, 1300])  # float64 throughout; float32 first


def assert_optimal(model, X, y, tol=1e-3):
    assert model.report.converged
    assert plain_violation(model, X, y) < 1.5 * tol
    np.testing.assert_allclose(model.decision_function(X), plain_values(model, X)[0], atol=3 * tol)


@pytest.mark.parametrize("kernel", ["poly", "linear"])
@pytest.mark.parametrize("C", [1, 1e9])
@pytest.mark.parametrize("scale", ["auto", "none"])
def test_a_few_unscaled_rows_end_with_a_reason(kernel, C, scale):
    X, y = blobs(0, rows=40, width=2, apart=0.5)
    report = fit(300 * X + 1000, y, kernel=kernel, solver="smo", C=C, scale=scale).report
    assert report.stop_reason in (("converged",) if scale == "auto" else ("converged", "stalled"))


@SIZES
def test_a_shift_changes_no_rbf_value(rows):
    X, y = blobs(1, rows)
    X = (X * 1024).round() / 1024  # so that the shift itself is exact
    near, far = (fit(X + shift, y, scale="none").decision_function(X + shift) for shift in (0, 1e9))
    np.testing.assert_allclose(far, near, atol=2e-3)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[342, 13597], [12247, -5103]], [0, 1]),
        ([[-80284, 24285], [-165635, 65610], [114345, -45261]], [1, -1, 1]),
    ],
)
def test_rows_far_apart(X, y):
    X, y = np.array(X, float), np.array(y)
    assert_optimal(fit(X, y, gamma=0.5, scale="none"), X, y)


@SIZES
@pytest.mark.parametrize("trouble", ["outlier", "ranges", "narrow", "two far clusters"])
def test_where_float32_cannot_give_the_kernel(rows, trouble):
    X, y = blobs(2, rows)
    X[0] += 1e4 * (trouble == "outlier")
    X[:, 0] *= 1e8 if trouble == "ranges" else 1
    X[::2] += 1e9 * (trouble == "two far clusters")
    assert_optimal(fit(X, y, gamma=1e6 if trouble == "narrow" else 0.3, scale="none"), X, y)


def test_a_row_far_from_all_training_rows_gets_the_intercept():
    model = fit(*blobs(2, 1300))
    far = [[1e30, -1e30, 0, 1], [1e200, 1e200, -1e200, 0]]
    np.testing.assert_allclose(model.decision_function(far), model.intercept[0])


def test_overflow_is_an_error():
    X, y = blobs(3)
    with pytest.raises(InvalidInputError, match="overflow"):
        fit(X * 1e6, y, kernel="poly", gamma=1.0, degree=40, scale="none")
    with pytest.raises(InvalidInputError, match="overflow"):
        fit(X * 1e200, y)
    with pytest.raises(InvalidInputError, match="overflow"):
        fit(X, y, kernel="poly").predict(X * 1e150)


@SIZES
@pytest.mark.parametrize("C", [1e-6, 1e-2, 1e3, 1e6, 1e9])
def test_the_gap_is_true_at_any_C(rows, C):
    X, y = blobs(4, rows, width=2)
    model = fit(X, y, C=C, scale="none")
    assert model.report.converged
    assert model.report.duality_gap == pytest.approx(plain_gap(model, X, y), rel=0.1, abs=2e-5)


@SIZES
@pytest.mark.parametrize("C", [1, 1e6])
def test_duplicates_with_opposite_labels(rows, C):
    X, y = blobs(5, rows)
    X, y = np.vstack([X, X[:20], X[:30]]), np.concatenate([y, 1 - y[:20], y[:30]])
    assert_optimal(fit(X, y, C=C, scale="none"), X, y)


@SIZES
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_constant_columns(rows, kernel):
    X, y = blobs(6, rows)
    X[:, 1] = 0.1
    assert fit(X, y, kernel=kernel).report.converged
    y[:10] = 1
    model = fit(np.full_like(X, 0.1), y, kernel=kernel)
    assert model.report.converged
    assert (model.predict(np.full_like(X, 0.1)) == 1).all()


@pytest.mark.parametrize("solver", ["smo", "auto"])
def test_linear_data_far_from_the_origin_has_the_same_slope(solver):
    X, y = blobs(7)
    near, far = (
        fit(X + shift, y, kernel="linear", solver=solver, scale="none", tol=1e-9) for shift in (0, 1e7)
    )
    np.testing.assert_allclose(far.coef, near.coef, atol=1e-4)
    np.testing.assert_allclose(far.decision_function(X + 1e7), near.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_regression_inside_the_tube_is_a_constant(kernel):
    X, y = wave(8)
    model = fit(X, y + 50, kernel=kernel, epsilon=10)
    assert model.report.n_support == 0
    assert np.ptp(model.predict(X)) == 0
    assert abs(model.predict(X[:1]) - y - 50).max() <= 10


@SIZES
def test_regression_targets_of_any_size_and_offset(rows):
    X, y = wave(9, rows)
    y = (y * 32).round() / 32
    plain = fit(X, y, scale="none").predict(X)
    small = fit(X, y * 1e-4, C=1e-4, epsilon=1e-5, scale="none").predict(X)
    np.testing.assert_allclose(small * 1e4, plain, atol=5e-3)
    np.testing.assert_allclose(fit(X, y + 1e14, scale="none").predict(X) - 1e14, plain, atol=0.04)
    np.testing.assert_allclose(fit(X, y * 1e6 + 0.5).predict(X) / 1e6, fit(X, y).predict(X), atol=5e-3)


@SIZES
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_a_hard_margin_needs_classes_that_can_be_separated(rows, kernel):
    X, y = blobs(10, rows, apart=0.5)
    X[1], y[1] = X[0], 1 - y[0]
    with pytest.raises(InvalidInputError, match=r"cannot be separated.*finite C"):
        fit(X, y, kernel=kernel, C=np.inf)


def test_threads_order_and_layout_do_not_change_the_model():
    X, y = blobs(11, rows=3000, width=6)
    X[abs(X) < 0.5] = 0
    wanted = fit(X, y, tol=1e-6).decision_function(X)
    assert (fit(X, y, tol=1e-6, threads=1).decision_function(X) == wanted).all()
    order, jumbled = np.random.default_rng(0).permutation(len(y)), sparse.csr_array(X[:, ::-1])
    jumbled = sparse.csr_array((jumbled.data, 5 - jumbled.indices.astype(np.int64), jumbled.indptr), X.shape)
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for features, labels in (X[order], y[order]), (np.asfortranarray(X), y), (strided, y), (jumbled, y):
        np.testing.assert_allclose(fit(features, labels, tol=1e-6).decision_function(X), wanted, atol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_wide_sparse_rows_give_the_model_of_their_dense_copy(kernel):
    X = sparse.random_array((200, 3000), density=0.02, format="csr", rng=0)
    y = np.arange(200) % 3
    models = [fit(features, y, kernel=kernel, tol=1e-9) for features in (X, X.toarray())]
    values = [model.decision_function(rows) for model in models for rows in (X, X.toarray())]
    np.testing.assert_allclose(values[1:], values[:1] * 3, atol=1e-3)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_row_gets_the_same_answer_in_any_batch(classes):
    X, y = blobs(12, rows=9000, classes=classes, apart=3)
    model = fit(X[:1500], y[:1500])
    alone = [model.decision_function(X[at : at + 1])[0] for at in range(0, 9000, 100)]
    np.testing.assert_allclose(model.decision_function(X)[::100], alone, atol=1e-4)


def test_running_out_of_time_leaves_an_honest_model():
    X, y = blobs(13, rows=6000, apart=0.2)
    late = Control(deadline=time.monotonic())
    report = fit(X, y, C=1e4, control=late).report
    assert (report.converged, report.stop_reason) == (False, "time_limit")
    assert report.duality_gap > 0.5


def test_progress_is_reported_and_cancelling_stops_the_work():
    X, y = blobs(14, rows=6000, apart=0.2)
    heard = []
    with pytest.raises(CancelledError):
        fit(X, y, C=10, control=Control(report=heard.append, cancelled=lambda: len(heard) > 1))
    assert 0 < heard[-1] < 1


def test_regression_on_equal_rows_with_different_targets_at_a_huge_C():
    X, y = wave(15, rows=70, width=2)
    X[abs(X) < 0.5] = 0
    report = fit(X, y, C=1e9).report
    assert report.converged
    assert report.metrics["train_r2"] > 0.8


@pytest.mark.parametrize(("nu", "weight"), [(1e-6, 1), (0.01, 1), (0.1, 1e-3), (0.5, 1)])
def test_one_class_models_keep_the_promise_of_nu(nu, weight):
    X, _ = blobs(16, rows=200)
    model = fit(X, None, np.full(200, float(weight)), task="one_class", nu=nu)
    assert model.report.converged
    assert nu - 0.1 <= (model.predict(X) == -1).mean() <= nu
