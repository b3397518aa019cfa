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
    beyond,
    clipped,
    dual_objective,
    row_gain,
    row_loss,
)
from svm_engine.solvers.problem import Floats, Indices, Losses, Problem, Solution
from svm_engine.solvers.rows import Rows
from svm_engine.solvers.smoothing import first_softness
from svm_engine.solvers.spaces import LinearSpace, certified
from svm_engine.solvers.storage import Matrix, Storage, add_row, prefetch_row, row_dot, row_square

_PENALTY = 0.05  # on (Σβ)², as a share of a typical ‖x‖²
_MOST_PASSES = 300  # the work, in passes over all rows, after which Newton's method takes over
_ROUND = 0.01  # what is left of the gap when rows that dropped out are looked at again
_REACH = 0.2  # of the worst violation; rows further than this from moving drop out
_LAGGING = 0.5  # of the worst violation
_EXTRA_STEPS = 20
_OVERSHOOT = 1.2  # successive over-relaxation: any factor below 2 converges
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
        self.violations = np.zeros(rows.count)  # of optimality, at each row's last visit
        self.penalty = _PENALTY * rows.typical_square
        self.visits = 0

    def run(self, tol: float, control: Control) -> Solution:
        everything = np.arange(self.rows.count)
        active, goal, may_separate = everything, 0.1, True
        while self.visits < _MOST_PASSES * self.rows.count and not control.out_of_time():
            gap = self._sweep(active, control)
            if may_separate:  # then the model can be rescaled, and C has no bearing on the gap
                gap = min(gap, 2 * self.violations[active].max(initial=0.0))
            if gap <= tol and (active is everything or goal <= tol):
                space = LinearSpace(self.rows)
                solution = certified(space, self.problem, self.slope, self.intercept, self.beta)
                if solution.gap <= tol:
                    return solution
                self.visits += self.rows.count
                may_separate = bool((self.problem.targets * (solution.fitted + solution.offsets) > 0).all())
            if gap <= max(goal, tol):
                control.report_convergence(1.0, gap, tol)
                active, goal = everything, max(tol, gap * _ROUND)
            else:
                active = self._narrowed(active)
        return self._hand_over(tol, control)

    def _sweep(self, active: Indices, control: Control) -> float:
        """Steps once on each active row, in a random order. Returns about the gap that those rows show."""
        order = _shuffled(active, self.random.random(len(active)))
        burst = max(1, _BURST * self.rows.count // max(1, self.rows.entries))
        mismatch = 0.0
        for start in range(0, len(order), burst):
            if start and control.out_of_time():
                break
            mismatch += self._visit(order[start : start + burst])
        self.intercept += self.penalty * self.surplus
        self.visits += self.rows.count // 100 + 1  # so that sweeps over hardly any rows end too
        dual = dual_objective(self.problem.losses, self.beta, float(self.slope @ self.slope))
        return mismatch / dual if dual > 0 else float(mismatch > 0)

    def _narrowed(self, active: Indices) -> Indices:
        """The rows that may still move. A few that hold up the rest first get steps of their own."""
        violations = self.violations[active]
        worst = violations.max(initial=0.0)
        # Nearly equal rows with opposite labels creep to their bounds, at a pace that ignores C.
        laggards = active[violations > _LAGGING * worst]
        if 0 < len(laggards) * _EXTRA_STEPS < len(active):
            self._visit(np.tile(laggards, 2))  # which is enough for all others
            creeping = laggards[self.violations[laggards] > _LAGGING**2 * worst]
            self._visit(np.tile(creeping, _EXTRA_STEPS))
        return np.asarray(active[violations > -_REACH * worst])

    def _visit(self, order: Indices) -> float:
        state = self.beta, self.slope, self.squares, self.violations
        moved, mismatch = _steps(
            self.rows.storage, self.problem.losses, order, state, self.intercept, self.penalty
        )
        self.intercept += self.penalty * moved
        self.surplus += moved
        self.visits += len(order)
        return mismatch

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
    state: tuple[Floats, Floats, Floats, Floats],
    intercept: float,
    penalty: float,
) -> tuple[float, float]:
    """Returns the change in Σβ, and the rows' share of the gap as it was when each was reached."""
    targets, lower, upper, ridge, epsilon = losses
    beta, slope, squares, violations = state
    moved = mismatch = 0.0
    for position, i in enumerate(order):
        prefetch_row(storage, order[min(position + 2, len(order) - 1)])
        old = beta[i]
        residual = targets[i] - row_dot(storage, i, slope) - intercept - penalty * moved
        mismatch += row_loss(beyond(residual, epsilon), lower[i], upper[i], ridge[i])
        mismatch -= row_gain(old, residual, ridge[i], epsilon)
        residual -= ridge[i] * old
        rise = residual - (epsilon if old >= 0 else -epsilon) if old < upper[i] else -np.inf
        fall = -residual - (epsilon if old <= 0 else -epsilon) if old > lower[i] else -np.inf
        violations[i] = max(rise, fall)
        if violations[i] > 0:
            if squares[i] < 0:
                squares[i] = row_square(storage, i)
            curvature = (squares[i] + penalty + ridge[i]) / _OVERSHOOT
            beta[i] = clipped(beyond(old * curvature + residual, epsilon) / curvature, lower[i], upper[i])
            add_row(storage, i, beta[i] - old, slope)
            moved += beta[i] - old
    return moved, mismatch
