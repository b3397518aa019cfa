"""What the solution for one C says about the problem with a higher one."""

import numpy as np

from svm_engine.solvers.problem import Problem, Solution


def still_solves(earlier: Problem, solution: Solution) -> bool:
    """C only moves the bounds, so a solution that touches none of them stays optimal."""
    if earlier.split or earlier.ridge.any() or solution.stop_reason != "converged":
        return False
    beta = solution.beta
    return not (np.abs(beta) >= 0.99 * np.where(beta > 0, earlier.upper, -earlier.lower))[beta != 0].any()


def started_from(earlier: Problem, solution: Solution, problem: Problem, ratio: float) -> Problem:
    """Stretches β by the ratio of the Cs, or by less if the objective peaks sooner along that ray."""
    beta = solution.beta
    rise = problem.targets @ beta - problem.epsilon * np.abs(beta).sum()
    curve = beta @ (solution.fitted + problem.ridge * beta)
    if rise < ratio * curve and curve > 0 and not problem.split:  # the ν forms fix each group's sum
        return problem.resumed(solution, max(1.0, rise / curve))
    problem = problem.resumed(solution, ratio)
    for old, new in (earlier.lower, problem.lower), (earlier.upper, problem.upper):
        np.copyto(problem.start, new, where=beta == old)  # rounding must not leave one just inside its bound
    return problem
