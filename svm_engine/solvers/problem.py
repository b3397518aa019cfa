"""The one problem that every solver is given, and what it gives back.

    maximise   y·β − ε‖β‖₁ − ½ βᵀ(K + diag(ridge)) β
    such that  lower ≤ β ≤ upper,  and each group's Σβ stays what it is at the start.

Its primal, with one group and Σβ = 0, is the familiar  ½‖w‖² + Σ lossᵢ(yᵢ − f(xᵢ) − b),  where
lossᵢ(r) = max over βᵢ of  βᵢr − ε|βᵢ| − ½ ridgeᵢβᵢ².  So the losses are data:

    hinge                 y = ±1, ε = 0   β between 0 and y·C·weight
    ε-insensitive         y the target    β between ∓C·weight
    either one, squared   the bounds infinite, and ridge = 1 / (2·C·weight)
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]
type StopReason = Literal["converged", "stalled", "time_limit", "max_iter"]


@dataclass(frozen=True)
class Problem:
    """Every array has one entry for each variable."""

    rows: Indices
    """Each variable's row of the training matrix."""
    targets: Floats
    lower: Floats
    upper: Floats
    ridge: Floats
    start: Floats
    """A feasible β."""
    epsilon: float = 0.0
    split: int = 0
    """Where the second group starts; 0 if there is only one."""

    @property
    def groups(self) -> list[slice]:
        return [slice(self.split), slice(self.split, None)] if self.split else [slice(None)]


@dataclass(frozen=True)
class Solution:
    beta: Floats
    """A feasible dual point."""
    offsets: Floats
    """Each group's multiplier. With one group it is the intercept."""
    fitted: Floats
    """f(x) for each variable's row, without the intercept."""
    primal: float
    dual: float
    stop_reason: StopReason
    slope: Floats | None = None
    """The w of f(x) = w·x, from solvers that work on the features. Otherwise f(x) = Σ βᵢK(xᵢ, x)."""
    loss_curve: list[float] = field(default_factory=list)

    @property
    def gap(self) -> float:
        return relative_gap(self.primal, self.dual)


def relative_gap(primal: float, dual: float) -> float:
    size = max(abs(primal), abs(dual))
    return max(0.0, primal - dual) / size if size else 0.0
