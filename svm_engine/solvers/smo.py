"""Two-level SMO: in float32 as far as that is provably enough, and in float64 for the rest.

Each gradient carries a bound on its rounding error. When the descent ends, those that could be hiding a
violation are computed afresh in float64, and the descent goes on from there. Its next steps are small, so
their rounding is too. If it is not, float64 takes over.
"""

import numpy as np

from svm_engine.control import Control
from svm_engine.kernels.cache import remembering
from svm_engine.kernels.gram import Gram, Operator, long_product
from svm_engine.kernels.jit import compiled
from svm_engine.solvers import merging
from svm_engine.solvers.certificate import dual_objective, primal_objective, rescaled_primal
from svm_engine.solvers.descent import Descent
from svm_engine.solvers.problem import Floats, Indices, Problem, Solution, StopReason
from svm_engine.solvers.variables import Variables, group_span, level_of, slopes_of, survey

_SINGLE_RANGE = (1e-10, 1e10)  # of slopes, whose squares over a curvature must fit float32


def solve(gram: Gram, problem: Problem, tol: float, control: Control) -> Solution:
    """Stops when no pair of variables violates the KKT conditions by `tol`."""
    if gram.first_copies is None or problem.split or problem.ridge.any():
        return _solve(gram, problem, tol, control)
    smaller, places = merging.merged(problem, gram.first_copies)
    return merging.shared_out(_solve(gram, smaller, tol, control), problem, places)


def _solve(gram: Gram, problem: Problem, tol: float, control: Control) -> Solution:
    run = _Run(gram, problem, tol, control)
    reason = run.in_single() or run.in_double()
    v = run.variables
    offsets, fitted, decisions, squared_norm, paid = _model_of(v, problem.targets, problem.start)
    if paid:
        primal = primal_objective(problem, decisions, squared_norm) + paid
    else:
        primal = rescaled_primal(problem, decisions, squared_norm)[1]
    return Solution(v.beta, offsets, fitted, primal, dual_objective(problem, v.beta, squared_norm), reason)


class _Run:
    def __init__(self, gram: Gram, problem: Problem, tol: float, control: Control) -> None:
        self._gram, self._problem, self._tol, self._control = gram, problem, tol, control
        self._fast = remembering(gram.fast, problem.rows)
        beta, gradient = problem.start.copy(), problem.targets.copy()
        bounds = problem.lower, problem.upper
        self.variables = Variables(
            problem.rows, beta, gradient, *bounds, problem.ridge, problem.epsilon, problem.split
        )
        if np.count_nonzero(beta):
            self._recompute(self._fast, np.arange(len(beta)))
        self._first = survey(self.variables, 0.0)[0]

    def in_single(self) -> StopReason | None:
        """None if float32 is not enough."""
        v, tol, fast = self.variables, self._tol, self._fast
        if not fast.is_single or tol < _SINGLE_RANGE[0] or self._first > _SINGLE_RANGE[1]:
            return None
        descent = Descent(fast, self._control, self._first, tol)
        errors, last_drift = np.full(len(v.beta), self._noise(fast, v.beta)), np.inf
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
        return "stalled" if reason == "converged" and not self._noise(exact, v.beta) < self._tol else reason

    def _noise(self, operator: Operator, weights: Floats) -> float:
        rows, first_copies = self.variables.rows, self._gram.first_copies
        if first_copies is not None:  # equal rows round alike, so their errors do not cancel
            weights = np.bincount(first_copies[rows], np.abs(weights)).astype(np.float64, copy=False)
            rows = np.arange(len(weights))
        return operator.noise(rows, weights)

    def _recompute(self, operator: Operator, index: Indices) -> None:
        v = self.variables
        support = np.flatnonzero(v.beta)
        fitted = long_product(operator, v.rows[index], v.rows[support], v.beta[support], self._control)
        v.gradient[index] = self._problem.targets[index] - v.ridge[index] * v.beta[index] - fitted


@compiled
def _model_of(v: Variables, targets: Floats, start: Floats) -> tuple[Floats, Floats, Floats, float, float]:
    """Each group's offset; the values without and with it; ‖w‖²; and what the offsets cost the primal."""
    slopes, fitted, decisions = slopes_of(v), np.empty(len(targets)), np.empty(len(targets))
    offsets, squared_norm, paid = np.empty(len(slopes.top)), 0.0, 0.0
    for group in range(len(offsets)):
        offsets[group], total = level_of(v, slopes, group), 0.0
        for i in range(*group_span(v, group)):
            fitted[i] = targets[i] - v.gradient[i] - v.ridge[i] * v.beta[i]
            decisions[i] = fitted[i] + offsets[group]
            squared_norm += v.beta[i] * fitted[i]
            total += start[i]
        paid += offsets[group] * total
    return offsets, fitted, decisions, squared_norm, paid
