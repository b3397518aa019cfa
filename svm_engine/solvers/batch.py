"""The first rounds of many small problems, in one compiled call.

Most need no more. One at a time, Python would take longer over each than its arithmetic does.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from numba.extending import register_jitable

from svm_engine.kernels.gram import Gram, TiledOperator, weighted_norm
from svm_engine.kernels.jit import compiled
from svm_engine.solvers.descent import FEW_VARIABLES
from svm_engine.solvers.finish import finish
from svm_engine.solvers.merging import pooled
from svm_engine.solvers.pairwise import suits_single
from svm_engine.solvers.problem import Floats, Indices, Problem, Solution, StopReason
from svm_engine.solvers.rounds import Compiled, Limits, run_rounds_compiled
from svm_engine.solvers.variables import Variables, slopes_of

_LIMITS = Limits(rounds=24, steps=20)
_MOST_WORK = 4e7  # multiply-adds in one problem's round; a larger one repays more threads
_WORK_PER_BATCH = 3e8  # in a round of each, as a batch never looks at the clock
_STEPS_PER_ENTRY = 30  # multiply-adds that pairwise steps can add to a kernel value's


def capacity(gram: Gram, variables: int) -> int:
    """How many problems of that size a batch takes; 0 if they are too large."""
    operator = gram.fast
    if not isinstance(operator, TiledOperator) or variables > FEW_VARIABLES:
        return 0
    entries = variables * min(variables, _LIMITS.size) + 5000  # even the smallest costs so many
    if entries * operator.work_per_entry > _MOST_WORK:
        return 0
    return int(_WORK_PER_BATCH / (entries * (operator.work_per_entry + _STEPS_PER_ENTRY)))


def suits(gram: Gram, problem: Problem, tol: float) -> bool:
    """It must be small, have one group, and start where the gradient is known."""
    is_known = not np.count_nonzero(problem.start) if problem.fitted is None else problem.noise < tol / 8
    return is_known and not problem.split and capacity(gram, len(problem.rows)) > 0


def attempt(gram: Gram, problems: Sequence[Problem], tol: float) -> list[Solution]:
    """Those that need more rounds, or float64, have "stalled"."""
    operator = gram.fast
    assert isinstance(operator, TiledOperator)
    fields = ((p.rows, p.start, p.gradient, p.lower, p.upper, p.ridge, p.targets) for p in problems)
    rows, beta, gradient, lower, upper, ridge, targets = map(np.concatenate, zip(*fields, strict=True))
    joined = Variables(rows, beta, gradient, lower, upper, ridge, float(problems[0].epsilon), 0)
    starts = [0, *itertools.accumulate(len(problem.rows) for problem in problems)]
    matrix = Compiled(operator.points, operator.is_radial), operator.errors, gram.first_copies
    fitted, offsets, facts = _attempt(*matrix, joined, targets, np.array(starts), tol, _LIMITS)
    solutions = []
    for at, (primal, dual, violation, drift) in enumerate(facts.tolist()):
        own, noise = slice(starts[at], starts[at + 1]), problems[at].noise + drift
        reason: StopReason = "converged" if violation < tol and noise < tol / 4 else "stalled"
        solutions.append(Solution(beta[own], offsets[at], fitted[own], primal, dual, reason, noise=noise))
    return solutions


@compiled
def _attempt(
    operator: Compiled,
    errors: Floats,
    first_copies: Indices,
    joined: Variables,
    targets: Floats,
    starts: Indices,
    tol: float,
    limits: Limits,
) -> tuple[Floats, Floats, Floats]:
    """The fitted values; each problem's offset; and its primal, dual, violation and added noise."""
    count = len(starts) - 1
    fitted, offsets, facts = np.empty(len(targets)), np.empty((count, 1)), np.empty((count, 4))
    threads = np.intp(1)  # for a plain constant, numba would compile the rounds once more
    for at in range(count):
        own = slice(starts[at], starts[at + 1])
        v = _span_of(joined, own)
        start = v.beta.copy()
        if operator.points.values.itemsize == 8 or suits_single(slopes_of(v).violation, tol):
            run_rounds_compiled(operator, v, np.empty(0, np.intp), tol, limits, threads)  # type: ignore[arg-type]
        offset, values, facts[at, 0], facts[at, 1] = finish(v, targets[own], start)
        offsets[at, 0], facts[at, 2] = offset[0], slopes_of(v).violation
        facts[at, 3] = weighted_norm(errors, v.rows, pooled(first_copies, v.rows, v.beta - start))
        for i, value in enumerate(values):
            fitted[starts[at] + i] = value
    return fitted, offsets, facts


@register_jitable  # type: ignore[untyped-decorator]
def _span_of(v: Variables, own: slice) -> Variables:
    bounds = v.lower[own], v.upper[own]
    return Variables(v.rows[own], v.beta[own], v.gradient[own], *bounds, v.ridge[own], v.epsilon, v.split)
