from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC, SVR

from svm_engine.control import Control
from svm_engine.errors import CancelledError, InvalidInputError
from svm_engine.solvers import coordinate, linear, newton
from svm_engine.solvers.smoothing import SmoothedLoss, sample
from tests.solvers.linear_cases import LOSSES, awkward, noisy

each_loss = pytest.mark.parametrize("loss", LOSSES)


@pytest.fixture(params=[newton, coordinate], ids=["newton", "coordinate"])
def solve(request):
    def run(case, tol=1e-4, *, X=None, control=None, **changes):
        problem = replace(case.problem, **changes)
        return request.param.solve(case.X if X is None else X, problem, tol, control or Control())

    return run


@each_loss
def test_reaches_the_optimum_of_a_general_qp_solver(solve, loss):
    case = noisy(loss, count=25).but(C=np.linspace(0.2, 3, 25))
    solution = solve(case, 1e-8)
    case.assert_certified(solution, 1e-8)
    assert solution.primal == pytest.approx(case.optimum(), rel=1e-6)
    assert solution.fitted == pytest.approx(case.X @ solution.slope)


@pytest.mark.parametrize("loss", ["hinge", "epsilon_insensitive"])
def test_gives_libsvms_model_and_support_vectors(solve, loss):
    case = noisy(loss, count=150)
    peer = (SVC if loss == "hinge" else SVR)(kernel="linear", tol=1e-9).fit(case.X, case.y)
    solution = solve(case, 1e-10)
    assert solution.slope == pytest.approx(peer.coef_[0], abs=1e-4)
    assert solution.offsets == pytest.approx(peer.intercept_, abs=1e-4)
    assert np.flatnonzero(solution.beta).tolist() == sorted(peer.support_)


@each_loss
def test_certifies_random_problems(solve, loss):
    random = np.random.default_rng(0)
    for seed in range(15):
        count, width = random.integers(10, 300), random.integers(1, 40)
        case = noisy(loss, count, width, seed, random.choice([0.01, 1])).but(C=10 ** random.uniform(-4, 4))
        case.assert_certified(solve(case), 1e-4)


@each_loss
@pytest.mark.parametrize("name", awkward("hinge"))
def test_certifies_awkward_input(solve, loss, name):
    case = awkward(loss)[name]
    case.assert_certified(solve(case), 1e-4)
    case.assert_certified(solve(case, X=sparse.csr_array(case.X)), 1e-4)


@pytest.mark.parametrize("loss", LOSSES[:2])
@pytest.mark.parametrize("shape", [(80, 3), (6000, 3), (30, 1200)])
def test_a_huge_c_on_separable_data_gives_the_hard_margin(solve, loss, shape):
    case = noisy(loss, *shape, noise=0).but(C=1e9)
    case = case.but(X=case.X + 0.05 * case.y[:, None] * SVC(kernel="linear").fit(case.X, case.y).coef_)
    solution = solve(case, 1e-6)
    case.assert_certified(solution, 1e-6)
    peer = SVC(kernel="linear", C=1e6, tol=1e-7).fit(case.X, case.y)
    assert np.linalg.norm(solution.slope - peer.coef_[0]) < 2e-3 * np.linalg.norm(peer.coef_)


@pytest.mark.parametrize("loss", LOSSES[2:])
def test_targets_may_be_tiny_or_far_from_zero(solve, loss):
    case = noisy(loss)
    tiny = case.but(y=1e-8 * case.y, epsilon=1e-9)
    tiny.assert_certified(solve(tiny), 1e-4)
    coarse = case.but(y=(case.y + 1e14) - 1e14)
    far = solve(coarse.but(y=coarse.y + 1e14), 1e-8)
    assert far.slope == pytest.approx(solve(coarse, 1e-8).slope, abs=1e-3)


