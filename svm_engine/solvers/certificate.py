"""The two objectives of a `Problem`. The optimum lies between them, which is what makes them a proof."""

import numpy as np

from svm_engine.kernels.jit import compiled, leaf, summing
from svm_engine.solvers.problem import Floats, Losses, Problem

_PAST_ROUNDING = 1 + 1e-12


@compiled
def dual_objective(losses: Losses, beta: Floats, squared_norm: float) -> float:
    """At a feasible `beta`, whose βᵀKβ is `squared_norm`."""
    return _total_gain(losses, beta) - 0.5 * squared_norm


@compiled
def primal_objective(losses: Losses, decisions: Floats, squared_norm: float) -> float:
    """Of a model whose ‖w‖² is `squared_norm` and whose values, intercept included, are `decisions`."""
    return 0.5 * squared_norm + total_loss(losses, decisions)


@compiled
def rescaled_primal(losses: Losses, decisions: Floats, squared_norm: float) -> tuple[float, float]:
    """A factor for the whole model, and the primal objective after it.

    At a large C the slightest step into the margin outweighs ½‖w‖². A model that separates the
    classes loses nothing once it is divided by its least margin. The factor is 1 unless that is better.
    """
    primal = primal_objective(losses, decisions, squared_norm)
    margin = _least_margin(decisions, losses.targets)
    if margin > 0:
        factor = _PAST_ROUNDING / margin
        rescaled = primal_objective(losses, factor * decisions, factor * factor * squared_norm)
        if rescaled < primal:
            return factor, rescaled
    return 1.0, primal


def balanced(problem: Problem, beta: Floats) -> Floats:
    """A point with Σβ = 0 near `beta`, which must be within its bounds. Its zeros stay zeros."""
    return _balanced(beta, problem.lower, problem.upper)


@leaf
def beyond(value: float, epsilon: float) -> float:
    """How far `value` lies outside [−ε, ε], with its sign."""
    return value - clipped(value, -epsilon, epsilon)


@leaf
def clipped(value: float, lower: float, upper: float) -> float:
    value = value if value > lower else lower
    return value if value < upper else upper


@leaf
def row_loss(excess: float, lower: float, upper: float, ridge: float) -> float:
    """The loss of a row whose residual lies `excess` outside the tube."""
    bound = upper if excess > 0 else lower if excess < 0 else 0.0
    pull = clipped(excess / ridge, lower, upper) if ridge else bound
    return pull * (excess - 0.5 * ridge * pull)


@leaf
def row_gain(beta: float, residual: float, ridge: float, epsilon: float) -> float:
    """What `beta` makes of a residual. The most that any β can make of it is the row's loss."""
    return beta * (residual - 0.5 * ridge * beta) - epsilon * abs(beta)


@summing
def total_loss(losses: Losses, decisions: Floats) -> float:
    targets, lower, upper, ridge, epsilon = losses
    total = 0.0
    for i in range(len(targets)):
        total += row_loss(beyond(targets[i] - decisions[i], epsilon), lower[i], upper[i], ridge[i])
    return total


@summing
def _total_gain(losses: Losses, beta: Floats) -> float:
    targets, _, _, ridge, epsilon = losses
    total = 0.0
    for i in range(len(beta)):
        total += row_gain(beta[i], targets[i], ridge[i], epsilon)
    return total


@leaf
def _least_margin(decisions: Floats, targets: Floats) -> float:
    """Or the first one that is not positive."""
    least = np.inf
    for i in range(len(targets)):
        least = min(least, targets[i] * decisions[i])
        if least <= 0:
            break
    return least


@leaf
def _room(beta: float, lower: float, upper: float) -> float:
    """How far `beta` can move either way before it meets a bound or zero."""
    return clipped(abs(beta), 0.0, clipped(beta - lower, 0.0, upper - beta))


@summing
def _sums(beta: Floats, lower: Floats, upper: Floats) -> tuple[float, float, float]:
    surplus = size = room = 0.0
    for i in range(len(beta)):
        surplus += beta[i]
        size += abs(beta[i])
        room += _room(beta[i], lower[i], upper[i])
    return surplus, size, room


@compiled
def _balanced(beta: Floats, lower: Floats, upper: Floats) -> Floats:
    surplus, size, room = _sums(beta, lower, upper)
    point = np.empty_like(beta)
    if abs(surplus) < room:  # the free variables can take it up, and they cost the least to move
        share = surplus / room
        for i in range(len(beta)):
            point[i] = beta[i] - share * _room(beta[i], lower[i], upper[i])
    else:
        shrink = (size - abs(surplus)) / (size + abs(surplus)) if size else 0.0
        for i in range(len(beta)):
            point[i] = beta[i] * shrink if beta[i] * surplus > 0 else beta[i]
    return point
