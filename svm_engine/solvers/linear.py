"""Which solver suits a linear problem."""

from typing import Literal

from svm_engine.solvers.hessian import WIDEST_FACTORED
from svm_engine.solvers.storage import Matrix


def choose(features: Matrix, loss_is_squared: bool) -> Literal["newton", "coordinate"]:
    """Newton's method, unless factoring its matrix would cost far more than a pass over the rows."""
    count, width = features.shape
    passes = 200 if loss_is_squared else 50  # a squared loss takes fewer Newton steps
    cheap = width**3 / 30 <= passes * max(features.size, 10_000)
    return "newton" if cheap and width <= min(WIDEST_FACTORED, max(count, 100)) else "coordinate"
