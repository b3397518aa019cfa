"""Problems for the solvers that work on features, and answers that owe nothing to those solvers."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from svm_engine.solvers.problem import Problem

LOSSES = ["hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive"]


@dataclass(frozen=True)
class Case:
    X: np.ndarray
    y: np.ndarray
    loss: str
    C: float | np.ndarray = 1.0
    epsilon: float = 0.0

    @property
    def power(self):
        return 2 if self.loss.startswith("squared") else 1

    @property
    def problem(self):
        costs = np.broadcast_to(self.C, self.y.shape).astype(float)
        bound, ridge = (costs, 0 * costs) if self.power == 1 else (np.inf * costs, 0.5 / costs)
        lower, upper = -bound, bound
        if "hinge" in self.loss:
            lower, upper = np.where(self.y > 0, 0, lower), np.where(self.y > 0, upper, 0)
        return Problem(np.arange(len(self.y)), self.y, lower, upper, ridge, 0 * costs, self.epsilon)

    def but(self, **changes):
        return replace(self, **changes)

    def total_loss(self, decisions):
        slack = 1 - self.y * decisions if "hinge" in self.loss else abs(self.y - decisions) - self.epsilon
        return (self.C * slack.clip(0) ** self.power).sum()

    def objective(self, slope, intercept):
        return 0.5 * slope @ slope + self.total_loss(self.X @ slope + intercept)

    def dual(self, beta, squared_norm):
        """Checks that beta is feasible, as only then is this a lower bound."""
        problem = self.problem
        assert ((problem.lower <= beta) & (beta <= problem.upper)).all()
        assert abs(beta.sum()) <= 1e-12 * abs(beta).sum()
        gain = (self.y - self.y.mean()) @ beta - self.epsilon * abs(beta).sum()
        return gain - 0.5 * squared_norm - (self.power - 1) * (beta**2 / (4 * self.C)).sum()

    def assert_certified(self, solution, tol):
        assert solution.stop_reason == "converged"
        dual_slope = solution.beta @ (self.X - self.X.mean(0))
        primal = self.objective(solution.slope, solution.offsets[0])
        dual = self.dual(solution.beta, dual_slope @ dual_slope)
        assert (solution.primal, solution.dual) == pytest.approx((primal, dual), rel=1e-5, abs=0)
        assert primal - dual <= 1.1 * tol * primal

    def optimum(self):
        """By a general QP solver, over w, b and a slack for each row."""
        count, width = self.X.shape
        rows = np.column_stack([self.X, np.ones(count)])
        if "hinge" in self.loss:
            sides = [(self.y[:, None] * rows, 1)]
        else:
            sides = [(rows, self.y - self.epsilon), (-rows, -self.y - self.epsilon)]
        result = minimize(
            lambda v: 0.5 * v[:width] @ v[:width] + (self.C * v[width + 1 :] ** self.power).sum(),
            np.append(np.zeros(width + 1), abs(self.y) + 1),
            method="SLSQP",
            bounds=[(None, None)] * (width + 1) + [(0, None)] * count,
            constraints=[LinearConstraint(np.hstack([side, np.eye(count)]), least) for side, least in sides],
            options={"ftol": 1e-12, "maxiter": 1000},
        )
        return self.objective(result.x[:width], result.x[width])


def noisy(loss, count=60, width=4, seed=0, noise=0.7):
    random = np.random.default_rng(seed)
    X = random.normal(size=(count, width))
    y = X @ random.normal(size=width) / np.sqrt(width) + 0.3 + noise * random.normal(size=count)
    return Case(X, np.sign(y), loss) if "hinge" in loss else Case(X, y, loss, epsilon=0.1)


def awkward(loss):
    """Inputs on which rounding, or a singular matrix, would spoil a careless solver."""
    case = noisy(loss, count=200)
    X, y = case.X, case.y
    return {
        "tiny C": case.but(C=1e-6),
        "huge C": case.but(C=1e9),
        "ranges 1e8 apart": case.but(X=X * [1e8, 1e4, 1, 1]),
        "ranges 1e8 apart, downwards": case.but(X=X * [1e-4, 1e4, 1, 1e-8]),
        "a shift of 1e9": case.but(X=X + 1e9),
        "duplicate columns at a huge C": case.but(X=np.hstack([X, X]), C=1e9),
        "a constant column": case.but(X=np.column_stack([X, np.full(200, 7.0)])),
        "only constant columns": case.but(X=np.full((200, 3), 0.1)),
        "only zeros": case.but(X=0 * X),
        "a far outlier": case.but(X=np.vstack([1e6 * X[:1], X[1:]])),
        "duplicate rows with opposite labels": case.but(X=np.vstack([X, X]), y=np.append(y, -y), C=1e6),
        "weights 1e8 apart": case.but(C=np.logspace(-4, 4, 200)),
        "two rows": case.but(X=X[:2], y=np.array([1.0, -1.0])),
    }
