"""A round of SMO: choose a working set, optimise it, and bring every gradient up to date.

The same source runs in two ways. Interpreted, it drives any operator, on any number of threads. Compiled,
it drives the CPU's points directly, so that many small problems side by side never wait for the GIL.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_engine.kernels import sweeps
from svm_engine.kernels.gram import Operator
from svm_engine.kernels.jit import compiled, with_methods
from svm_engine.kernels.points import Points
from svm_engine.solvers.pairwise import Subproblem, step_pairs, subproblem
from svm_engine.solvers.problem import Floats, Indices
from svm_engine.solvers.selection import choose
from svm_engine.solvers.variables import Variables, slopes_of


class Limits(NamedTuple):
    least_size: int = 128
    size: int = 320
    """Of a working set. It is smaller only while there are few variables, and few of them are free."""
    rounds: int = 1
    steps: int = 200
    """For each variable. A working set that needs more is too ill-conditioned for pairwise steps."""


@with_methods
class Compiled(NamedTuple):
    """What compiled rounds have for an operator. It works on one thread."""

    points: Points
    is_radial: bool

    def block(self, rows: Indices, threads: int) -> NDArray[Any]:
        out = sweeps.empty_block(len(rows), len(rows), self.points.values)
        sweeps.fill_block(self.points, rows, rows, out, 0)
        return out

    def product(self, rows: Indices, centres: Indices, weights: Floats, out: Floats, threads: int) -> None:
        sweeps.add_product(self.points, rows, centres, weights, out)


def run_rounds(
    operator: Operator, v: Variables, chosen: Indices, tol: float, limits: Limits, threads: int
) -> tuple[Indices, bool]:
    """Gives the last working set, and whether pairwise steps could solve it."""
    for _ in range(limits.rounds):
        slopes = slopes_of(v)
        if slopes.violation < tol:
            break
        size = limits.size
        if size < len(v.beta):
            enough = max(limits.least_size + 2 * slopes.free, len(v.beta) // 8)
            size = min(size, enough - enough % 64)  # whole vectors
        chosen = choose(operator, v, slopes, chosen, size)
        sub, block = subproblem(v, slopes, chosen), operator.block(v.rows[chosen], threads)
        add_ridge(block, v, chosen)
        # Solving closely pays only once the variables are free, and will not be thrown to a bound.
        left = 0.0 if len(chosen) == len(v.beta) else 0.05 if 2 * slopes.free > limits.size else 0.2
        stop = max(0.5 * tol, left * slopes.violation)
        solved = step_pairs(block, sub, 0.5 * tol, stop, limits.steps * max(len(chosen), 100))
        centres, weights = accept(v, chosen, sub)
        operator.product(v.rows, centres, weights, v.gradient, threads)
        if not solved:
            return chosen, False
    return chosen, True


run_rounds_compiled = compiled(run_rounds)


@compiled
def add_ridge(block: NDArray[Any], v: Variables, chosen: Indices) -> None:
    for t, i in enumerate(chosen):
        block[t, t] += v.ridge[i]


@compiled
def accept(v: Variables, chosen: Indices, sub: Subproblem) -> tuple[Indices, Floats]:
    """Takes over the working set's new β. Gives the product that is still to be added to the gradient."""
    centres, weights, count = np.empty(len(chosen), np.intp), np.empty(len(chosen)), 0
    for t, i in enumerate(chosen):
        fall = v.beta[i] - sub.beta[t]
        if fall:
            centres[count], weights[count] = v.rows[i], fall
            count += 1
            v.beta[i] = sub.beta[t]
            v.gradient[i] += v.ridge[i] * fall
    return centres[:count], weights[:count]
