"""Where gradient descent looks for a function: among linear ones, or among a kernel's."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from svm_engine.control import Control
from svm_engine.kernels.gram import Operator, long_product
from svm_engine.solvers.certificate import balanced, dual_objective, primal_objective, rescaled_primal
from svm_engine.solvers.problem import Floats, Indices, Problem, Solution, StopReason
from svm_engine.solvers.rows import Rows


@dataclass(frozen=True)
class Function:
    """Its values on the rows travel with it, so that sums and norms need no pass over the data."""

    parameters: Floats
    values: Floats

    def plus(self, factor: float, other: "Function") -> "Function":
        return Function(self.parameters + factor * other.parameters, self.values + factor * other.values)


class Space(Protocol):
    @property
    def size(self) -> int:
        """How many parameters a function has."""

    @property
    def typical_square(self) -> float:
        """About the mean of K(x, x)."""

    def values(self, parameters: Floats) -> Floats:
        """f(x) on each row."""

    def combine(self, weights: Floats) -> Floats:
        """The parameters of Σ weightᵢ·K(xᵢ, ·)."""

    def inner(self, parameters: Floats, function: Function) -> float:
        """The inner product that the penalty ½‖f‖² comes from."""

    def squared_norm(self, parameters: Floats) -> float:
        """‖f‖²."""

    def step_sizes(self, curvature: Floats) -> Floats | float:
        """For each parameter, under a loss that bends this much on each row."""

    def toward(self, goal: Floats, model: Function, step_sizes: Floats | float) -> Function:
        """The step sizes times what separates `model` from the parameters `goal`."""

    def take(self, picks: Indices) -> Self:
        """The same over some of the rows."""

    def lift(self, parameters: Floats, picks: Indices) -> Floats:
        """The parameters here of a function from `take(picks)`."""


@dataclass(frozen=True)
class LinearSpace:
    """f(x) = w·x."""

    rows: Rows

    @property
    def size(self) -> int:
        return self.rows.width

    @property
    def typical_square(self) -> float:
        return self.rows.typical_square

    def values(self, parameters: Floats) -> Floats:
        return self.rows.times(parameters)

    def combine(self, weights: Floats) -> Floats:
        return self.rows.combine(weights)

    def inner(self, parameters: Floats, function: Function) -> float:
        return float(parameters @ function.parameters)

    def squared_norm(self, parameters: Floats) -> float:
        return float(parameters @ parameters)

    def step_sizes(self, curvature: Floats) -> Floats:
        evened = curvature + 0.1 * curvature.mean()  # rows that are flat now may not stay so
        return 1 / (1 + self.rows.combine_squares(evened))

    def toward(self, goal: Floats, model: Function, step_sizes: Floats | float) -> Function:
        step = step_sizes * (goal - model.parameters)
        return Function(step, self.values(step))

    def take(self, picks: Indices) -> Self:
        return replace(self, rows=self.rows.take(picks))

    def lift(self, parameters: Floats, picks: Indices) -> Floats:
        return parameters


@dataclass(frozen=True)
class KernelSpace:
    """f(x) = Σ αᵢK(xᵢ, x). Steps are taken among functions, so the gradient in α is not multiplied by K."""

    operator: Operator
    rows: Indices
    control: Control
    rough: Operator | None = None
    """A quicker one for the steps. Certificates never use it."""

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def typical_square(self) -> float:
        glance = np.ascontiguousarray(self.rows[:: 1 + self.size // 32])
        return float(np.abs(self.operator.block(glance).diagonal()).mean()) or 1.0

    def values(self, parameters: Floats) -> Floats:
        return self._product(self.operator, parameters)

    def _product(self, operator: Operator, parameters: Floats) -> Floats:
        used = np.flatnonzero(parameters)
        return long_product(operator, self.rows, self.rows[used], parameters[used], self.control)

    def combine(self, weights: Floats) -> Floats:
        return weights.copy()

    def inner(self, parameters: Floats, function: Function) -> float:
        return float(parameters @ function.values)

    def squared_norm(self, parameters: Floats) -> float:
        return float(parameters @ self.values(parameters))

    def step_sizes(self, curvature: Floats) -> float:
        return 1.0

    def toward(self, goal: Floats, model: Function, step_sizes: Floats | float) -> Function:
        # The goal has zeros to skip, where the difference has none.
        return Function(
            goal - model.parameters, self._product(self.rough or self.operator, goal) - model.values
        )

    def take(self, picks: Indices) -> Self:
        return replace(self, rows=self.rows[picks])

    def lift(self, parameters: Floats, picks: Indices) -> Floats:
        lifted = np.zeros(self.size)
        lifted[picks] = parameters
        return lifted


def certified(
    space: Space,
    problem: Problem,
    parameters: Floats,
    intercept: float,
    beta: Floats,
    *,
    rescale: bool = True,
) -> Solution:
    """A model and a guess at the dual point, with both objectives worked out afresh from the rows."""
    beta = balanced(problem, beta)
    dual = dual_objective(problem.losses, beta, space.squared_norm(space.combine(beta)))
    fitted = space.values(parameters)
    model = fitted + intercept, space.inner(parameters, Function(parameters, fitted))
    factor, primal = (
        rescaled_primal(problem.losses, *model)
        if rescale
        else (1.0, primal_objective(problem.losses, *model))
    )
    fitted *= factor
    return Solution(
        beta, np.array([factor * intercept]), fitted, primal, dual, "converged", factor * parameters
    )


def judged(solution: Solution, tol: float, reason: StopReason) -> Solution:
    """A solution that was stopped for `reason`, unless its gap shows that it had converged."""
    return solution if solution.gap <= tol else replace(solution, stop_reason=reason)
