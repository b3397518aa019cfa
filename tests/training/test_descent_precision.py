import numpy as np
import pytest

from tests.harness.engine import fit, kernel_matrix


@pytest.mark.parametrize(("gamma", "size"), [(0.5, 1.0), (1e-7, 1e-6), (1e-6, 1e-6)])
def test_kernel_descent_reports_its_true_objective_on_targets_of_any_size(gamma, size):
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 2))
    y = size * (X[:, 0] + 0.1 * random.normal(size=1200))
    model = fit(X, y, solver="gd", scale="none", gamma=gamma, epsilon=size / 10)
    weights = model.dual_coef[0]
    values = kernel_matrix(X, model.support_vectors, "rbf", gamma) @ weights
    misses = np.maximum(abs(y - values - model.intercept) - size / 10, 0)
    objective = weights @ values[model.support] / 2 + misses.sum()
    assert model.report.converged
    assert model.report.objective == pytest.approx(objective, rel=1e-6)
