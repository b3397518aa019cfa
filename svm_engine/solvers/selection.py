"""The two ways to choose a working set: the strongest violators, or those around the worst of them.

Strong violators settle which variables end at a bound. Once many are free, what is left to solve is an
ill-conditioned linear system. With the RBF kernel its slow directions lie among rows that are close
together, and only a working set that holds all of those can move along them.
"""

import numpy as np
from numba.extending import register_jitable

from svm_engine.kernels.gram import Operator
from svm_engine.kernels.jit import compiled, summing
from svm_engine.solvers.problem import Floats, Indices
from svm_engine.solvers.variables import Slopes, Variables, group_span, level_of

_TIED_BITS = 40  # of a float's 52, so merits within 0.03% count as equal


@register_jitable  # type: ignore[untyped-decorator]
def choose(operator: Operator, v: Variables, slopes: Slopes, previous: Indices, size: int) -> Indices:
    """Up to `size` variables, the steepest pair among them. It uses `slopes` up."""
    if not (operator.is_radial and size < min(len(v.beta), 2 * slopes.free)):
        return _strong_violators(v, slopes, previous, size)
    urgency, nearness = _urgencies(v, slopes), np.zeros(len(v.beta))
    worst = urgency.argmax()
    operator.product(v.rows, v.rows[worst : worst + 1], np.ones(1), nearness, 1)
    return _neighbourhood(v, slopes, urgency, nearness, size)


@compiled
def _strong_violators(v: Variables, slopes: Slopes, previous: Indices, size: int) -> Indices:
    """With the last working set's free variables."""
    if len(v.beta) <= size:
        return np.arange(len(v.beta))
    chosen, count = np.empty(size, np.intp), size
    for i in previous[::-1]:  # newest first
        if slopes.up[i] == slopes.down[i] and count > size // 2:
            count -= 1
            chosen[count] = i
            slopes.up[i], slopes.down[i] = -np.inf, np.inf
    kept = size - count
    chosen[:kept] = chosen[count:].copy()
    count, share = kept, (size - kept) // (2 * len(slopes.top))
    for group in range(len(slopes.top)):
        start, end = group_span(v, group)
        for values, sign in (slopes.up, 1.0), (slopes.down, -1.0):
            for i in _bucket_winners(values[start:end], sign, (share - 1) | 1):
                if i >= 0:
                    chosen[count] = start + i
                    count += 1
                    slopes.up[start + i], slopes.down[start + i] = -np.inf, np.inf
    return chosen[:count]


@compiled
def _bucket_winners(values: Floats, sign: float, buckets: int) -> Indices:
    """Deals the values out like cards and gives each hand's highest, or −1.

    That takes one vectorised pass, always finds the highest of all, and is more varied than the top few.
    """
    best, winners = np.full(buckets, -np.inf), np.full(buckets, -1)
    for start in range(0, len(values), buckets):
        hand = values[start : start + buckets]
        for t in range(len(hand)):
            value, record, holder = sign * hand[t], best[t], winners[t]
            best[t], winners[t] = (value, start + t) if value > record else (record, holder)
    return winners


@compiled
def _urgencies(v: Variables, slopes: Slopes) -> Floats:
    """How far each slope pulls away from its group's level; negative if a bound holds it."""
    urgency = np.empty(len(v.beta))
    for group in range(len(slopes.top)):
        level = level_of(v, slopes, group)
        for i in range(*group_span(v, group)):
            urgency[i] = max(slopes.up[i] - level, level - slopes.down[i])
    return urgency


@compiled
def _neighbourhood(v: Variables, slopes: Slopes, urgency: Floats, nearness: Floats, size: int) -> Indices:
    """The variables that can move and are nearest to the most urgent, by its kernel values.

    Urgency counts a little too: in many dimensions, where all rows are about as far, it then decides.
    """
    riser = faller = 0
    typical, merits = _mean_of_positive(urgency), np.zeros(len(urgency))
    for i in range(len(merits)):
        if urgency[i] >= 0:
            squared_distance = -np.log(nearness[i] + 1e-30)
            merits[i] = (urgency[i] / typical + 1) / (squared_distance**4 + 1e-30)
    for group in range(len(slopes.top)):  # with the steepest pair, a round cannot fail to gain
        for i in range(*group_span(v, group)):
            if slopes.up[i] == slopes.top[group]:
                riser = i
            if slopes.down[i] == slopes.bottom[group]:
                faller = i
        merits[riser] = merits[faller] = np.inf
    return _highest(merits, size)


@compiled
def _highest(merits: Floats, size: int) -> Indices:
    """The positions of up to `size` positive merits, the highest but for near ties."""
    ranks = merits.view(np.int64)  # positive floats are in the order of their bits
    bar = 0  # the highest that `size` of them pass, found bit by bit
    for bit in range(62, _TIED_BITS - 1, -1):
        bar += (_count_above(ranks, bar + (1 << bit)) >= size) << bit
    clear = bar + (1 << _TIED_BITS)
    chosen, count, ties = np.empty(size, np.intp), 0, size - _count_above(ranks, clear)
    for i in range(len(ranks)):
        is_tie = bar < ranks[i] <= clear
        if ranks[i] > clear or (is_tie and ties):
            chosen[count] = i
            count, ties = count + 1, ties - is_tie
    return chosen[:count]


@summing
def _count_above(ranks: Indices, bar: int) -> int:
    count = 0
    for i in range(len(ranks)):
        count += ranks[i] > bar
    return count


@summing
def _mean_of_positive(values: Floats) -> float:
    total, count = 0.0, 0
    for i in range(len(values)):
        total += max(values[i], 0.0)
        count += values[i] > 0
    return total / count
