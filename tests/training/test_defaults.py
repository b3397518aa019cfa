"""What follows from the options and the data without being asked for."""

import numpy as np
import pytest
from scipy import sparse

from svm_engine.errors import InvalidInputError
from tests.harness.engine import blobs, fit, kernel_matrix, wave

X, Y = blobs(0, rows=300)


def test_a_hard_margin_separates_classes_that_lie_in_a_row():
    y = np.arange(30) % 3
    rows = np.random.default_rng(0).normal(size=(30, 2)) + 12 * y[:, None]
    np.testing.assert_array_equal(fit(rows, y, kernel="linear", C=np.inf).predict(rows), y)


def test_an_option_of_gradient_descent_chooses_it():
    assert fit(X, Y, kernel="linear", max_iter=3).report.params["solver"] == "gd"


def test_nu_regression_reports_the_epsilon_that_gives_the_same_model():
    rows, y = wave(0)
    model = fit(rows, 50 * y, nu=0.4, tol=1e-7)
    twin = fit(rows, 50 * y, epsilon=model.report.metrics["epsilon"], tol=1e-7)
    np.testing.assert_allclose(model.predict(rows), twin.predict(rows), atol=1e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_an_asymmetric_kernel_is_refused(form):
    K = kernel_matrix(X, X)
    assert fit(form(K), Y, kernel="precomputed").report.duality_gap < 1e-2
    K[290, 260] = 7
    with pytest.raises(InvalidInputError, match=r"row 260, column 290 .* its mirror is 7"):
        fit(form(K), Y, kernel="precomputed")


def test_an_indefinite_kernel_has_no_gap_and_needs_bounds():
    K = kernel_matrix(X, X, "sigmoid")
    assert fit(K, Y, kernel="precomputed").report.duality_gap is None
    with pytest.raises(InvalidInputError, match="this precomputed kernel is indefinite"):
        fit(K, Y, kernel="precomputed", loss="squared_hinge")
    of_low_rank = (X @ X.T).astype(np.float32)
    assert fit(of_low_rank, Y, kernel="precomputed").report.duality_gap is not None


@pytest.mark.parametrize("where", [(0, 0), (3, 290), (290, 3), ([3, 290], [290, 3])])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_precomputed_kernel_must_be_finite_throughout(where, value):
    K = np.eye(300)
    K[where] = value
    with pytest.raises(InvalidInputError, match="Give finite numbers"):
        fit(K, np.arange(300) % 2, kernel="precomputed")


def test_a_precomputed_kernel_gives_one_model_in_either_precision_on_any_threads():
    X, y = blobs(0, rows=1500)
    K = kernel_matrix(X, X, gamma=0.2).astype(np.float32)
    single, double = fit(K, y, kernel="precomputed"), fit(K.astype(float), y, kernel="precomputed", threads=1)
    assert single.decision_function(K) == pytest.approx(double.decision_function(K), abs=1e-9)
