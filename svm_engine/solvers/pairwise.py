"""SMO proper: steps on two variables at a time, inside one working set whose kernel block is at hand."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from svm_engine.kernels.jit import compiled, leaf
from svm_engine.kernels.simd import fma, if_greater, lanes, largest, load_strip, splat, store, zero_strip
from svm_engine.kernels.sweeps import combine_lines
from svm_engine.kernels.tile import aligned
from svm_engine.kernels.turns import give_way
from svm_engine.solvers.problem import Floats, Indices
from svm_engine.solvers.variables import Slopes, Variables

_CHEAP_BURSTS = 4  # they cost about what another round's block would


class Subproblem(NamedTuple):
    """Maximise  gradient·Δ − ½ ΔᵀKΔ  with beta + Δ between lower and upper, and each group's ΣΔ = 0."""

    beta: Floats
    gradient: Floats
    lower: Floats
    upper: Floats
    groups: Indices


class _Lanes(NamedTuple):
    """The subproblem in the block's precision, padded to whole vectors."""

    gradient: NDArray[Any]
    diagonal: NDArray[Any]
    position: NDArray[Any]
    no_up: NDArray[Any]
    """For each group, ∞ where a variable cannot rise or is not one of it; else 0."""
    no_down: NDArray[Any]


@register_jitable  # type: ignore[untyped-decorator]
def suits_single(violation: float, tol: float) -> bool:
    """Whether the squares of slopes between these, over a curvature, fit float32."""
    return tol >= 1e-10 and violation <= 1e10


@compiled
def subproblem(v: Variables, slopes: Slopes, chosen: Indices) -> Subproblem:
    """ε|β| has a kink at zero, so each variable keeps to one side of it, where the objective is smooth."""
    count = len(chosen)
    sub = Subproblem(
        np.empty(count), np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.intp)
    )
    for t, i in enumerate(chosen):
        group = int(0 < v.split <= i)
        middle = (slopes.top[group] + slopes.bottom[group]) / 2
        # Measured from the middle, the slopes that matter are small, and float32 holds them closely.
        beta, gradient = v.beta[i], v.gradient[i] - (middle if np.isfinite(middle) else 0.0)
        lower, upper = v.lower[i], v.upper[i]
        if v.epsilon and (beta > 0 or (beta == 0 and gradient > 0)):
            lower, gradient = 0.0, gradient - v.epsilon
        elif v.epsilon:
            upper, gradient = 0.0, gradient + v.epsilon
        sub.beta[t], sub.gradient[t], sub.lower[t], sub.upper[t], sub.groups[t] = (
            beta,
            gradient,
            lower,
            upper,
            group,
        )
    return sub


