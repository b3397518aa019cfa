"""The Newton step of ½‖w‖² + Σ lossᵢ, for vectors that hold w and then the intercept."""

from typing import NamedTuple, Self

import numpy as np

from svm_engine.kernels.jit import compiled, with_methods
from svm_engine.solvers.blas import LOWER, dposv
from svm_engine.solvers.problem import Floats, Indices
from svm_engine.solvers.rows import Rows
from svm_engine.solvers.vectors import assign

WIDEST_FACTORED = 1000
_LEAST_DAMPING = 1e-13  # duplicate columns at a huge C are singular but for a penalty that rounds away
_RESIDUAL_LEFT = 0.1
_MOST_CONJUGATE_STEPS = 500


@with_methods
class Factored(NamedTuple):
    """Keeps the matrix itself, and corrects it for the rows whose curvature has changed."""

    curvature: Floats
    moments: Floats

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls(np.zeros(rows.count), np.zeros((rows.width + 1, rows.width + 1)))

    def solve(self, rows: Rows, curvature: Floats, gradient: Floats, slack: float) -> Floats:
        entered, left, afresh = _changes(self.curvature, curvature)
        if afresh:
            self.moments.fill(0.0)
        else:
            rows.add_moments(left, self.curvature, -1.0, self.moments)
        rows.add_moments(entered, curvature, 1.0, self.moments)
        assign(self.curvature, curvature)
        return _factor_and_solve(self.moments, gradient, slack)


class Iterative:
    """Conjugate gradients over the curved rows, for matrices too large to form."""

    def solve(self, rows: Rows, curvature: Floats, gradient: Floats, slack: float) -> Floats:
        picks = np.flatnonzero(curvature)
        if not len(picks):
            return np.append(gradient[:-1], slack * gradient[-1])
        rows, weights = rows.take(picks), curvature[picks]
        # Eliminating the intercept centres the rows on their weighted mean.
        shares = weights / weights.sum()
        mean = rows.combine(shares)
        step = _conjugate_gradients(rows, weights, gradient[:-1] - gradient[-1] * mean)
        return np.append(step, gradient[-1] / weights.sum() - mean @ step)


def _conjugate_gradients(rows: Rows, weights: Floats, residual: Floats) -> Floats:
    shares = weights / weights.sum()
    # A part of the diagonal evens out the columns' ranges. All of it would break up the cluster of
    # eigenvalues at 1, which is what lets wide problems end early.
    diagonal = rows.combine_squares(weights)
    scaling = 1 / (1 + 0.01 * diagonal)
    step, direction = np.zeros_like(residual), scaling * residual
    size = first = residual @ direction
    for _ in range(_MOST_CONJUGATE_STEPS):
        if size <= _RESIDUAL_LEFT**2 * first or rows.control.out_of_time():
            break
        values = rows.times(direction)
        image = direction + rows.combine(weights * (values - shares @ values))
        length = size / (direction @ image)
        step += length * direction
        residual -= length * image
        scaled = scaling * residual
        size, before = residual @ scaled, size
        direction = scaled + size / before * direction
    return step


@compiled
def _factor_and_solve(moments: Floats, gradient: Floats, slack: float) -> Floats:
    side, damping, failed = len(gradient), _LEAST_DAMPING, np.zeros(1, np.int64)
    while damping < 1e3:
        hessian, step = moments.copy(), gradient.copy()
        for column in range(side):
            hessian[column, column] = abs(moments[column, column]) * (1 + damping) + 1
        hessian[-1, -1] = moments[-1, -1] * (1 + damping) if moments[-1, -1] > 0 else 1 / slack
        dposv(LOWER, side, 1, hessian, side, step, side, failed)
        if not failed[0]:
            return step
        damping *= 100
    return np.zeros(side)


@compiled
def _changes(before: Floats, after: Floats) -> tuple[Indices, Indices, bool]:
    """The rows to add, the rows to take out, and whether to start from nothing because that is less work."""
    curved = work = 0
    for i in range(len(after)):
        curved += after[i] != 0
        work += (before[i] != after[i]) * ((before[i] != 0) + (after[i] != 0))
    afresh = work >= curved
    entered, left = np.empty(min(work, curved) + 1, np.intp), np.empty(min(work, curved) + 1, np.intp)
    entering = leaving = 0
    for i in range(len(after)):
        if afresh:
            entered[entering] = i
            entering += after[i] != 0
        elif before[i] != after[i]:
            entered[entering] = left[leaving] = i
            entering += after[i] != 0
            leaving += before[i] != 0
    return entered[:entering], left[:leaving], afresh
