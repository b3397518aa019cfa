"""Linear models by semismooth Newton steps on the smoothed loss.

The work grows with the rows' size and hardly at all with C or with the columns' ranges.
"""

from dataclasses import dataclass, replace

import numpy as np

from svm_engine.control import Control
from svm_engine.solvers.centred import Centred
from svm_engine.solvers.hessian import WIDEST_FACTORED, Factored, Iterative
from svm_engine.solvers.problem import Floats, Problem, Solution, StopReason
from svm_engine.solvers.rows import Matrix, Rows
from svm_engine.solvers.smoothing import SmoothedLoss, first_softness, sample
from svm_engine.solvers.spaces import LinearSpace, certified

_MOST_STEPS = 2000
_PATIENCE = 10  # steps in a row that gain no more than rounding
_SAMPLE_GAP = 1e-2


@dataclass
class Guess:
    """Where the steps start. They leave it where they end."""

    slope: Floats
    intercept: float
    softness: float


def solve(features: Matrix, problem: Problem, tol: float, control: Control) -> Solution:
    """Stops at a relative duality gap of `tol`. The problem has one group, with Σβ = 0."""
    centred = Centred.of(features, problem, control)
    guess = _first_guess(centred.rows, centred.problem, control)
    return centred.restore(minimise(centred.rows, centred.problem, guess, tol, control))


def _first_guess(rows: Rows, problem: Problem, control: Control) -> Guess:
    """From a sample, where there are rows enough: the long first steps then cost little."""
    if rows.count < max(4000, 100 * rows.width):
        return Guess(np.zeros(rows.width), 0.0, first_softness(problem, rows.typical_square))
    picks, smaller = sample(problem, seed=0)
    rows = rows.take(picks)
    guess = _first_guess(rows, smaller, control)
    minimise(rows, smaller, guess, _SAMPLE_GAP, replace(control, report=lambda fraction: None))
    guess.softness *= len(problem.targets) / len(picks)
    return guess


def minimise(rows: Rows, problem: Problem, guess: Guess, tol: float, control: Control) -> Solution:
    loss = SmoothedLoss(problem, rows.times(guess.slope) + guess.intercept, guess.softness)
    hessian = Factored(rows) if rows.width <= WIDEST_FACTORED else Iterative(rows)
    reason: StopReason = "stalled"
    steps_in_round = idle_steps = 0
    for _ in range(_MOST_STEPS):
        squared_norm = guess.slope @ guess.slope
        primal, mismatch = loss.primal(squared_norm), loss.mismatch(squared_norm)
        downhill = np.append(rows.combine(loss.beta) - guess.slope, loss.surplus)
        gap = mismatch + 0.5 * downhill[:-1] @ downhill[:-1]
        if gap <= tol * primal:
            solution = certified(LinearSpace(rows), problem, guess.slope, guess.intercept, loss.beta)
            if solution.gap <= tol:
                return solution
        if control.out_of_time():
            reason = "time_limit"
            break
        control.report_convergence(1.0, gap / (primal or 1.0), tol)

        step = hessian.solve(loss.curvature, downhill, loss.width)
        change = rows.times(step[:-1])
        change += step[-1]
        length = loss.move(change, guess.slope @ step[:-1], step[:-1] @ step[:-1])
        guess.slope = guess.slope + length * step[:-1]
        guess.intercept += length * step[-1]
        steps_in_round += 1
        promised = step @ downhill
        if DEBUG: print(rows.count, f"soft {loss.softness:.2g} P {primal:.8g} mis {mismatch/primal:.2g} gap {gap/primal:.2g} prom {promised/primal:.2g} len {length:.3g} act {np.count_nonzero(loss.curvature)}")

        mismatch = loss.mismatch(guess.slope @ guess.slope)
        if loss.softness and mismatch > 0.7 * tol * primal and promised < THETA * mismatch:
            loss.tighten(FAST if steps_in_round <= 2 else SLOW)
            guess.softness, steps_in_round = loss.softness, 0
        else:
            idle_steps = idle_steps + 1 if length * promised <= 1e-20 * primal else 0
            if idle_steps > _PATIENCE:
                break
    solution = certified(LinearSpace(rows), problem, guess.slope, guess.intercept, loss.beta)
    return solution if solution.gap <= tol else replace(solution, stop_reason=reason)
DEBUG=0;THETA=1;FAST=5;SLOW=3
