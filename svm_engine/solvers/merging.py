"""Equal rows with equal targets act as one variable with all their room. Real data often has many."""

from dataclasses import replace

import numpy as np

from svm_engine.kernels.jit import compiled
from svm_engine.solvers.problem import Floats, Indices, Problem, Solution


def merged(problem: Problem, first_copies: Indices) -> tuple[Problem, Indices]:
    """The smaller problem, and each variable's place in it. The problem has one group and no ridge."""
    heads, places = _match(first_copies, problem.rows, problem.targets)
    lower, upper, start = (
        np.bincount(places, values).astype(np.float64, copy=False)
        for values in (problem.lower, problem.upper, problem.start)
    )
    rows, targets, ridge = problem.rows[heads], problem.targets[heads], problem.ridge[heads]
    start, fitted = start.clip(lower, upper), None if problem.fitted is None else problem.fitted[heads]
    return Problem(
        rows, targets, lower, upper, ridge, start, problem.epsilon, 0, fitted, problem.noise
    ), places


def shared_out(solution: Solution, problem: Problem, places: Indices) -> Solution:
    """The smaller problem's solution as one of `problem`, with as few support vectors as can hold it."""
    beta = _pour(solution.beta.copy(), places, problem.lower, problem.upper)
    return replace(solution, beta=beta, fitted=solution.fitted[places])


@compiled
def pooled(first_copies: Indices, rows: Indices, weights: Floats) -> Floats:
    """Equal rows round alike, so their errors add up: the first gets the size of all their weights."""
    if not len(first_copies):
        return weights
    holders, sizes = np.zeros(len(first_copies), np.int32), np.zeros(len(rows))
    for i in range(len(rows)):
        kind = first_copies[rows[i]]
        holders[kind] = holders[kind] or i + 1
        sizes[holders[kind] - 1] += abs(weights[i])
    return sizes


@compiled
def _match(first_copies: Indices, rows: Indices, targets: Floats) -> tuple[Indices, Indices]:
    latest = np.full(2 * len(first_copies), -1, np.int32)  # for each distinct row and each sign of target
    heads, places, count = np.empty_like(rows), np.empty_like(rows), 0
    for i in range(len(rows)):
        kind = 2 * first_copies[rows[i]] + (targets[i] > 0)
        if latest[kind] < 0 or targets[heads[latest[kind]]] != targets[i]:
            latest[kind], heads[count] = count, i
            count += 1
        places[i] = latest[kind]
    return heads[:count], places


@compiled
def _pour(left: Floats, places: Indices, lower: Floats, upper: Floats) -> Floats:
    beta = np.zeros(len(places))
    for i, place in enumerate(places):
        if left[place]:
            bound = upper[i] if left[place] > 0 else lower[i]
            share = left[place] / bound
            beta[i] = bound if share > 1 - 1e-12 else left[place]  # rounding must not leave a sliver
            left[place] = left[place] - bound if share > 1 + 1e-12 else 0.0
    return beta
