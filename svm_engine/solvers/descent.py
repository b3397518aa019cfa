"""Runs rounds of SMO in one precision until they converge or stall, on fewer variables as they settle."""

import numpy as np

from svm_engine.control import Control
from svm_engine.kernels.cache import CachedOperator
from svm_engine.kernels.gram import Operator, TiledOperator, long_product
from svm_engine.solvers import rounds
from svm_engine.solvers.interior import step_across, step_inside
from svm_engine.solvers.pairwise import subproblem
from svm_engine.solvers.problem import Indices, StopReason
from svm_engine.solvers.selection import choose
from svm_engine.solvers.variables import Variables, part_of, put_back, slopes_of, survey

FEW_VARIABLES = 2500
_USUAL = rounds.Limits()
_LARGEST_WORKING_SET = 1984
_WORK_PER_CALL = 2.4e8  # multiply-adds between two looks at the clock
_SHRINK_BELOW = 0.85  # the share of the variables that can still move
_LARGEST_PART = 2**15  # variables whose state stays in the processor's cache from round to round


class Descent:
    def __init__(self, operator: Operator, control: Control, first: float, goal: float) -> None:
        """`first` and `goal` are the violations between which progress is reported."""
        self._operator, self._control = operator, control
        self._first, self._goal = first, goal
        self._least_size = 0
        # Computing a larger block in every round pays only for interior-point steps, which need float64.
        is_plain = operator.is_single and isinstance(operator, TiledOperator)
        self._largest_size = 960 if is_plain else _LARGEST_WORKING_SET
        # Parts take more rounds but fewer kernel values, so they pay later where values are cheap, and
        # in float64, where problems are ill-conditioned and rounds are dear.
        pays_early = operator.is_single and isinstance(operator, TiledOperator | CachedOperator)
        self._most_for_rounds = 6000 if pays_early else 3 * _LARGEST_PART

    def run(self, v: Variables, tol: float) -> StopReason:
        """Each turn takes on the variables that can still move, or the worst of many, or a working set."""
        chosen, watch = np.empty(0, np.intp), _StallWatch(v)
        count = len(v.beta)
        reason: StopReason = "converged"
        while reason == "converged":
            violation, free, movable = survey(v, 0.0)
            if not violation >= tol:
                break
            if self._control.out_of_time():
                return "time_limit"
            self._control.report_convergence(self._first, violation, self._goal)
            size = self._working_set_size(count, free)
            if watch.is_slow(violation, size):
                if size < min(self._largest_size, count):
                    self._least_size = 2 * size + 64
                elif watch.is_stuck(violation):
                    return "stalled"
            watch.rounds += 1
            if count > 2 * size and len(movable) < _SHRINK_BELOW * count:
                reason = self._run_part(v, movable, max(tol, 0.03 * violation))
            elif count > self._most_for_rounds:
                chosen = choose(self._operator, v, slopes_of(v), chosen, min(count // 4, _LARGEST_PART))
                reason = self._run_part(v, np.sort(chosen), max(tol, 0.3 * violation))
            else:
                chosen, solved = self._rounds(v, chosen, tol, size, watch)
                if not solved and self._operator.is_single:
                    return "stalled"
                if not solved:
                    chosen = self._interior_round(v, chosen, tol)
        return reason

    def _working_set_size(self, count: int, free: int) -> int:
        # An odd number of vectors: lines that are a power of two apart would share too few cache sets.
        size = 960 if count > 8000 else 448 if count > FEW_VARIABLES else _USUAL.size
        if size < count <= self._largest_size and 2 * free > count:
            return count  # with most variables free, a smaller one goes in circles
        return min(max(size, self._least_size), self._largest_size)

    def _run_part(self, v: Variables, inside: Indices, tol: float) -> StopReason:
        """Solves some of the variables, then brings the others up to date once."""
        part = part_of(v, inside)
        reason = self.run(part, tol)
        outside, centres, weights = put_back(v, inside, part)
        v.gradient[outside] += long_product(self._operator, v.rows[outside], centres, weights, self._control)
        return reason

    def _rounds(
        self, v: Variables, chosen: Indices, tol: float, size: int, watch: "_StallWatch"
    ) -> tuple[Indices, bool]:
        """Small rounds run several at a time, compiled; large ones share out their kernel work."""
        operator = self._operator
        # A smaller working set saves time only where its block is computed anew in each round.
        may_shrink = size == _USUAL.size and isinstance(operator, TiledOperator)
        limits = _USUAL if may_shrink else rounds.Limits(size, size)
        if operator.is_single and isinstance(operator, TiledOperator):
            count = min(16, int(_WORK_PER_CALL / (size * len(v.beta) * operator.work_per_entry)))
            if count > 10:
                watch.rounds += count - 1
                limits = limits._replace(rounds=count)
                plain = rounds.Compiled(operator.points, operator.is_radial)
                return rounds.run_rounds_compiled(plain, v, chosen, tol, limits, 1)  # type: ignore[arg-type]
        return rounds.run_rounds(operator, v, chosen, tol, limits, self._control.threads())

    def _interior_round(self, v: Variables, chosen: Indices, tol: float) -> Indices:
        self._least_size = len(v.beta) if len(v.beta) <= _LARGEST_WORKING_SET else 960
        slopes = slopes_of(v)
        chosen = choose(self._operator, v, slopes, chosen, self._least_size)
        sub, block = subproblem(v, slopes, chosen), self._operator.block(v.rows[chosen])
        rounds.add_ridge(block, v, chosen)
        if v.epsilon and 2 * len(chosen) <= _LARGEST_WORKING_SET:
            step_across(block, sub, v.upper[chosen], v.epsilon, tol, self._control)
        else:
            step_inside(block, sub, tol, self._control)
        self._operator.product(v.rows, *rounds.accept(v, chosen, sub), v.gradient, self._control.threads())
        return chosen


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
