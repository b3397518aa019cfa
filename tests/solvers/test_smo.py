"""SMO's short cuts: neighbourhoods, batches, and gradients carried from one solution to the next."""

import numpy as np
import pytest

from svm_engine.control import Control
from svm_engine.kernels.function import Kernel
from svm_engine.kernels.gram import RowGram
from svm_engine.kernels.points import Embedding
from svm_engine.solvers import selection, smo
from svm_engine.training import formulations, warm_starts
from tests.harness.engine import blobs, fit, kernel_matrix, plain_gap, plain_values, plain_violation, wave

TOL = 1e-3


def gram_of(X, gamma):
    return RowGram(Embedding(Kernel("rbf", gamma), X, centred=True), X)


def problem_of(rows, y, C):
    return formulations.classification(rows, 2.0 * y[rows] - 1, np.ones(len(rows)), C, squared=False)


def assert_solves(problem, solution, X, gamma):
    fitted = kernel_matrix(X[problem.rows], X[problem.rows], gamma=gamma) @ solution.beta
    slopes, beta = problem.targets - fitted, solution.beta
    assert solution.stop_reason == "converged"
    assert (problem.lower <= beta).all() and (beta <= problem.upper).all()
    assert abs(beta.sum()) < 1e-9 * abs(beta).sum()
    assert slopes[beta < problem.upper].max() - slopes[beta > problem.lower].min() < 1.5 * TOL
    assert abs(fitted - solution.fitted).max() < 4 * solution.noise + 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_the_highest_merits_are_chosen_whatever_their_ties(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(2, 300))
    merits = random.choice([0.0, *10 ** random.uniform(-30, 30, 1 + 20 * seed)], 400)
    merits[:2] = np.inf

    chosen = selection._highest(merits, size)

    assert len(set(chosen)) == len(chosen) and {0, 1} <= set(chosen)
    np.testing.assert_allclose(np.sort(merits[chosen]), np.sort(merits[merits > 0])[-size:], rtol=1e-3)


@pytest.mark.parametrize("gamma", [1.0, 30.0, 1e4])
def test_thousands_of_free_variables_reach_the_optimum(gamma):
    X, y = blobs(1, rows=3000, width=5, apart=0.5)
    model = fit(X, y, C=100, gamma=gamma, scale="none")
    assert model.report.converged and np.count_nonzero(abs(model.dual_coef) < 100) > 1000
    assert plain_violation(model, X, y) < 1.5 * TOL

    X, y = wave(1, rows=3000, width=5)
    model = fit(X, y, C=10, gamma=gamma, scale="none")
    assert model.report.converged and plain_gap(model, X, y) < 1e-2


@pytest.mark.parametrize("rows", [300, 3000])  # float64 and float32
def test_a_batch_solves_each_problem_as_if_it_were_alone(rows):
    X, y = blobs(2, rows=rows, width=3)
    X[::5], random = X[1::5], np.random.default_rng(0)
    gram = gram_of(X, 0.3)
    sizes_and_prices = (20, 1.0), (200, 1e6), (290, 0.1), (rows // 2, 10.0), (rows // 2, 1e4)
    problems = [problem_of(random.permutation(rows)[:size], y, C) for size, C in sizes_and_prices]

    for problem, solution in zip(problems, smo.solve(gram, problems, TOL, Control()), strict=True):
        assert_solves(problem, solution, X, 0.3)
        np.testing.assert_array_equal(solution.beta, smo.solve(gram, [problem], TOL, Control())[0].beta)


@pytest.mark.parametrize("rows", [200, 1500, 3000])
def test_rounding_does_not_pile_up_along_a_path_of_C(rows):
    X, y = blobs(3, rows=rows, width=3)
    gram, problem = gram_of(X, 0.5), problem_of(np.arange(rows), y, 0.01)
    for C in 0.01 * 3.0 ** np.arange(1, 13):
        [solution] = smo.solve(gram, [problem], TOL, Control())
        assert_solves(problem, solution, X, 0.5)
        problem = warm_starts.started_from(problem, solution, problem_of(np.arange(rows), y, C), 3.0)


@pytest.mark.parametrize("seed", range(6))
def test_weights_of_one_sign_in_a_row_do_not_round_past_the_tolerance(seed):
    random = np.random.default_rng(10 + seed)
    X = random.normal(size=(1200, 2))
    y = X[:, 0] + random.normal(size=1200) > 0
    X, y = X[np.argsort(y)], np.sort(y)

    model = fit(X, y, C=30, gamma=0.03, scale="none")  # every kernel value is near 1

    assert model.report.converged and plain_violation(model, X, y) < 1.3 * TOL
    exact = plain_values(model, X)[0]
    assert abs(model.decision_function(X) - exact).max() < TOL
    assert max(abs(model.decision_function(X[i : i + 1])[0] - exact[i]) for i in range(50)) < TOL
