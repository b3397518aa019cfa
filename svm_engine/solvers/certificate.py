"""The two objectives of a `Problem`. The optimum lies between them, which is what makes them a proof."""

import numpy as np

from svm_engine.solvers.problem import Floats, Problem


def dual_objective(problem: Problem, beta: Floats, squared_norm: float) -> float:
    """At a feasible `beta`, whose βᵀKβ is `squared_norm`."""
    gain = problem.targets @ beta - problem.epsilon * np.abs(beta).sum()
    return float(gain - 0.5 * (squared_norm + (problem.ridge * beta) @ beta))


def primal_objective(problem: Problem, decisions: Floats, squared_norm: float) -> float:
    """Of a model whose ‖w‖² is `squared_norm` and whose values, intercept included, are `decisions`."""
    residuals = problem.targets - decisions
    excess = residuals - residuals.clip(-problem.epsilon, problem.epsilon)
    if problem.ridge.any():
        pull = (excess / problem.ridge).clip(problem.lower, problem.upper)
        return float(0.5 * squared_norm + pull @ (excess - 0.5 * problem.ridge * pull))
    return float(0.5 * squared_norm + np.where(excess > 0, problem.upper, problem.lower) @ excess)
