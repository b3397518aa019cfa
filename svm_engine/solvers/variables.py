"""SMO's state, and how far from optimal it is."""

from typing import NamedTuple

import numpy as np

from svm_engine.kernels.jit import compiled, leaf
from svm_engine.kernels.simd import if_greater, item, lanes, largest, load, splat
from svm_engine.solvers.problem import Floats, Indices


class Variables(NamedTuple):
    """A `Problem`, or a part of one, under way. `beta` and `gradient` change in place."""

    rows: Indices
    beta: Floats
    gradient: Floats
    """y − (K + ridge) β."""
    lower: Floats
    upper: Floats
    ridge: Floats
    epsilon: float
    split: int


class Slopes(NamedTuple):
    """At the optimum no variable gains more by rising than another of its group loses by falling."""

    up: Floats
    """The objective's slope just above each β; −∞ at its upper bound."""
    down: Floats
    """Just below; +∞ at its lower bound."""
    top: Floats
    """Each group's highest `up`."""
    bottom: Floats
    """Each group's lowest `down`."""
    violation: float
    """The largest top − bottom: LIBSVM's measure of the KKT conditions."""
    free: int
    """How many variables are neither at a bound nor at a kink."""


def part_of(v: Variables, index: Indices) -> Variables:
    """A copy of the variables at these ascending positions."""
    split = int(index.searchsorted(v.split))
    arrays = v.rows[index], v.beta[index], v.gradient[index], v.lower[index], v.upper[index], v.ridge[index]
    return Variables(*arrays, v.epsilon, split if split < len(index) else 0)


@compiled
def put_back(v: Variables, index: Indices, part: Variables) -> tuple[Indices, Indices, Floats]:
    """Undoes `part_of`. Gives the other variables, and the product that their gradients still lack."""
    others, centres, weights = np.empty(len(v.beta), np.intp), np.empty_like(index), np.empty(len(index))
    inside = moved = 0
    for i in range(len(v.beta)):
        if inside == len(index) or index[inside] != i:
            others[i - inside] = i
            continue
        centres[moved], weights[moved] = v.rows[i], v.beta[i] - part.beta[inside]
        v.beta[i], v.gradient[i] = part.beta[inside], part.gradient[inside]
        moved += weights[moved] != 0
        inside += 1
    return others[: len(v.beta) - inside], centres[:moved], weights[:moved]


@leaf
def group_span(v: Variables, group: int) -> tuple[int, int]:
    return (v.split, len(v.beta)) if group or not v.split else (0, v.split)


@compiled
def slopes_of(v: Variables) -> Slopes:
    up, down = np.empty(len(v.beta)), np.empty(len(v.beta))
    _fill_slopes(v, up, down)
    top, bottom, violation = np.empty(1 + (v.split > 0)), np.empty(1 + (v.split > 0)), 0.0
    for group in range(len(top)):
        start, end = group_span(v, group)
        top[group], bottom[group] = _highest(up[start:end], 1.0), -_highest(down[start:end], -1.0)
        violation = max(violation, top[group] - bottom[group])
    free = 0
    for i in range(len(up)):
        free += item(up, i) == item(down, i)
    return Slopes(up, down, top, bottom, violation, free)


@leaf
def _fill_slopes(v: Variables, up: Floats, down: Floats) -> None:
    for i in range(len(up)):
        beta, gradient, lower, upper = v.beta[i], v.gradient[i], v.lower[i], v.upper[i]
        up[i] = gradient - (v.epsilon if beta >= 0 else -v.epsilon) if beta < upper else -np.inf
        down[i] = gradient - (v.epsilon if beta > 0 else -v.epsilon) if beta > lower else np.inf


@leaf
def _highest(values: Floats, sign: float) -> float:
    best, whole = splat(values, -np.inf), len(values) - len(values) % lanes(values)
    for at in range(0, whole, lanes(values)):
        x = load(values, at) * splat(values, sign)
        best = if_greater(x, best, x, best)
    highest: float = largest(best)
    for at in range(whole, len(values)):
        highest = max(highest, sign * values[at])
    return highest


@compiled
def survey(v: Variables, slack: float) -> tuple[float, int, Indices]:
    """The violation, how many variables are free, and which violate, or would with slopes off by `slack`."""
    slopes = slopes_of(v)
    found, count = np.empty(len(v.beta) + 1, np.intp), np.uintp(0)
    for group in range(len(slopes.top)):
        top, bottom = slopes.top[group] + slack, slopes.bottom[group] - slack
        for i in range(*group_span(v, group)):
            found[count] = i
            count += np.uintp((item(slopes.up, i) >= bottom) | (item(slopes.down, i) <= top))
    return slopes.violation, slopes.free, found[:count]


@leaf
def level_of(v: Variables, slopes: Slopes, group: int) -> float:
    """As in LIBSVM: the mean slope of a group's free variables, or the middle of what its others allow."""
    total, free = 0.0, 0
    for i in range(*group_span(v, group)):
        if v.lower[i] < v.beta[i] < v.upper[i] and v.beta[i] != 0:
            total += slopes.up[i]
            free += 1
    top, bottom = slopes.top[group], slopes.bottom[group]
    middle: float = bottom if np.isinf(top) else top if np.isinf(bottom) else (top + bottom) / 2
    return total / free if free else middle
