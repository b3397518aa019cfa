import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from svm_engine.control import Control
from svm_engine.errors import CancelledError, InvalidInputError
from svm_engine.kernels.function import Kernel
from svm_engine.kernels.gram import RowGram
from svm_engine.kernels.points import Embedding
from svm_engine.solvers import gradient
from tests.solvers.linear_cases import LOSSES, awkward, noisy

each_loss = pytest.mark.parametrize("loss", LOSSES)


def solve(case, control=None, **options):
    return gradient.solve(case.X, case.problem, 1e-2, control or Control(), **options)


def solve_rbf(case, **options):
    gram = RowGram(Embedding(Kernel("rbf", 0.5), case.X, centred=True), case.X)
    return gradient.solve_kernel(gram, case.problem, 1e-2, Control(), **options)


@each_loss
def test_ends_within_a_percent_of_a_general_qp_solver(loss):
    case = noisy(loss, count=25).but(C=np.linspace(0.2, 3, 25))
    solution = solve(case)
    case.assert_certified(solution, 1e-2)
    assert solution.dual - 1e-6 <= case.optimum() <= solution.primal + 1e-6
    assert solution.loss_curve[-1] == pytest.approx(solution.primal)


@each_loss
@pytest.mark.parametrize("name", awkward("hinge"))
def test_certifies_awkward_input(loss, name):
    case = awkward(loss)[name]
    case.assert_certified(solve(case), 1e-2)


@pytest.mark.parametrize("loss", LOSSES[:2])
def test_separable_data_at_a_huge_c(loss):
    case = noisy(loss, noise=0).but(C=1e9)
    case.assert_certified(solve(case), 1e-2)


@each_loss
def test_many_sparse_rows(loss):
    case = noisy(loss, 40_000, 8)
    case = case.but(X=case.X * (abs(case.X) > 1))
    case.assert_certified(solve(case.but(X=sparse.csr_array(case.X))), 1e-2)


def test_a_learning_rate_gives_the_textbooks_steps():
    case = noisy("hinge", 100)
    X, y, w, b = case.X + 3, case.y, np.zeros(4), 0.0
    for _ in range(50):
        inside = y * (X @ w + b) < 1
        w, b = w - 0.01 * (w - y[inside] @ X[inside]), b + 0.01 * y[inside].sum()
    solution = solve(case.but(X=X), learning_rate=0.01, max_iter=50)
    assert (*solution.slope, *solution.offsets) == pytest.approx((*w, b))
    assert solution.primal == pytest.approx(case.but(X=X).objective(w, b))
    assert solution.stop_reason == "max_iter"
    assert (len(solution.loss_curve), solution.loss_curve[0]) == (51, 100)


@each_loss
def test_small_fixed_steps_converge(loss):
    case = noisy(loss)
    solution = solve(case, learning_rate=0.002, max_iter=2000)
    case.assert_certified(solution, 1e-2)
    assert len(solution.loss_curve) == 1001


@pytest.mark.parametrize("run", [solve, solve_rbf])
@each_loss
def test_divergence_is_an_error(run, loss):
    with pytest.raises(InvalidInputError, match="smaller learning_rate"):
        run(noisy(loss), learning_rate=5.0)


@pytest.mark.parametrize("learning_rate", [None, 0.01])
def test_says_why_it_stopped_short(learning_rate):
    case = noisy("hinge").but(C=100.0)
    assert solve(case, learning_rate=learning_rate, max_iter=2).stop_reason == "max_iter"
    assert solve(case, Control(deadline=0), learning_rate=learning_rate).stop_reason == "time_limit"
    with pytest.raises(CancelledError):
        solve(case, Control(cancelled=lambda: True), learning_rate=learning_rate)


@each_loss
@pytest.mark.parametrize(("count", "C"), [(80, 1e-3), (80, 1.0), (80, 1e3), (4100, 0.3)])
def test_kernel_descent_is_certified(loss, count, C):
    case = noisy(loss, count, 2).but(C=C)
    solution, K = solve_rbf(case), rbf_kernel(case.X, gamma=0.5)
    fitted = K @ solution.slope
    primal = 0.5 * solution.slope @ fitted + case.total_loss(fitted + solution.offsets[0])
    dual = case.dual(solution.beta, solution.beta @ K @ solution.beta)
    assert solution.stop_reason == "converged"
    assert (solution.primal, solution.dual) == pytest.approx((primal, dual))
    assert primal - dual <= 1e-2 * primal


def test_fixed_kernel_steps_approach_libsvms_model():
    case = noisy("hinge", 80, 2)
    solution = solve_rbf(case, learning_rate=0.003, max_iter=3000)
    expected = SVC(gamma=0.5).fit(case.X, case.y).decision_function(case.X)
    assert solution.fitted + solution.offsets[0] == pytest.approx(expected, abs=0.05)
