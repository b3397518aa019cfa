"""From SMO's state to the model that it stands for, and that model's certificate."""

import numpy as np

from svm_engine.kernels.jit import compiled
from svm_engine.solvers.certificate import dual_objective, primal_objective, rescaled_primal
from svm_engine.solvers.problem import Floats, Losses
from svm_engine.solvers.variables import Variables, group_span, level_of, slopes_of


@compiled
def finish(v: Variables, targets: Floats, start: Floats) -> tuple[Floats, Floats, float, float]:
    """Each group's offset, the values without it, and the primal and dual objectives."""
    slopes, fitted, decisions = slopes_of(v), np.empty(len(targets)), np.empty(len(targets))
    offsets, squared_norm, paid = np.empty(len(slopes.top)), 0.0, 0.0
    for group in range(len(offsets)):
        offsets[group], total, size = level_of(v, slopes, group), 0.0, 0.0
        for i in range(*group_span(v, group)):
            fitted[i] = targets[i] - v.gradient[i] - v.ridge[i] * v.beta[i]
            decisions[i] = fitted[i] + offsets[group]
            squared_norm += v.beta[i] * fitted[i]
            total, size = total + start[i], size + abs(start[i])
        if abs(total) > size / 2:  # a sum that is not zero, but for rounding, puts a price on the offset
            paid += offsets[group] * total
    losses = Losses(targets, v.lower, v.upper, v.ridge, v.epsilon)
    if paid:
        primal = primal_objective(losses, decisions, squared_norm) + paid
    else:
        primal = rescaled_primal(losses, decisions, squared_norm)[1]
    return offsets, fitted, primal, dual_objective(losses, v.beta, squared_norm)