@pytest.mark.parametrize("loss", LOSSES[2:])
def test_rows_inside_the_tube_give_a_constant(solve, loss):
    case = noisy(loss).but(y=np.append(np.full(59, 5.0), 5.19))
    solution = solve(case)
    assert (solution.stop_reason, solution.gap) == ("converged", 0)
    assert not solution.beta.any() and not solution.slope.any()
    assert abs(case.y - solution.offsets[0]).max() <= 0.1


@each_loss
def test_wide_sparse_rows(solve, loss):
    X = sparse.random_array((300, 200_000), density=2e-4, format="csr", rng=0)
    case = noisy(loss, 300).but(X=X, C=10.0)
    case_of_used_columns = case.but(X=X[:, np.unique(X.indices)].toarray())
    solution = solve(case)
    case_of_used_columns.assert_certified(replace(solution, slope=solution.slope[np.unique(X.indices)]), 1e-4)


@each_loss
def test_many_rows_give_one_model_on_any_number_of_threads(solve, loss):
    case = noisy(loss, 40_000, 60).but(C=1e-3)
    one, three = (solve(case, control=Control(threads=lambda n=n: n)) for n in (1, 3))
    case.assert_certified(one, 1e-4)
    assert np.array_equal(one.slope, three.slope)


def test_takes_some_rows_of_a_matrix_in_any_layout(solve):
    whole, rows = noisy("hinge", 100), np.arange(99, 0, -2)
    case = whole.but(X=whole.X[rows], y=whole.y[rows])
    backwards = sparse.csr_array(whole.X[:, ::-1])
    unsorted = sparse.csr_array((backwards.data, 3 - backwards.indices.astype(np.int64), backwards.indptr))
    whole.X.flags.writeable = False
    for X in whole.X, np.asfortranarray(whole.X), unsorted:
        case.assert_certified(solve(case, X=X, rows=rows), 1e-4)


@each_loss
def test_starts_from_the_solution_at_a_smaller_c(solve, loss):
    case = noisy(loss, 200).but(C=4.0)
    case.assert_certified(solve(case, start=4 * solve(case.but(C=1.0)).beta), 1e-4)


def test_says_why_it_stopped_short(solve):
    case = noisy("hinge", 200)
    late = solve(case, control=Control(deadline=0))
    assert late.stop_reason == "time_limit"
    assert late.primal == pytest.approx(case.objective(late.slope, late.offsets[0]))
    assert solve(case.but(X=case.X * 1e12, C=1e9), 1e-15).stop_reason == "stalled"
    with pytest.raises(CancelledError):
        solve(case, control=Control(cancelled=lambda: True))


def test_refuses_features_that_overflow(solve):
    case = noisy("hinge")
    with pytest.raises(InvalidInputError, match="overflow"):
        solve(case, X=case.X * 1e200)


def test_chooses_by_shape():
    assert linear.choose(np.empty((10_000, 50)), False) == "newton"
    assert linear.choose(np.empty((100, 50_000)), True) == "coordinate"
    assert linear.choose(sparse.csr_array((10_000, 60_000)), False) == "coordinate"


def test_a_line_search_never_climbs():
    """Beside a rare class, the loss falls steeply to its lowest point and then rises gently."""
    labels = np.append(np.full(99, -1.0), 1.0)
    problem = noisy("hinge", 100).but(y=labels, C=1.0).problem
    loss = SmoothedLoss.of(problem, np.full(100, -0.9), softness=0.01)
    before = loss.objective(0.0)[0]
    loss.move((np.full(100, -1000.0), 0.0, 0.0), 0.05)
    assert loss.objective(0.0)[0] < before


def test_a_sample_keeps_a_rare_class_whole_and_each_class_its_weight():
    labels = np.where(np.arange(8100) % 81, -1.0, 1.0)
    picks, smaller = sample(noisy("hinge", 8100).but(y=labels, C=1.0).problem, seed=0)
    assert np.unique_counts(labels[picks]).counts.tolist() == [1000, 100]
    assert (smaller.lower.sum(), smaller.upper.sum()) == (-8000, 100)
