"""A step of Newton's method: solve for a direction, search along it, and find the new gradient.

As with SMO's rounds, the same source runs in two ways. Interpreted, it shares each pass over the rows among
threads. Compiled, it reads their storage directly, and many small machines never wait for the GIL.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from svm_engine.kernels.jit import compiled, mutable
from svm_engine.solvers.hessian import Factored, Iterative
from svm_engine.solvers.problem import Floats
from svm_engine.solvers.rows import Rows
from svm_engine.solvers.smoothing import SmoothedLoss
from svm_engine.solvers.vectors import add_multiple, assign, dot

_LINE_PRECISION = 0.05
_NOW = mutable(primal=0.0, mismatch=0.0, gap=0.0, least_primal=np.inf)


class State(NamedTuple):
    loss: SmoothedLoss
    model: Floats
    """w, then the intercept."""
    best: Floats
    """The model with the least primal so far."""
    downhill: Floats
    pulled: Floats
    """Σβx."""
    pulled_by: Floats
    """That β."""
    now: Any
    """The objective, and its mismatch and gap. The gap is exact once Σβ = 0."""


def first_state(rows: Rows, loss: SmoothedLoss, model: Floats) -> State:
    arrays = model, model.copy(), np.empty_like(model), np.zeros(rows.width), np.zeros(rows.count)
    _look(rows, state := State(loss, *arrays, _NOW.copy()))
    return state


def run(
    rows: Rows, hessian: Factored | Iterative, state: State, tol: float, roughly: bool, steps: int
) -> bool:
    """Tells whether it ended on a gap of `tol`; or, `roughly`, on a step that promised no more."""
    loss, now = state.loss, state.now
    for _ in range(steps):
        step = hessian.solve(rows, loss.curvature, state.downhill, loss.slack())
        promised, began_a_round = _follow(state, step, rows.times(step[:-1]), tol)
        _look(rows, state)
        if now.gap <= tol or (
            roughly and not began_a_round and max(promised, now.mismatch) <= tol * now.primal
        ):
            return True
    return False


run_compiled = compiled(run)


@compiled
def _follow(state: State, step: Floats, change: Floats, tol: float) -> tuple[float, bool]:
    """`change` is what the step in w does to the decisions. Gives its promise, and whether a round ended."""
    slope, turn, shift, promised = state.model[:-1], step[:-1], step[-1], dot(step, state.downhill)
    for i in range(len(change)):
        change[i] += shift
    length = state.loss.move((change, dot(slope, turn), dot(turn, turn)), _LINE_PRECISION)
    add_multiple(state.model, length, step)
    doubt = min(1.0, max(1e-3, length)) ** -2  # a step cut short shows that the promise was no guide
    return promised, state.loss.end_round(2 * promised * doubt, dot(slope, slope), tol)


@register_jitable  # type: ignore[untyped-decorator]
def _look(rows: Rows, state: State) -> None:
    _take_stock(state, rows.combine(_catch_up(state)))


@compiled
def _catch_up(state: State) -> Floats:
    """The weights of the rows to add to `pulled`: β's change if few rows have one, or else all of β."""
    before, after = state.pulled_by, state.loss.beta
    change, changed, filled = np.empty_like(after), 0, 0
    for i in range(len(after)):
        change[i], before[i] = after[i] - before[i], after[i]
        changed += change[i] != 0
        filled += after[i] != 0
    if 2 * changed < filled:
        return change
    state.pulled.fill(0.0)
    return after


@compiled
def _take_stock(state: State, more_pulled: Floats) -> None:
    slope, gradient, now = state.model[:-1], state.downhill[:-1], state.now
    for k in range(len(slope)):
        state.pulled[k] += more_pulled[k]
        gradient[k] = state.pulled[k] - slope[k]
    state.downhill[-1] = state.loss.now.surplus
    now.primal, now.mismatch = state.loss.objective(dot(slope, slope))
    now.gap = (now.mismatch + 0.5 * dot(gradient, gradient)) / (now.primal or 1.0)
    if now.primal <= now.least_primal * (1 + 1e-12):
        now.least_primal = now.primal
        assign(state.best, state.model)
