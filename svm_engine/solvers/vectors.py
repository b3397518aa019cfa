"""What NumPy's operators do, as plain loops. numba takes seconds to compile each use of those."""

from svm_engine.kernels.jit import compiled, summing
from svm_engine.solvers.problem import Floats


@compiled
def assign(target: Floats, source: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@compiled
def add_multiple(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(source)):
        target[i] += factor * source[i]


@summing
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
