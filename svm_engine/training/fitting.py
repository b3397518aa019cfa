"""Fits all the machines of one model to rows that are already scaled."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine import devices
from svm_engine.control import Control
from svm_engine.data import Matrix
from svm_engine.kernels.gram import Gram, RowGram
from svm_engine.kernels.points import Embedding, compressed
from svm_engine.kernels.precomputed import PrecomputedGram
from svm_engine.kernels.rows import as_dense, shifted
from svm_engine.model.machines import Machines
from svm_engine.solvers import batch, coordinate, linear, newton, smo
from svm_engine.solvers.problem import Indices, Problem, Solution
from svm_engine.training import defaults, margins, warm_starts
from svm_engine.training.examples import Examples
from svm_engine.training.options import Options
from svm_engine.training.problems import Problems
from svm_engine.training.scaling import Scaled
lazy from svm_engine.kernels.torch_backend import TorchOperator
lazy from svm_engine.solvers import gradient

type Solved = list[tuple[Problem, Solution]]
"""One for each machine."""

_SPARSE_BELOW = 0.3  # the share of non-zeros under which loops over them beat BLAS
_NARROWEST_SPARSE = 16  # columns; a row's own overhead outweighs what fewer could save


class Fitter:
    def __init__(self, scaled: Scaled, examples: Examples, params: Options, threads: int) -> None:
        self.matrix, self.examples = scaled.matrix, examples
        self._level, spread = examples.level_and_spread
        self._unit = target_unit(examples, params)
        self.params = settle(params, scaled, self._unit)
        self._problems = Problems(examples, self.params, self._unit)
        self._tol = (self.params.tol or 0.0) * (
            min(1.0, spread / self._unit) if self.params.solver == "smo" else 1
        )
        self._kernel = defaults.kernel_of(self.params)
        self._centre = np.zeros(self.matrix.shape[1])
        has_gram = self.params.solver == "smo" or self._kernel.name != "linear"
        rows, width = self.matrix.shape
        work = rows**2 * (width + 8) if has_gram and self._kernel.name != "precomputed" else 0
        self.device = devices.GPU if devices.uses_gpu(params.device, work, rows * width) else None
        if has_gram:
            self._gram: Gram = self._gram_of(threads)
        elif isinstance(self.matrix, np.ndarray):
            self.matrix = self._for_linear_solvers(self.matrix, threads)

    def solve(self, C: float | None, control: Control, earlier: tuple[float, Solved] | None = None) -> Solved:
        """`earlier` is a lower C and what it gave, to start from."""
        solver = self.params.solver

        def solve_some(machines: Sequence[int], share: Control) -> Solved:
            problems = dict(zip(machines, self._problems.of(machines, C or 1.0), strict=True))
            solutions = {}
            if earlier and C and math.inf != C and solver in ("smo", "coordinate"):
                for at in machines:
                    if solver == "smo" and warm_starts.still_solves(*earlier[1][at]):
                        solutions[at] = earlier[1][at][1]
                    else:
                        problems[at] = warm_starts.started_from(*earlier[1][at], problems[at], C / earlier[0])
            if left := [at for at in machines if at not in solutions]:
                solutions.update(zip(left, self._solve([problems[at] for at in left], share), strict=True))
            return [(problems[at], solutions[at]) for at in machines]

        if self._machines_are_tiny():
            control = control.limited(None, threads=1)
        count, threads = self._problems.count, control.threads()
        size = batch.capacity(self._gram, self._problems.largest) if solver == "smo" else 1
        size = min(size, count // (6 * threads)) if threads > 1 else size  # several for each thread
        batches = list(itertools.batched(range(count), max(1, size), strict=False))
        return list(itertools.chain.from_iterable(control.map(solve_some, batches)))

    def _machines_are_tiny(self) -> bool:
        """Threads would then spend more time passing the GIL around than they save."""
        rows = self._problems.largest
        values: float = rows * self.matrix.size / self.matrix.shape[0]
        if self.params.solver in ("newton", "coordinate"):
            return values < (1e4 if self.params.solver == "newton" else 1.5e5)  # Newton seldom holds it
        in_batches = self.params.solver == "smo" and not self.params.nu and math.inf != self.params.C
        return values * rows < 2e6 and not (in_batches and self._problems.count > 500)

    def _gram_of(self, threads: int) -> Gram:
        matrix, name = self.matrix, self._kernel.name
        if name == "precomputed":
            whole = as_dense(matrix)
            return PrecomputedGram(whole if len(whole) == whole.shape[1] else whole[:, self.examples.origin])
        centred = name == "rbf" or (name == "linear" and self.examples.task != "one_class")
        embedding = Embedding(self._kernel, matrix, centred=centred)
        self._centre = embedding.centre
        if self.device:
            return RowGram(embedding, matrix, threads, partial(TorchOperator, device=self.device))
        return RowGram(embedding, matrix, threads)

    def _for_linear_solvers(self, matrix: NDArray[Any], threads: int) -> Matrix:
        """Sparse about their medians, if most values are those, as in a table's categories."""
        if matrix.shape[1] >= _NARROWEST_SPARSE and self.params.solver != "gd":
            embedding = Embedding(self._kernel, matrix, centred=True)
            if embedding.density < _SPARSE_BELOW:
                self._centre = embedding.centre
                return compressed(matrix, embedding.centre, threads)
        return matrix.astype(np.float64, copy=False)

    def _solve(self, problems: list[Problem], control: Control) -> list[Solution]:
        if self.params.solver == "smo":
            solutions = self._by_smo(problems, control)
        else:
            solutions = [self._descend(problem, control) for problem in problems]
        if self.params.kernel != "linear":
            return solutions
        return [s.uncentred(self._centre) for s in map(self._with_slope, problems, solutions, strict=True)]

    def _by_smo(self, problems: list[Problem], control: Control) -> list[Solution]:
        gram, tol = self._gram, self._tol
        if self.examples.task == "one_class":
            return [margins.solve_one_class(gram, problems[0], tol, control)]
        if problems[0].split and self.examples.classes:
            return [margins.solve(gram, problem, tol, control) for problem in problems]
        return smo.solve(gram, problems, tol, control)

    def _descend(self, problem: Problem, control: Control) -> Solution:
        params, tol, matrix = self.params, self._tol, self.matrix
        if params.solver == "newton":
            return newton.solve(matrix, problem, tol, control)
        if params.solver == "coordinate":
            return coordinate.solve(matrix, problem, tol, control, seed=params.seed or 0)
        steps: dict[str, Any] = params.model_dump(include={"learning_rate", "max_iter", "seed"})
        if params.kernel == "linear":
            return gradient.solve(matrix, problem, tol, control, device=self.device, **steps)
        solution = gradient.solve_kernel(self._gram, problem, tol, control, **steps)
        return replace(solution, beta=solution.slope, slope=None)  # type: ignore[arg-type]

    def _with_slope(self, problem: Problem, solution: Solution) -> Solution:
        if solution.slope is not None:
            return solution
        used = np.flatnonzero(solution.beta)
        rows, beta = self.matrix[problem.rows[used]], solution.beta[used]
        return replace(solution, slope=beta @ shifted(rows, self._centre))

    def machines(self, solved: Solved) -> Machines:
        solutions = [solution for _, solution in solved]
        support, dual_coef = self._support_and_weights(solved)
        name = self._kernel.name
        needs_vectors = name != "precomputed" and (name != "linear" or self.params.solver == "smo")
        return Machines(
            self._kernel,
            intercepts=self._level + self._unit * np.array([s.intercept for s in solutions]),
            support=self.examples.origin[support].astype(np.int64, copy=False),
            dual_coef=dual_coef,
            tolerance=self._unit * min(self._tol, defaults.TOLERANCES["smo"]),
            vectors=self.matrix[support] if needs_vectors else None,
            slopes=self._unit * np.array([s.slope for s in solutions]) if name == "linear" else None,
        )

    def _support_and_weights(self, solved: Solved) -> tuple[Indices, sparse.csr_array[np.float64]]:
        """The rows that any machine uses, and the machines' weights for them."""
        parts = [(problem.rows, solution.beta) for problem, solution in solved]
        if self.examples.task == "regress" and self.params.nu:  # it has two variables for each row
            parts = [(rows[: len(rows) // 2], beta.reshape(2, -1).sum(axis=0)) for rows, beta in parts]
        rows, beta = map(np.concatenate, zip(*parts, strict=True))
        used = np.flatnonzero(beta != 0)
        rows, starts = rows[used], used.searchsorted(np.cumsum([0, *(len(rows) for rows, _ in parts)]))
        is_used = np.zeros(len(self.examples.targets), bool)
        is_used[rows] = True
        support = np.flatnonzero(is_used)
        if len(parts) > 1:  # class by class, so that a tile of them serves few machines
            support = support[np.argsort(self.examples.targets[support], kind="stable")]
        places = np.empty(len(is_used), np.intp)
        places[support] = np.arange(len(support))
        weights = sparse.csr_array(
            (self._unit * beta[used], places[rows], starts), (len(parts), len(support))
        )
        weights.sort_indices()
        return support, weights


def target_unit(examples: Examples, params: Options) -> float:
    return examples.level_and_spread[1] if params.scale == "auto" else 1.0


def settle(params: Options, scaled: Scaled, unit: float) -> Options:
    """Resolves the options that depend on the scaled data."""
    width, solver = scaled.matrix.shape[1], params.solver or "auto"
    solver = linear.choose(scaled.matrix, params.has_squared_loss) if solver == "auto" else solver
    params = params.but(solver=solver, tol=params.tol or defaults.TOLERANCES[solver])
    if isinstance(params.gamma, str):
        spread = scaled.variance if params.gamma == "scale" else 1.0
        params = params.but(gamma=1 / (width * spread) if spread > 1e-300 else 1.0)
    if params.task == "regress" and params.epsilon is None and params.nu is None:
        params = params.but(epsilon=defaults.EPSILON * unit)
    return params
