"""Which solver suits a linear problem."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from svm_engine.control import Control
from svm_engine.solvers import coordinate, newton
from svm_engine.solvers.hessian import WIDEST_FACTORED
from svm_engine.solvers.problem import Problem
from svm_engine.solvers.rows import Matrix, Rows


def choose(features: Matrix, loss_is_squared: bool) -> Literal["newton", "coordinate"]:
    """Newton's method, unless factoring its matrix would cost far more than a pass over the rows."""
    count, width = features.shape
    passes = 200 if loss_is_squared else 50  # a squared loss takes fewer Newton steps
    cheap = width**3 / 30 <= passes * max(features.size, 10_000)
    return "newton" if cheap and width <= min(WIDEST_FACTORED, max(count, 100)) else "coordinate"


def warm_up() -> None:
    """Compiles the solvers, or loads them from the disk cache."""
    labels = np.array([1.0, -1.0, 1.0, -1.0])
    dense = np.column_stack([labels, np.arange(4.0)])
    problem = Problem(np.arange(4), labels, labels.clip(max=0), labels.clip(min=0), np.zeros(4), np.zeros(4))
    for features in dense, csr_array(dense):
        newton.solve(features, problem, 1e-4, Control())
        coordinate.solve(features, problem, 1e-4, Control())
        Rows(features, Control()).combine_squares(labels)
