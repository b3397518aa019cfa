"""ν-SVC and the hard margin: find the nearest points of the two hulls, then stretch the margin to ±1."""

import math
from dataclasses import replace

import numpy as np

from svm_engine.control import Control
from svm_engine.errors import InvalidInputError
from svm_engine.kernels.gram import Gram
from svm_engine.solvers import smo
from svm_engine.solvers.certificate import dual_objective, rescaled_primal
from svm_engine.solvers.problem import Problem, Solution

_CLEAR_OF_ROUNDING = 1e3  # how many times the rounding a margin must be
_NO_BOUND = 1e250  # unlike infinity, it can be multiplied by zero


def solve(gram: Gram, hulls: Problem, tol: float, control: Control) -> Solution:
    """`tol` holds after the stretch, so the narrower the margin, the closer the hulls are solved."""
    reach = np.abs(gram.exact.block(hulls.rows[hulls.start != 0][[0, -1]])[:, :2]).max()
    accuracy = max(tol, 1e-2) * max(reach, 1e-100) * np.abs(hulls.start).max()
    while True:
        nearest = smo.solve(gram, hulls, accuracy, control)
        margin = (nearest.offsets[0] - nearest.offsets[1]) / 2
        floor = _CLEAR_OF_ROUNDING * gram.exact.noise(hulls.rows, nearest.beta)
        if accuracy <= tol * margin or nearest.stop_reason != "converged" or max(margin, accuracy) <= floor:
            break
        accuracy = max(0.9 * tol * margin, accuracy / 100) if margin > accuracy else accuracy / 100
        hulls = replace(hulls, start=nearest.beta)
    if not margin > max(floor, 0.0):
        raise _inseparable(hulls, nearest)
    solution = _stretched(hulls, nearest, margin)
    if not solution.primal < math.sqrt(_NO_BOUND):  # some row is on the wrong side of a hard margin
        raise _inseparable(hulls, nearest)
    return solution


def _stretched(hulls: Problem, nearest: Solution, margin: float) -> Solution:
    """The same machine as a solution of C-SVC, with C = reach / margin."""
    beta, fitted, intercept = nearest.beta / margin, nearest.fitted / margin, nearest.offsets.mean() / margin
    signs = np.where(np.arange(len(beta)) < hulls.split, -1.0, 1.0)
    lower, upper = ((bound / margin).clip(-_NO_BOUND, _NO_BOUND) for bound in (hulls.lower, hulls.upper))
    problem = replace(hulls, targets=signs, lower=lower, upper=upper, split=0)
    squared_norm = float(beta @ fitted)
    primal = rescaled_primal(problem, fitted + intercept, squared_norm)[1]
    dual = dual_objective(problem, beta, squared_norm)
    return Solution(beta, np.array([intercept]), fitted, primal, dual, nearest.stop_reason)


def _inseparable(hulls: Problem, nearest: Solution) -> InvalidInputError:
    within = " within time_limit" if nearest.stop_reason == "time_limit" else ""
    if np.isinf(hulls.upper).any():
        return InvalidInputError(
            f"options.C: the classes cannot be separated with this kernel{within}, "
            "so there is no hard margin. Give a finite C."
        )
    return InvalidInputError(f"options.nu: the classes overlap too much for a margin{within}. Raise nu.")
