"""Linear models by dual coordinate descent, for wide data.

One variable cannot move alone under Σβ = 0, so that constraint is an augmented Lagrangian whose
multiplier is the intercept. A step costs one row. Where rows are too alike for such steps to get
anywhere, Newton's method finishes the job.
"""

from dataclasses import replace

import numpy as np

from svm_engine.control import Control
from svm_engine.kernels.jit import compiled
from svm_engine.solvers import newton
from svm_engine.solvers.centred import Centred
from svm_engine.solvers.certificate import (
    Losses,
    beyond,
    clipped,
    dual_objective,
    losses_of,
    row_gain,
    row_loss,
)
from svm_engine.solvers.problem import Floats, Indices, Problem, Solution
from svm_engine.solvers.rows import Matrix, Rows, Storage, add_row, prefetch_row, row_dot, row_square
from svm_engine.solvers.smoothing import first_softness
from svm_engine.solvers.spaces import LinearSpace, certified

_PENALTY = 0.05  # on (Σβ)², as a share of a typical ‖x‖²
_MOST_PASSES = 300  # the work, in passes over all rows, after which Newton's method takes over
_ROUND = 0.01  # what is left of the gap when rows that dropped out are looked at again
_REACH = 0.5  # of the worst violation; rows further than this from moving drop out
_BURST = 1 << 24  # matrix entries between two looks at the clock


def solve(features: Matrix, problem: Problem, tol: float, control: Control, *, seed: int = 0) -> Solution:
    """Stops at a relative duality gap of `tol`. The problem has one group, with Σβ = 0."""
    centred = Centred.of(features, problem, control)
    return centred.restore(_Descent(centred.rows, centred.problem, seed).run(tol, control))


class _Descent:
    def __init__(self, rows: Rows, problem: Problem, seed: int) -> None:
        self.rows, self.problem = rows, problem
        self.random = np.random.default_rng(seed)
        self.beta = problem.start.copy()
        self.slope = rows.combine(self.beta) if self.beta.any() else np.zeros(rows.width)
        self.intercept = self.surplus = 0.0
        self.squares = np.full(rows.count, -1.0)  # each ‖x‖², worked out when its row first moves
        self.penalty = _PENALTY * rows.typical_square
        self.visits = 0

    def run(self, tol: float, control: Control) -> Solution:
        everything = np.arange(self.rows.count)
        active, reach, goal = everything, np.inf, 0.1
        while self.visits < _MOST_PASSES * self.rows.count and not control.out_of_time():
            whole = len(active) == len(everything)
            active, reach, mismatch = self._sweep(active, reach, control)
            primal = self._objective()
            gap = mismatch / primal if primal > 0 else float(mismatch > 0)
            if gap > max(goal, tol):
                continue
            if gap <= tol and (whole or goal <= tol):
                solution = certified(
                    LinearSpace(self.rows), self.problem, self.slope, self.intercept, self.beta
                )
                if solution.gap <= tol:
                    return solution
                self.visits += self.rows.count
            control.report_convergence(1.0, gap, tol)
            active, goal = everything, max(tol, gap * _ROUND)
        return self._hand_over(tol, control)

    def _objective(self) -> float:
        return dual_objective(self.problem, self.beta, float(self.slope @ self.slope))

    def _sweep(self, active: Indices, reach: float, control: Control) -> tuple[Indices, float, float]:
        """Steps once on each active row, in a random order."""
        problem = self.problem
        losses = losses_of(problem)
        order = _shuffled(active, self.random.random(len(active)))
        burst = max(1, _BURST * self.rows.count // max(1, self.rows.entries))
        kept, worst, mismatch = [], 0.0, 0.0
        for start in range(0, len(order), burst):
            if start and control.out_of_time():
                break
            staying, moved, violation, slack = _steps(
                self.rows.storage, losses, order[start : start + burst], self.squares,
                self.beta, self.slope, self.intercept, self.penalty, reach,
            )  # fmt: skip
            self.intercept += self.penalty * moved
            self.surplus += moved
            kept.append(staying)
            worst, mismatch = max(worst, violation), mismatch + slack
        self.intercept += self.penalty * self.surplus
        self.visits += len(order) + self.rows.count // 100 + 1
        return np.concatenate(kept), worst * _REACH, mismatch

    def _hand_over(self, tol: float, control: Control) -> Solution:
        problem = replace(self.problem, start=self.beta)
        guess = newton.Guess(self.slope, self.intercept, first_softness(problem, self.rows.typical_square))
        return newton.minimise(self.rows, problem, guess, tol, control)


@compiled
def _shuffled(items: Indices, draws: Floats) -> Indices:
    order = np.empty_like(items)
    for position in range(len(items)):
        other = int(draws[position] * (position + 1))
        order[position] = order[other]
        order[other] = items[position]
    return order


@compiled
def _steps(
    storage: Storage,
    losses: Losses,
    order: Indices,
    squares: Floats,
    beta: Floats,
    slope: Floats,
    intercept: float,
    penalty: float,
    reach: float,
) -> tuple[Indices, float, float, float]:
    """Returns the rows that stay active, the change in Σβ, the worst violation and the rows' mismatch.

    A row drops out if its β would hold still even were its residual off by `reach`.
    """
    targets, lower, upper, ridge, epsilon = losses
    staying, moved, worst, mismatch = 0, 0.0, 0.0, 0.0
    for position, i in enumerate(order):
        prefetch_row(storage, order[min(position + 2, len(order) - 1)])
        old = beta[i]
        residual = targets[i] - row_dot(storage, i, slope) - intercept - penalty * moved
        mismatch += row_loss(beyond(residual, epsilon), lower[i], upper[i], ridge[i])
        mismatch -= row_gain(old, residual, ridge[i], epsilon)
        residual -= ridge[i] * old
        rise = residual - (epsilon if old >= 0 else -epsilon) if old < upper[i] else -np.inf
        fall = -residual - (epsilon if old <= 0 else -epsilon) if old > lower[i] else -np.inf
        violation = max(rise, fall)
        if violation > 0:
            if squares[i] < 0:
                squares[i] = row_square(storage, i)
            curvature = squares[i] + penalty + ridge[i]
            beta[i] = clipped(beyond(old * curvature + residual, epsilon) / curvature, lower[i], upper[i])
            add_row(storage, i, beta[i] - old, slope)
            moved += beta[i] - old
            worst = max(worst, violation)
        order[staying] = i
        staying += violation > -reach
    return order[:staying], moved, worst, mismatch