@compiled
def step_pairs(block: NDArray[Any], sub: Subproblem, goal: float, stop: float, budget: int) -> bool:
    """Moves `sub.beta` until the violation is under `stop`, or under `goal` if that takes little longer.

    Tells whether `budget` steps were enough.
    """
    width, group_count = block.shape[1], sub.groups.max() + 1
    space = aligned((3 + 2 * group_count) * width, block).reshape(-1, width)
    space[:3], space[3:] = 0, np.inf
    state = _Lanes(space[0], space[1], space[2], space[3 : 3 + group_count], space[3 + group_count :])
    for t in range(len(sub.beta)):
        state.gradient[t], state.diagonal[t], state.position[t] = sub.gradient[t], block[t, t], t
        _mark_bounds(state, sub, t)
    burst, older, old = max(100, len(sub.beta) // 2), sub.beta.copy(), sub.beta.copy()
    for done in range(budget // burst):
        give_way()
        if _iterate(block, sub, state, goal if done < _CHEAP_BURSTS else stop, burst):
            return True
        _leap(block, sub, state, _way_from(older, block, sub, state))
        older, old = old, sub.beta.copy()
    return False


@compiled
def _way_from(earlier: Floats, block: NDArray[Any], sub: Subproblem, state: _Lanes) -> Floats:
    """How β has moved. A variable that has met a bound hands its part to the nearest one that has not."""
    way = np.empty(len(earlier))
    for t in range(len(way)):
        way[t] = sub.beta[t] - earlier[t]
    for t in range(len(way)):
        if way[t] != 0 and (sub.beta[t] <= sub.lower[t] or sub.beta[t] >= sub.upper[t]):
            heir = _nearest_free(block, state, sub.groups[t], t)
            if heir >= 0:
                way[heir] += way[t]
            way[t] = 0.0
    for group in range(len(state.no_up)):
        _balance(way, sub.groups, group)
    return way


@leaf
def _balance(way: Floats, groups: Indices, group: int) -> None:
    """Makes a group's sum zero, or each leap would magnify its rounding."""
    total, size, widest = 0.0, 0.0, 0
    for t in range(len(way)):
        if groups[t] == group:
            total += way[t]
            if abs(way[t]) > size:
                size, widest = abs(way[t]), t
    way[widest] -= total


@leaf
def _nearest_free(block: NDArray[Any], state: _Lanes, group: int, i: int) -> int:
    """−1 if the group has no free variable."""
    width, zero = block.shape[1], zero_strip(block)
    best, where = splat(zero, -np.inf), splat(zero, -1)
    for t in range(0, width, lanes(zero)):
        barred = load_strip(state.no_up, group * width + t) + load_strip(state.no_down, group * width + t)
        distance = load_strip(state.diagonal, t) + barred
        nearness = fma(load_strip(block, i * width + t), splat(zero, 2), zero - distance)
        where = if_greater(nearness, best, load_strip(state.position, t), where)
        best = if_greater(nearness, best, nearness, best)
    return int(largest(if_greater(splat(zero, largest(best)), best, splat(zero, -1), where)))


@compiled
def _leap(block: NDArray[Any], sub: Subproblem, state: _Lanes, way: Floats) -> None:
    """Goes on along `way` as far as is best. At a large C, pairs zigzag down a valley that runs that way."""
    moving = np.flatnonzero(way)
    bend, rise, curvature, length = combine_lines(block, moving, way[moving]), 0.0, 0.0, np.inf
    for t in moving:
        rise += way[t] * state.gradient[t]
        curvature += way[t] * bend[t]
        length = min(length, ((sub.upper[t] if way[t] > 0 else sub.lower[t]) - sub.beta[t]) / way[t])
    if not (rise > 0 and curvature > 0):
        return
    length = min(length, rise / curvature)
    for i in range(len(way)):
        _move(sub, state, i, length * way[i])
        state.gradient[i] -= length * bend[i]


@leaf
def _move(sub: Subproblem, state: _Lanes, t: int, step: float) -> None:
    """A variable that rounding left a hair from its bound would count as free, and set the intercept."""
    bound = sub.upper[t] if step > 0 else sub.lower[t]
    sub.beta[t] = bound if abs(step) * (1 + 1e-12) >= abs(bound - sub.beta[t]) else sub.beta[t] + step
    _mark_bounds(state, sub, t)


@leaf
def _iterate(block: NDArray[Any], sub: Subproblem, state: _Lanes, stop: float, budget: int) -> bool:
    i, j, step = 0, 0, 0.0
    for _ in range(budget):
        i, violation = _update_and_scan(block, state, 0, i, j, step)
        if len(state.no_up) == 2:
            other, other_violation = _update_and_scan(block, state, 1, 0, 0, 0.0)
            i, violation = (other, other_violation) if other_violation > violation else (i, violation)
        if not violation >= stop:
            return True
        flat = 1e-100 + np.finfo(block.dtype).eps * abs(state.diagonal[i])
        j = _best_partner(block, state, sub.groups[i], i, flat)
        curvature = max(np.float64(state.diagonal[i]) + state.diagonal[j] - 2.0 * block[i, j], flat)
        room_up, room_down = sub.upper[i] - sub.beta[i], sub.beta[j] - sub.lower[j]
        step = min((state.gradient[i] - state.gradient[j]) / curvature, room_up, room_down)
        _move(sub, state, i, step)
        _move(sub, state, j, -step)
    _update_and_scan(block, state, 0, i, j, step)
    return False


@leaf
def _mark_bounds(state: _Lanes, sub: Subproblem, t: int) -> None:
    state.no_up[sub.groups[t], t] = np.inf if sub.beta[t] >= sub.upper[t] else 0.0
    state.no_down[sub.groups[t], t] = np.inf if sub.beta[t] <= sub.lower[t] else 0.0


@leaf
def _update_and_scan(
    block: NDArray[Any], state: _Lanes, group: int, i: int, j: int, step: float
) -> tuple[int, float]:
    """Applies the last step to the gradient; finds a group's steepest riser, and its violation."""
    width, zero = block.shape[1], zero_strip(block)
    best, where, least = splat(zero, -np.inf), zero, splat(zero, np.inf)
    for t in range(0, width, lanes(zero)):
        change = load_strip(block, j * width + t) - load_strip(block, i * width + t)
        gradient = fma(change, splat(zero, step), load_strip(state.gradient, t))
        store(state.gradient, t, gradient)
        up = gradient - load_strip(state.no_up, group * width + t)
        down = gradient + load_strip(state.no_down, group * width + t)
        where = if_greater(up, best, load_strip(state.position, t), where)
        best = if_greater(up, best, up, best)
        least = if_greater(least, down, down, least)
    top = largest(best)
    return int(largest(if_greater(splat(zero, top), best, zero, where))), top + largest(zero - least)


@leaf
def _best_partner(block: NDArray[Any], state: _Lanes, group: int, i: int, flat: float) -> int:
    """The variable whose fall gains most with the rise of `i` (Fan, Chen and Lin's second-order rule)."""
    width, zero = block.shape[1], zero_strip(block)
    top, own, floor = splat(zero, state.gradient[i]), splat(zero, state.diagonal[i]), splat(zero, flat)
    best, where = splat(zero, -np.inf), zero
    for t in range(0, width, lanes(zero)):
        slope = top - load_strip(state.gradient, t) - load_strip(state.no_down, group * width + t)
        curvature = fma(
            load_strip(block, i * width + t), splat(zero, -2), own + load_strip(state.diagonal, t)
        )
        gain = slope * slope / if_greater(curvature, floor, curvature, floor)
        gain = if_greater(slope, zero, gain, splat(zero, -np.inf))
        where = if_greater(gain, best, load_strip(state.position, t), where)
        best = if_greater(gain, best, gain, best)
    return int(largest(if_greater(splat(zero, largest(best)), best, zero, where)))
