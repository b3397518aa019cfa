"""The forms whose margin is not known in advance. `tol` holds relative to the margin that is found."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svm_engine.control import Control
from svm_engine.errors import InvalidInputError
from svm_engine.kernels.gram import Gram
from svm_engine.solvers import smo
from svm_engine.solvers.certificate import dual_objective, rescaled_primal
from svm_engine.solvers.problem import Floats, Problem, Solution

_CLEAR_OF_ROUNDING = 1e3  # how many times the rounding a margin must be
_NO_BOUND = 1e250  # unlike infinity, it can be multiplied by zero


def solve(gram: Gram, hulls: Problem, tol: float, control: Control) -> Solution:
    """ν-SVC and the hard margin: the nearest points of two hulls, with the margin stretched to ±1."""
    nearest, margin = _nearest(gram, hulls, tol, control, lambda offsets: (offsets[0] - offsets[1]) / 2)
    if margin:
        solution = _stretched(hulls, nearest, margin)
        if solution.primal < math.sqrt(_NO_BOUND):  # otherwise a row is on the wrong side of a hard margin
            return solution
    raise _inseparable(hulls, nearest)


def solve_one_class(gram: Gram, problem: Problem, tol: float, control: Control) -> Solution:
    """The point of one hull that is nearest to the origin."""
    nearest, margin = _nearest(gram, problem, tol, control, lambda offsets: min(1.0, abs(offsets[0])))
    if not margin and nearest.stop_reason == "converged":  # the hull holds the origin
        return replace(nearest, stop_reason="stalled")
    # Rows on the boundary count as inside, so that no more than ν of them are outliers.
    return replace(nearest, offsets=nearest.offsets + tol * margin)


def _nearest(
    gram: Gram, hulls: Problem, tol: float, control: Control, margin_of: Callable[[Floats], float]
) -> tuple[Solution, float]:
    """Solves more closely the narrower the margin turns out. One that is lost in rounding is 0."""
    size = np.abs(gram.exact.block(hulls.rows[hulls.start != 0][[0, -1]])[:, :2]).max()
    accuracy = max(tol, 1e-2) * max(size, 1e-100) * np.abs(hulls.start).max()
    while True:
        [nearest] = smo.solve(gram, [hulls], accuracy, control)
        margin = margin_of(nearest.offsets)
        floor = _CLEAR_OF_ROUNDING * gram.exact.noise(hulls.rows, nearest.beta)
        if accuracy <= tol * margin or nearest.stop_reason != "converged" or max(margin, accuracy) <= floor:
            return nearest, margin if margin > floor else 0.0
        accuracy = max(0.9 * tol * margin, accuracy / 1000) if margin > accuracy else accuracy / 100
        hulls = hulls.resumed(nearest)


def _stretched(hulls: Problem, nearest: Solution, margin: float) -> Solution:
    """The same machine as a solution of C-SVC, with C = reach / margin."""
    beta, fitted, intercept = nearest.beta / margin, nearest.fitted / margin, nearest.intercept / margin
    signs = np.where(np.arange(len(beta)) < hulls.split, -1.0, 1.0)
    lower, upper = ((bound / margin).clip(-_NO_BOUND, _NO_BOUND) for bound in (hulls.lower, hulls.upper))
    problem = replace(hulls, targets=signs, lower=lower, upper=upper, split=0)
    squared_norm = float(beta @ fitted)
    primal = rescaled_primal(problem.losses, fitted + intercept, squared_norm)[1]
    dual = dual_objective(problem.losses, beta, squared_norm)
    return Solution(beta, np.array([intercept]), fitted, primal, dual, nearest.stop_reason)


def _inseparable(hulls: Problem, nearest: Solution) -> InvalidInputError:
    is_hard = np.isinf(hulls.upper).any()
    fix = "Give a finite C." if is_hard else "Raise nu."
    if nearest.stop_reason == "time_limit":
        return InvalidInputError(f"options.time_limit: no margin was found in that time. {fix}")
    if is_hard:
        return InvalidInputError(f"options.C: the classes cannot be separated with this kernel. {fix}")
    return InvalidInputError(f"options.nu: the classes overlap too much to leave a margin. {fix}")
