"""Linear models by semismooth Newton steps on the smoothed loss.

The work grows with the rows' size and hardly at all with C or with the columns' ranges.
"""

from typing import NamedTuple

import numpy as np

from svm_engine.control import Control
from svm_engine.solvers import newton_steps
from svm_engine.solvers.centred import Centred
from svm_engine.solvers.hessian import WIDEST_FACTORED, Factored, Iterative
from svm_engine.solvers.problem import Floats, Problem, Solution
from svm_engine.solvers.rows import Rows
from svm_engine.solvers.smoothing import Patience, SmoothedLoss, first_softness, sample
from svm_engine.solvers.spaces import LinearSpace, certified, judged
from svm_engine.solvers.storage import Matrix

_PATIENCE = 100  # steps
_SAMPLE_GAP = 1e-2
_SAMPLE_STEPS = 16
_BURST = 8  # compiled steps between two looks at the clock
_MOST_COMPILED = 2e7  # multiplications in a step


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
    newton = _Newton(rows, problem, guess)
    patience, now = Patience(_PATIENCE), newton.state.now
    while True:
        if now.gap <= tol and (solution := newton.certified()).gap <= tol:
            return solution
        late = control.out_of_time()
        steps = 1 if now.gap <= tol else newton.burst  # such a gap ends a burst
        if late or patience.has_run_out(now.primal, now.gap, steps):
            return judged(newton.certified(), tol, "time_limit" if late else "stalled")
        control.report_convergence(1.0, now.gap, tol)
        newton.advance(tol, roughly=False)


def _first_guess(rows: Rows, problem: Problem, control: Control) -> Guess:
    """From a sample, where there are rows enough: the long first steps then cost little."""
    if rows.count < max(4000, 100 * rows.width):
        return Guess(np.zeros(rows.width), 0.0, first_softness(problem, rows.typical_square))
    picks, smaller = sample(problem, seed=0)
    fewer = rows.take(picks)
    newton = _Newton(fewer, smaller, _first_guess(fewer, smaller, control))
    for _ in range(_SAMPLE_STEPS // newton.burst):
        if control.out_of_time() or newton.advance(_SAMPLE_GAP, roughly=True):
            break
    model, loss = newton.state.model, newton.state.loss
    softness = loss.now.softness * rows.count / fewer.count  # for corners as wide as the sample's
    return Guess(model[:-1], model.item(-1), softness / 2)


class _Newton:
    def __init__(self, rows: Rows, problem: Problem, guess: Guess) -> None:
        self._rows, self._problem = rows, problem
        self._hessian = Factored.of(rows) if rows.width <= WIDEST_FACTORED else Iterative()
        work = rows.entries**2 / rows.count + rows.width**3 / 10
        self.burst = _BURST if work <= _MOST_COMPILED and not rows.repays_threads else 1
        loss = SmoothedLoss.of(problem, rows.times(guess.slope) + guess.intercept, guess.softness)
        self.state = newton_steps.first_state(rows, loss, np.append(guess.slope, guess.intercept))

    def advance(self, tol: float, roughly: bool) -> bool:
        arguments = self._hessian, self.state, tol, roughly, self.burst
        if self.burst == 1:
            return newton_steps.run(self._rows, *arguments)
        return newton_steps.run_compiled(self._rows.storage, *arguments)  # type: ignore[arg-type]

    def certified(self) -> Solution:
        best, beta = self.state.best, self.state.loss.beta
        return certified(LinearSpace(self._rows), self._problem, best[:-1], best.item(-1), beta)
