"""Linear models by semismooth Newton steps on the smoothed loss.

The work grows with the rows' size and hardly at all with C or with the columns' ranges.
"""

from typing import NamedTuple

import numpy as np

from svm_engine.control import Control
from svm_engine.kernels.jit import compiled
from svm_engine.solvers.centred import Centred
from svm_engine.solvers.hessian import WIDEST_FACTORED, Factored, Iterative
from svm_engine.solvers.problem import Floats, Problem, Solution
from svm_engine.solvers.rows import Matrix, Rows
from svm_engine.solvers.smoothing import Patience, SmoothedLoss, first_softness, sample
from svm_engine.solvers.spaces import LinearSpace, certified, judged

_PATIENCE = 100  # steps
_SAMPLE_GAP = 1e-2
_SAMPLE_STEPS = 15


class Guess(NamedTuple):
    slope: Floats
    intercept: float
    softness: float


def solve(features: Matrix, problem: Problem, tol: float, control: Control) -> Solution:
    """Stops at a relative duality gap of `tol`. The problem has one group, with Σβ = 0."""
    centred = Centred.of(features, problem, control)
    guess = _first_guess(centred.rows, centred.problem, control)
    return centred.restore(minimise(centred.rows, centred.problem, guess, tol, control))


def minimise(rows: Rows, problem: Problem, guess: Guess, tol: float, control: Control) -> Solution:
    newton, patience = _Newton(rows, problem, guess), Patience(_PATIENCE)
    while True:
        gap = newton.estimated_gap()
        if gap <= tol and (solution := newton.certified()).gap <= tol:
            return solution
        late = control.out_of_time()
        if late or patience.has_run_out(newton.primal, gap):
            return judged(newton.certified(), tol, "time_limit" if late else "stalled")
        control.report_convergence(1.0, gap, tol)
        newton.step(tol)


def _first_guess(rows: Rows, problem: Problem, control: Control) -> Guess:
    """From a sample, where there are rows enough: the long first steps then cost little."""
    if rows.count < max(4000, 100 * rows.width):
        return Guess(np.zeros(rows.width), 0.0, first_softness(problem, rows.typical_square))
    picks, smaller = sample(problem, seed=0)
    fewer = rows.take(picks)
    newton = _Newton(fewer, smaller, _first_guess(fewer, smaller, control))
    for _ in range(_SAMPLE_STEPS):
        if control.out_of_time() or newton.step(_SAMPLE_GAP):
            break
    softness = newton.loss.softness * rows.count / fewer.count  # for corners as wide as the sample's
    return Guess(newton.slope, newton.intercept, softness / 2)


class _Newton:
    def __init__(self, rows: Rows, problem: Problem, guess: Guess) -> None:
        self.rows, self.problem = rows, problem
        self.slope, self.intercept = guess.slope, guess.intercept
        self.loss = SmoothedLoss(problem, rows.times(self.slope) + self.intercept, guess.softness)
        self._hessian = Factored(rows) if rows.width <= WIDEST_FACTORED else Iterative(rows)
        self._downhill = np.empty(rows.width + 1)
        self._pulled, self._pulled_by = np.zeros(rows.width), np.zeros(rows.count)  # Σβx, and that β
        self._best = np.inf, self.slope, self.intercept
        self._look(float(self.slope @ self.slope))

    def estimated_gap(self) -> float:
        """Exact once Σβ = 0."""
        gradient = self._downhill[:-1]
        return float(self._mismatch + 0.5 * gradient.dot(gradient)) / (self.primal or 1.0)

    def certified(self) -> Solution:
        return certified(LinearSpace(self.rows), self.problem, *self._best[1:], self.loss.beta)

    def step(self, tol: float) -> bool:
        """Returns whether the model seems to be within `tol` of the optimum."""
        step = self._hessian.solve(self.loss.curvature, self._downhill, self.loss.width)
        promised, turn, shift = float(step.dot(self._downhill)), step[:-1], step.item(-1)
        change = self.rows.times(turn)
        change += shift
        length = self.loss.move(change, float(self.slope.dot(turn)), float(turn.dot(turn)))
        self.slope = self.slope + length * turn
        self.intercept += length * shift

        squared_norm = float(self.slope.dot(self.slope))
        doubt = min(1.0, max(1e-3, length)) ** -2  # a step cut short shows that the promise was no guide
        began_a_round = self.loss.end_round(2 * promised * doubt, squared_norm, tol)
        self._look(squared_norm)
        return not began_a_round and max(promised, self._mismatch) <= tol * self.primal

    def _look(self, squared_norm: float) -> None:
        self.primal, self._mismatch = self.loss.objective(squared_norm)
        if self.primal <= self._best[0] * (1 + 1e-12):
            self._best = self.primal, self.slope, self.intercept
        weights, is_a_change = _catch_up(self._pulled_by, self.loss.beta)
        self._pulled = (
            self._pulled + self.rows.combine(weights) if is_a_change else self.rows.combine(weights)
        )
        self._downhill[:-1] = self._pulled - self.slope
        self._downhill[-1] = self.loss.surplus


@compiled
def _catch_up(before: Floats, after: Floats) -> tuple[Floats, bool]:
    """Sets `before` to `after`. Gives the change and True if few rows have one, or else `after` and False."""
    change, changed, filled = np.empty_like(after), 0, 0
    for i in range(len(after)):
        change[i], before[i] = after[i] - before[i], after[i]
        changed += change[i] != 0
        filled += after[i] != 0
    return (change, True) if 2 * changed < filled else (after, False)
