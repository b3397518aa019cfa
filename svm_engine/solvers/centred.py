"""A linear problem moved near the origin. With a free intercept that changes nothing but the rounding."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svm_engine.control import Control
from svm_engine.errors import InvalidInputError
from svm_engine.solvers.problem import Floats, Problem, Solution
from svm_engine.solvers.rows import Rows
from svm_engine.solvers.storage import Matrix


@dataclass(frozen=True)
class Centred:
    rows: Rows
    problem: Problem
    centre: Floats
    level: float

    @classmethod
    def of(cls, features: Matrix, problem: Problem, control: Control) -> Self:
        rows, centre = Rows(features, control).take(problem.rows).centred()
        if not np.isfinite(rows.typical_square):
            raise InvalidInputError("The features are so large that their squares overflow. Scale them.")
        problem, level = levelled(problem)
        return cls(rows, problem, centre, level)

    def restore(self, solution: Solution) -> Solution:
        """The same model for the rows and targets as they were given."""
        return solution.uncentred(self.centre, self.level)


def levelled(problem: Problem) -> tuple[Problem, float]:
    """The problem less a level, and that level. If every target fits in one tube, zero is then optimal."""
    if not (problem.lower[0] and problem.upper[0]):  # labels
        return problem, 0.0
    low, high = problem.targets.min(), problem.targets.max()
    level = float((low + high) / 2 if high - low <= 2 * problem.epsilon else problem.targets.mean())
    return replace(problem, targets=problem.targets - level), level
