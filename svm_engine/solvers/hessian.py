"""The Newton step of ½‖w‖² + Σ lossᵢ, for vectors that hold w and then the intercept."""

import numpy as np
from scipy.linalg.lapack import dposv

from svm_engine.kernels.jit import compiled
from svm_engine.solvers.problem import Floats, Indices
from svm_engine.solvers.rows import Rows

WIDEST_FACTORED = 1000
_LEAST_DAMPING = 1e-13  # duplicate columns at a huge C are singular but for a penalty that rounds away
_RESIDUAL_LEFT = 0.1
_MOST_CONJUGATE_STEPS = 500


class Factored:
    """Keeps the matrix itself, and corrects it for the rows whose curvature has changed."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._curvature = np.zeros(rows.count)
        self._moments = np.zeros((rows.width + 1, rows.width + 1))

    def solve(self, curvature: Floats, gradient: Floats, softness: float) -> Floats:
        self._update(curvature)
        damping = _LEAST_DAMPING
        while damping < 1e3:
            hessian = _hessian(self._moments, damping, softness)
            _, step, failed = dposv(hessian.T, gradient, lower=True, overwrite_a=True)
            if not failed:
                return np.asarray(step)
            damping *= 100
        return np.zeros_like(gradient)

    def _update(self, curvature: Floats) -> None:
        entered, left, afresh = _changes(self._curvature, curvature)
        if afresh:
            self._moments[:] = 0
        elif len(left):
            self._rows.add_moments(left, self._curvature, -1.0, self._moments)
        if len(entered):
            self._rows.add_moments(entered, curvature, 1.0, self._moments)
        self._curvature[:] = curvature


class Iterative:
    """Conjugate gradients over the curved rows, for matrices too large to form."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def solve(self, curvature: Floats, gradient: Floats, softness: float) -> Floats:
        picks = np.flatnonzero(curvature)
        if not len(picks):
            return np.append(gradient[:-1], softness * gradient[-1])
        rows, weights = self._rows.take(picks), curvature[picks]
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
def _hessian(moments: Floats, damping: float, softness: float) -> Floats:
    hessian = moments.copy()
    for column in range(len(hessian)):
        hessian[column, column] = abs(moments[column, column]) * (1 + damping) + 1
    hessian[-1, -1] = moments[-1, -1] * (1 + damping) if moments[-1, -1] > 0 else 1 / softness
    return hessian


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
