"""The losses with their corners rounded off: what Newton's method and gradient descent both walk down.

A row's loss is the most that  βr − ε|β| − ½·ridge·β²  can be. Charging a further
½·softness·(β − anchor)²  makes the best β a continuous function of the residual r, and so the loss
smooth. Solving, moving the anchor to that β and solving again is the augmented Lagrangian method:
it ends at the optimum of the true loss, and β at the optimum of the dual.
"""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from svm_engine.kernels.jit import compiled, leaf, mutable, summing, with_methods
from svm_engine.solvers.certificate import (
    beyond,
    clipped,
    rescaled_primal,
    row_gain,
    total_loss,
)
from svm_engine.solvers.problem import Floats, Indices, Losses, Problem
from svm_engine.solvers.vectors import add_multiple, assign, dot

type Rounded = tuple[Losses, Floats, float, float]
"""The true losses, the anchor, the softness, and by how much the tube is narrowed."""
type Line = tuple[Floats, float, float]
"""A change of the decisions, and the ⟨w, step⟩ and ‖step‖² of the step in w that causes it."""

_STIFFEST_START = 1e3  # times the penalty's curvature that one row may have at first
_PACE = 1.5  # by which the softness falls in a round; a gentle fall keeps the rounds short
_FASTEST_PACE = 30.0
_SAMPLE_STRIDE = 8
_NOW = mutable(softness=0.0, inset=0.0, pace=_PACE, moves=0, loss=0.0, gain=0.0, surplus=0.0, missed=0)


@with_methods
class SmoothedLoss(NamedTuple):
    """The losses of one model's `decisions`, which a solver moves step by step."""

    losses: Losses
    decisions: Floats
    anchor: Floats
    beta: Floats
    """The best at each decision value."""
    curvature: Floats
    quick_round: int
    """The moves within which a round is so easy that the next can be harder."""
    now: Any
    """The round's softness, inset, pace and moves. The true loss, what β gains, Σβ, and the rows missed."""

    @classmethod
    def of(cls, problem: Problem, decisions: Floats, softness: float, quick_round: int = 2) -> Self:
        arrays = decisions, problem.start.copy(), np.empty_like(decisions), np.empty_like(decisions)
        _soften(loss := cls(problem.losses, *arrays, quick_round, _NOW.copy()), softness)
        return loss

    @compiled
    def end_round(self, left_to_gain: float, squared_norm: float, tol: float) -> bool:
        """Starts the next round, anchored at this β, if one is needed and this one is nearly done."""
        now, (primal, mismatch) = self.now, self.objective(squared_norm)
        if mismatch <= max(0.7 * tol * primal, left_to_gain):
            return False
        travelled, size = _distances(self.anchor, self.beta)
        if 10 * now.softness * travelled < left_to_gain:  # at a huge C the mismatch is huge to the very end
            return False
        # For the same reason, aim inside the tube, by as much as the tolerance can spare.
        now.inset = min(self.losses.epsilon / 2, 0.1 * tol * squared_norm / (size or 1.0))
        now.pace = min(_FASTEST_PACE, now.pace * _PACE) if now.moves <= self.quick_round else _PACE
        now.moves = 0
        assign(self.anchor, self.beta)
        _soften(self, now.softness / now.pace)
        return True

    @compiled
    def move(self, line: Line, precision: float) -> float:
        """Goes the best multiple of the line's way, and returns that multiple.

        The search ends once the slope has fallen to `precision` of its first value.
        """
        change, along, _ = line
        first = along - dot(self.beta, change)
        rounded = self.losses, self.anchor, self.now.softness, self.now.inset
        length = _search(rounded, self.decisions, line, first, precision) if first < 0 else 0.0
        if length:
            add_multiple(self.decisions, length, change)
        _measure(self)
        self.now.moves += 1
        return length

    @compiled
    def objective(self, squared_norm: float) -> tuple[float, float]:
        """The true objective, and the mismatch: the gap that would be left if the gradient were zero."""
        primal = 0.5 * squared_norm + self.now.loss
        if not self.now.missed:
            primal = rescaled_primal(self.losses, self.decisions, squared_norm)[1]
        return primal, primal - 0.5 * squared_norm - self.now.gain if self.now.softness else 0.0

    @compiled
    def settle(self) -> float:
        """Moves all decisions by one amount, until the pulls sum to about zero. Returns that amount."""
        shift = self.now.surplus / (self.curvature.sum() or 1 / self.slack())
        return float(shift * self.move((np.full(len(self.beta), shift), 0.0, 0.0), 1e-3))

    def slack(self) -> float:
        """How far a typical residual moves to change its β by one."""
        return float(self.now.softness + self.losses.ridge[0])

    def as_losses(self) -> Losses:
        """The true losses that are, but for a constant, these smoothed ones."""
        (targets, lower, upper, ridge, epsilon), now = self.losses, self.now
        return Losses(
            targets + now.softness * self.anchor, lower, upper, ridge + now.softness, epsilon - now.inset
        )


class Patience:
    """Tells when rounding has become all that is left to gain."""

    def __init__(self, steps: int) -> None:
        self._steps, self._idle = steps, 0
        self._primal = self._gap = np.inf

    def has_run_out(self, primal: float, gap: float, steps: int = 1) -> bool:
        """After so many more steps."""
        better = primal < (1 - 1e-9) * self._primal or 0 < gap < 0.9 * self._gap
        self._idle = 0 if better else self._idle + steps
        if better:
            self._primal, self._gap = min(self._primal, primal), min(self._gap, abs(gap))
        return self._idle > self._steps


