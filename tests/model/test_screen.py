import numpy as np
import pytest
from scipy import sparse

from tests.harness.engine import blobs, fit, kernel_matrix


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_labels_are_float64s_even_where_float32_has_the_wrong_sign(form):
    X, y = blobs(0, rows=600)
    model = fit(X, y, C=1000, tol=1e-6)
    labels = model.predict(X)
    below, above = X[labels == 0][:100], X[labels == 1][:100]
    for _ in range(30):  # closes in on the boundary
        middle = (below + above) / 2
        is_above = model.decision_function(middle)[:, None] > 0
        below, above = np.where(is_above, below, middle), np.where(is_above, middle, above)
    rows = np.tile(np.vstack([X, below, above]), (20, 1))

    exact, rough = model.decision_function(form(rows)), model.answer(form(rows), labels_only=True)[1]

    assert abs(rough - exact).max() > 1e-6
    np.testing.assert_array_equal(model.predict(form(rows)), exact > 0)


def test_support_vectors_that_repeat_do_not_add_up_their_rounding():
    random = np.random.default_rng(5)
    X = random.integers(0, 6, (60_000, 1)).astype(float)
    model = fit(X, random.random(len(X)) < 0.5 + 0.3 * np.sin(2 * X[:, 0]), C=10, scale="none")
    rows = np.linspace(0, 5, 200)[:, None]
    expected = kernel_matrix(rows, model.support_vectors, **model.report.params) @ model.dual_coef[0]
    np.testing.assert_allclose(model.decision_function(rows), expected + model.intercept, atol=1e-3, rtol=0)
