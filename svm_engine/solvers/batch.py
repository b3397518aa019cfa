"""The first rounds of many small problems, in one compiled call.

Most need no more. One at a time, Python would take longer over each than its arithmetic does.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from svm_engine.kernels.gram import Gram, TiledOperator, weighted_norm
from svm_engine.kernels.jit import compiled
from svm_engine.kernels.points import Points
from svm_engine.kernels.sweeps import add_product
from svm_engine.solvers.descent import FEW_VARIABLES, SMALLEST_WORKING_SET
from svm_engine.solvers.finish import finish
from svm_engine.solvers.merging import pooled
from svm_engine.solvers.pairwise import suits_single
from svm_engine.solvers.problem import Floats, Indices, Problem, Solution, StopReason
from svm_engine.solvers.rounds import run_rounds_compiled
from svm_engine.solvers.variables import Variables, slopes_of

_ROUNDS = 24
_WORK_PER_ROUND = 4e7  # multiply-adds, of a whole batch


def capacity(gram: Gram, variables: int) -> int:
    """How many problems of that size make a batch; 0 if even one is too much."""
    operator = gram.fast
    if not isinstance(operator, TiledOperator) or variables > FEW_VARIABLES:
        return 0
    entries = variables * min(variables, SMALLEST_WORKING_SET) + 5000  # even the smallest costs so many
    return int(_WORK_PER_ROUND / (entries * operator.work_per_entry))


def attempt(gram: Gram, problems: Sequence[Problem], tol: float) -> list[Solution]:
    """Those that need more rounds, or float64, have stopped at "max_iter". All have the same ε."""
    operator = gram.fast
    assert isinstance(operator, TiledOperator)
    fields = zip(*((p.rows, p.start, p.targets, p.lower, p.upper, p.ridge) for p in problems), strict=True)
    rows, beta, targets, lower, upper, ridge = map(np.concatenate, fields)
    joined = Variables(rows, beta, targets.copy(), lower, upper, ridge, float(problems[0].epsilon), 0)
    starts = [0, *itertools.accumulate(len(problem.rows) for problem in problems)]
    layout = np.array(starts), np.array([problem.split for problem in problems])
    fitted, offsets, facts = _attempt(
        operator.points, operator.errors, gram.first_copies, joined, *layout, tol
    )
    solutions = []
    for at, (primal, dual, violation, noise) in enumerate(facts.tolist()):
        own, groups = slice(starts[at], starts[at + 1]), 2 if problems[at].split else 1
        reason: StopReason = "converged" if violation < tol and noise < tol / 4 else "max_iter"
        solutions.append(
            Solution(beta[own], offsets[at, :groups], fitted[own], primal, dual, reason, noise=noise)
        )
    return solutions


@compiled
def _attempt(
    points: Points,
    errors: Floats,
    first_copies: Indices,
    joined: Variables,
    starts: Indices,
    splits: Indices,
    tol: float,
) -> tuple[Floats, Floats, Floats]:
    """The fitted values; each problem's offsets; and its primal, dual, violation and noise."""
    fitted, offsets, facts = np.empty(starts[-1]), np.empty((len(splits), 2)), np.empty((len(splits), 4))
    # numba would compile the rounds once more for constants.
    limits = np.intp(SMALLEST_WORKING_SET), np.intp(_ROUNDS), np.intp(1)
    for at in range(len(splits)):
        own = slice(starts[at], starts[at + 1])
        bounds = joined.lower[own], joined.upper[own], joined.ridge[own]
        v = Variables(
            joined.rows[own], joined.beta[own], joined.gradient[own], *bounds, joined.epsilon, splits[at]
        )
        targets, start = v.gradient.copy(), v.beta.copy()
        _enter_start(points, v)
        if points.values.itemsize == 8 or suits_single(slopes_of(v).violation, tol):
            run_rounds_compiled(points, v, np.empty(0, np.intp), tol, *limits)  # type: ignore[arg-type]
        levels, values, facts[at, 0], facts[at, 1] = finish(v, targets, start)
        facts[at, 2], facts[at, 3] = slopes_of(v).violation, 0.0
        for weights in start, v.beta - start:
            facts[at, 3] += weighted_norm(errors, v.rows, pooled(first_copies, v.rows, weights))
        for group, level in enumerate(levels):
            offsets[at, group] = level
        for i, value in enumerate(values):
            fitted[starts[at] + i] = value
    return fitted, offsets, facts


@compiled
def _enter_start(points: Points, v: Variables) -> None:
    """Takes the gradient from the targets to what it is at β."""
    used = np.flatnonzero(v.beta)
    for i in used:
        v.gradient[i] -= v.ridge[i] * v.beta[i]
    if len(used):
        add_product(points, v.rows, v.rows[used], -v.beta[used], v.gradient)
