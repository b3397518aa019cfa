"""Two-level SMO: in float32 as far as that is provably enough, and in float64 for the rest.

Each gradient carries a bound on its rounding error. When the descent ends, those that could be hiding a
violation are computed afresh in float64, and the descent goes on from there. Its next steps are small, so
their rounding is too. If it is not, float64 takes over.
"""

from collections.abc import Sequence

import numpy as np

from svm_engine.control import Control
from svm_engine.kernels.cache import remembering
from svm_engine.kernels.gram import Gram, Operator, long_product
from svm_engine.solvers import batch, merging
from svm_engine.solvers.descent import Descent
from svm_engine.solvers.finish import finish
from svm_engine.solvers.pairwise import suits_single
from svm_engine.solvers.problem import Floats, Indices, Problem, Solution, StopReason
from svm_engine.solvers.variables import Variables, survey


def solve(gram: Gram, problems: Sequence[Problem], tol: float, control: Control) -> list[Solution]:
    """Stops when no pair of variables violates the KKT conditions by `tol`. The problems are of one form."""
    if not len(gram.first_copies) or problems[0].split or problems[0].ridge.any():
        return _solve_each(gram, problems, tol, control)
    smaller, places = zip(*(merging.merged(problem, gram.first_copies) for problem in problems), strict=True)
    solutions = _solve_each(gram, smaller, tol, control)
    return list(map(merging.shared_out, solutions, problems, places))


def _solve_each(gram: Gram, problems: Sequence[Problem], tol: float, control: Control) -> list[Solution]:
    quick = {at: p for at, p in enumerate(problems) if batch.suits(gram, p, tol)}
    firsts: dict[int, Solution] = {}
    if quick and not control.out_of_time():
        firsts.update(zip(quick, batch.attempt(gram, list(quick.values()), tol), strict=True))
    return [_solve(gram, problem, firsts.get(at), tol, control) for at, problem in enumerate(problems)]


def _solve(gram: Gram, problem: Problem, first: Solution | None, tol: float, control: Control) -> Solution:
    """`first` is how far a batch got."""
    if first and first.stop_reason == "converged":
        return first
    if first and first.noise < 1:  # or rounding has swamped the problem itself
        problem = problem.resumed(first)
    run = _Run(gram, problem, tol, control)
    reason = run.in_single() or run.in_double()
    v = run.variables
    return Solution(v.beta, *finish(v, problem.targets, problem.start), reason, noise=run.errors.max())


class _Run:
    def __init__(self, gram: Gram, problem: Problem, tol: float, control: Control) -> None:
        self._gram, self._problem, self._tol, self._control = gram, problem, tol, control
        self._fast = remembering(gram.fast, problem.rows)
        beta, gradient = problem.start.copy(), problem.gradient.copy()
        bounds = problem.lower, problem.upper
        self.variables = Variables(
            problem.rows, beta, gradient, *bounds, problem.ridge, float(problem.epsilon), problem.split
        )
        noise = self._noise(self._fast, beta)
        if problem.fitted is not None and problem.noise < noise + tol / 8:  # as good as afresh
            noise = problem.noise
        elif np.count_nonzero(beta):
            self._recompute(self._fast, np.arange(len(beta)))
        self.errors = np.full(len(beta), noise)
        """Of each gradient."""
        self._first = survey(self.variables, 0.0)[0]

    def in_single(self) -> StopReason | None:
        """None if float32 is not enough."""
        v, tol, fast = self.variables, self._tol, self._fast
        if not (fast.is_single and suits_single(self._first, tol)):
            return None
        descent = Descent(fast, self._control, self._first, tol)
        errors, last_drift = self.errors, np.inf
        while True:
            before = v.beta.copy()
            reason = descent.run(v, tol)
            drift = self._noise(fast, v.beta - before)
            if not drift < self._first + tol:  # rounding has swamped the problem itself
                v.beta[:] = self._problem.start
                return None
            if reason == "stalled" or drift > max(tol / 4, last_drift / 2):
                return None
            errors += drift
            if (worst := errors.max()) < tol / 4:
                return reason
            doubtful = survey(v, 4 * worst)[2]
            doubtful = doubtful[errors[doubtful] >= tol / 4]
            if not len(doubtful):
                return reason
            self._recompute(self._gram.exact, doubtful)
            errors[doubtful], last_drift = 0.0, max(drift, tol / 4)

    def in_double(self) -> StopReason:
        v, exact = self.variables, self._fast
        if exact.is_single:
            self._fast = exact = remembering(self._gram.exact, v.rows)
            self._recompute(exact, np.arange(len(v.beta)))
        reason = Descent(exact, self._control, self._first, self._tol).run(v, self._tol)
        self.errors[:] = self._noise(exact, v.beta)
        return "stalled" if reason == "converged" and not self.errors[0] < self._tol else reason

    def _noise(self, operator: Operator, weights: Floats) -> float:
        rows = self.variables.rows
        return operator.noise(rows, merging.pooled(self._gram.first_copies, rows, weights))

    def _recompute(self, operator: Operator, index: Indices) -> None:
        v = self.variables
        support = np.flatnonzero(v.beta)
        fitted = long_product(operator, v.rows[index], v.rows[support], v.beta[support], self._control)
        v.gradient[index] = self._problem.targets[index] - v.ridge[index] * v.beta[index] - fitted