def first_softness(problem: Problem, typical_square: float) -> float:
    """Wide enough that the corners span the targets, and that a huge C starts out as a moderate one."""
    glance = slice(None, None, 1 + len(problem.targets) // 256)
    spread = float(np.abs(problem.targets[glance]).mean())
    room = float((problem.upper[glance] - problem.lower[glance]).mean())
    return max(2 * spread / room, typical_square / _STIFFEST_START)


def sample(problem: Problem, seed: int) -> tuple[Indices, Problem]:
    """One variable in every few, and the problem in which each stands in for those left out.

    A rare class gives more of its rows, up to all of them.
    """
    random, least = np.random.default_rng(seed), len(problem.targets) // (2 * _SAMPLE_STRIDE)
    is_positive = problem.lower == 0
    chosen, strides = [], []
    for side in np.flatnonzero(is_positive), np.flatnonzero(~is_positive):
        strides.append(stride := min(_SAMPLE_STRIDE, max(1, len(side) // least)))
        starts = np.arange(0, len(side) - stride + 1, stride)
        chosen.append(side[starts + random.integers(stride, size=len(starts))])
    picks, counts = np.concatenate(chosen), np.repeat(strides, [len(some) for some in chosen])
    return picks, replace(
        problem,
        rows=problem.rows[picks],
        targets=problem.targets[picks],
        lower=problem.lower[picks] * counts,
        upper=problem.upper[picks] * counts,
        ridge=problem.ridge[picks] / counts,
        start=problem.start[picks] * counts,
    )


@leaf
def _pull(rounded: Rounded, i: int, decision: float) -> tuple[float, float]:
    """The best β at this decision value, and how fast it falls as the value rises."""
    (targets, lower, upper, ridge, epsilon), anchor, softness, inset = rounded
    stiffness = 1 / (ridge[i] + softness)
    wanted = beyond(targets[i] - decision + softness * anchor[i], epsilon - inset) * stiffness
    curved = (wanted > lower[i]) & (wanted < upper[i]) & (wanted != 0)
    return clipped(wanted, lower[i], upper[i]), stiffness if curved else 0.0


@summing
def _sums(losses: Losses, decisions: Floats, beta: Floats) -> tuple[float, float, int]:
    targets, _, _, ridge, epsilon = losses
    gain, surplus, missed = 0.0, 0.0, 0
    for i in range(len(decisions)):
        gain += row_gain(beta[i], targets[i] - decisions[i], ridge[i], epsilon)
        surplus += beta[i]
        missed += targets[i] * decisions[i] <= 0
    return gain, surplus, missed


@compiled
def _soften(loss: SmoothedLoss, softness: float) -> None:
    loss.now.softness = softness
    if softness <= loss.losses.ridge[0]:  # a squared loss is smooth as it is
        loss.now.softness = loss.now.inset = 0.0
    _measure(loss)


@leaf
def _measure(loss: SmoothedLoss) -> None:
    decisions, now = loss.decisions, loss.now
    rounded = loss.losses, loss.anchor, now.softness, now.inset
    for i in range(len(decisions)):
        loss.beta[i], loss.curvature[i] = _pull(rounded, i, decisions[i])
    now.gain, now.surplus, now.missed = _sums(loss.losses, decisions, loss.beta)
    now.loss = total_loss(loss.losses, decisions)


@summing
def _distances(anchor: Floats, beta: Floats) -> tuple[float, float]:
    """‖β − anchor‖² and ‖β‖₁."""
    travelled = size = 0.0
    for i in range(len(beta)):
        travelled += (beta[i] - anchor[i]) ** 2
        size += abs(beta[i])
    return travelled, size


@summing
def _derivatives(rounded: Rounded, decisions: Floats, line: Line, length: float) -> tuple[float, float]:
    change, along, squared_length = line
    slope = bend = 0.0
    for i in range(len(decisions)):
        pull, curvature = _pull(rounded, i, decisions[i] + length * change[i])
        slope -= pull * change[i]
        bend += curvature * change[i] * change[i]
    return slope + along + length * squared_length, bend + squared_length


@leaf
def _search(rounded: Rounded, decisions: Floats, line: Line, first: float, precision: float) -> float:
    """The slope along a line rises in straight pieces: Newton's method finds its zero, kept in a bracket."""
    low, high, length = 0.0, np.inf, 1.0
    low_slope, high_slope = first, np.inf
    for attempt in range(60):
        slope, bend = _derivatives(rounded, decisions, line, length)
        # Past the lowest point a gentle slope can climb for long, so the objective must be shown to fall.
        if abs(slope) <= -precision * first and (
            low * low_slope + (length - low) * slope <= 0
            or _derivatives(rounded, decisions, line, length / 2)[0] + slope <= 0
        ):
            break
        if slope < 0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        length = length - slope / bend if bend else np.inf
        if not low < length < high:
            secant = low - low_slope * (high - low) / (high_slope - low_slope)
            length = 4 * low if high == np.inf else (low + high) / 2 if attempt % 2 else secant
    return length
