"""Each kind of SVM as a `Problem`. `costs` is each row's weight; a classifier's `signs` are ±1."""

import numpy as np

from svm_engine.solvers.problem import Floats, Indices, Problem


def classification(rows: Indices, signs: Floats, costs: Floats, C: float, *, squared: bool) -> Problem:
    reach, ridge = _reach_and_ridge(C * costs, squared)
    bound = signs * reach
    return Problem(rows, signs, np.minimum(bound, 0.0), np.maximum(bound, 0.0), ridge, np.zeros(len(rows)))


def regression(
    rows: Indices, targets: Floats, costs: Floats, C: float, epsilon: float, *, squared: bool
) -> Problem:
    reach, ridge = _reach_and_ridge(C * costs, squared)
    return Problem(rows, targets, -reach, reach, ridge, np.zeros(len(rows)), epsilon)


def one_class(rows: Indices, costs: Floats, nu: float) -> Problem:
    zeros = np.zeros(len(rows))
    return Problem(rows, zeros, zeros, costs, zeros, _poured(costs, nu * costs.sum()))


def nu_regression(rows: Indices, targets: Floats, costs: Floats, C: float, nu: float) -> Problem:
    """Each row has a variable for lying below the tube, and one for above. The offsets are b ∓ ε."""
    reach = C * costs
    return _two_sided(np.tile(rows, 2), np.tile(targets, 2), reach, reach, nu * reach.sum() / 2)


def nearest_hulls(rows: Indices, signs: Floats, costs: Floats, nu: float | None) -> Problem:
    """The nearest points of the two classes' convex hulls, reduced so that no row has more than its cost.

    This is ν-SVC, and without ν and that bound the hard margin, up to a scale. The negative rows come first.
    """
    reach, total = (costs, nu * costs.sum() / 2) if nu else (costs * np.inf, 1.0)
    negative = signs < 0
    ordered = np.concatenate([rows[negative], rows[~negative]])
    return _two_sided(ordered, np.zeros(len(rows)), reach[negative], reach[~negative], total)


def _reach_and_ridge(prices: Floats, squared: bool) -> tuple[Floats, Floats]:
    return (np.full(len(prices), np.inf), 0.5 / prices) if squared else (prices, np.zeros(len(prices)))


def _two_sided(rows: Indices, targets: Floats, below: Floats, above: Floats, total: float) -> Problem:
    """A group of negative variables that sum to −total, then one of positive variables that sum to total."""
    lower = np.concatenate([-below, np.zeros(len(above))])
    upper = np.concatenate([np.zeros(len(below)), above])
    start = np.concatenate([-_poured(below, total), _poured(above, total)])
    return Problem(rows, targets, lower, upper, np.zeros(len(rows)), start, split=len(below))


def _poured(room: Floats, total: float) -> Floats:
    """`total`, poured into each place in turn until that is full."""
    left = total - np.concatenate([[0.0], room[:-1].cumsum()])
    return np.where(left > 1e-12 * total, np.minimum(left, room), 0.0)
