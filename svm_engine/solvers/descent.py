"""Runs rounds of SMO in one precision until they converge or stall, on fewer variables as they settle."""

import numpy as np

from svm_engine.control import Control
from svm_engine.kernels.gram import Operator, TiledOperator
from svm_engine.solvers import rounds
from svm_engine.solvers.interior import step_across, step_inside
from svm_engine.solvers.pairwise import subproblem
from svm_engine.solvers.problem import Indices, StopReason
from svm_engine.solvers.variables import Slopes, Variables, part_of, select, slopes_of, within_reach

_LARGEST_WORKING_SET = 1984
_WORK_PER_CALL = 2.4e8  # multiply-adds between two looks at the clock
_SHRINK_BELOW = 0.75  # the share of the variables that can still move


class Descent:
    def __init__(self, operator: Operator, control: Control, first: float, goal: float) -> None:
        """`first` and `goal` are the violations between which progress is reported."""
        self._operator, self._control = operator, control
        self._first, self._goal = first, goal
        self._least_size = 0
        # Computing a larger block in every round pays only for interior-point steps, which need float64.
        is_plain = operator.is_single and isinstance(operator, TiledOperator)
        self._largest_size = 960 if is_plain else _LARGEST_WORKING_SET

    def run(self, v: Variables, tol: float) -> StopReason:
        chosen, watch = np.empty(0, np.intp), _StallWatch(v)
        while (slopes := slopes_of(v)).violation >= tol:
            if self._control.out_of_time():
                return "time_limit"
            self._control.report_convergence(self._first, slopes.violation, self._goal)
            size = self._working_set_size(v, slopes)
            if watch.is_slow(slopes.violation, size):
                if size < min(self._largest_size, len(v.beta)):
                    self._least_size = 2 * size + 64
                elif watch.is_stuck(slopes.violation):
                    return "stalled"
            if (active := _worth_shrinking_to(v, slopes, size)) is not None:
                if (reason := self._run_part(v, active, max(tol, 0.1 * slopes.violation))) != "converged":
                    return reason
                watch.rounds += 1
                continue
            chosen, solved = self._rounds(v, chosen, tol, size, watch)
            if not solved and self._operator.is_single:
                return "stalled"
            if not solved:
                chosen = self._interior_round(v, chosen, tol)
        return "converged"

    def _working_set_size(self, v: Variables, slopes: Slopes) -> int:
        count = len(v.beta)
        # An odd number of vectors: lines that are a power of two apart would share too few cache sets.
        size = 960 if count > 8000 else 448 if count > 2500 else 320
        if size < count <= self._largest_size and 2 * np.count_nonzero(slopes.up == slopes.down) > count:
            return count  # with most variables free, a smaller one goes in circles
        return min(max(size, self._least_size), self._largest_size)

    def _run_part(self, v: Variables, inside: Indices, tol: float) -> StopReason:
        """Shrinking: solves the variables that can still move, then brings the others up to date once."""
        part = part_of(v, inside)
        reason = self.run(part, tol)
        fall = v.beta[inside] - part.beta
        moved, is_outside = np.flatnonzero(fall), np.ones(len(v.beta), bool)
        is_outside[inside] = False
        outside = np.flatnonzero(is_outside)
        gradient = v.gradient[outside]
        self._operator.product(
            v.rows[outside], part.rows[moved], fall[moved], gradient, self._control.threads()
        )
        v.gradient[outside], v.gradient[inside], v.beta[inside] = gradient, part.gradient, part.beta
        return reason

    def _rounds(
        self, v: Variables, chosen: Indices, tol: float, size: int, watch: "_StallWatch"
    ) -> tuple[Indices, bool]:
        """Small rounds run several at a time, compiled; large ones share out their kernel work."""
        operator = self._operator
        if operator.is_single and isinstance(operator, TiledOperator):
            count = min(16, int(_WORK_PER_CALL / (size * len(v.beta) * operator.work_per_entry)))
            if count > 4:
                watch.rounds += count
                return rounds.run_rounds_compiled(operator.points, v, chosen, tol, size, count, 1)  # type: ignore[arg-type]
        watch.rounds += 1
        return rounds.run_rounds(operator, v, chosen, tol, size, 1, self._control.threads())

    def _interior_round(self, v: Variables, chosen: Indices, tol: float) -> Indices:
        self._least_size = len(v.beta) if len(v.beta) <= _LARGEST_WORKING_SET else 960
        slopes = slopes_of(v)
        chosen = select(v, slopes, chosen, self._least_size)
        sub, block = subproblem(v, slopes, chosen), self._operator.block(v.rows[chosen])
        rounds.add_ridge(block, v, chosen)
        if v.epsilon and 2 * len(chosen) <= _LARGEST_WORKING_SET:
            step_across(block, sub, v.upper[chosen], v.epsilon, tol, self._control)
        else:
            step_inside(block, sub, tol, self._control)
        self._operator.product(v.rows, *rounds.accept(v, chosen, sub), v.gradient, self._control.threads())
        return chosen


def _worth_shrinking_to(v: Variables, slopes: Slopes, size: int) -> Indices | None:
    if len(v.beta) <= 2 * size:
        return None
    active = within_reach(v, slopes, 0.0)
    return active if len(active) < _SHRINK_BELOW * len(v.beta) else None


class _StallWatch:
    def __init__(self, v: Variables) -> None:
        self.rounds = 0
        """Since the violation last halved, or was found slow."""
        self._v, self._mark = v, np.inf
        self._earlier: Variables | None = None

    def is_slow(self, violation: float, size: int) -> bool:
        """Whether every variable has had many turns, and the violation has still not halved."""
        if violation < self._mark / 2:
            self._mark, self.rounds, self._earlier = violation, 0, None
        count = len(self._v.beta)
        slow = self.rounds > (2 if count <= size else 30 + 4 * count // size)
        self.rounds *= not slow
        return slow

    def is_stuck(self, violation: float) -> bool:
        """Whether the objective has hardly risen since the last time that the descent was slow."""
        v, earlier = self._v, self._earlier
        self._earlier = v._replace(beta=v.beta.copy(), gradient=v.gradient.copy())
        if earlier is None:
            return False
        rise = (v.beta - earlier.beta) @ (v.gradient + earlier.gradient) / 2
        rise -= v.epsilon * (np.abs(v.beta) - np.abs(earlier.beta)).sum()
        return not rise > 1e-4 * violation * np.abs(v.beta).sum()
