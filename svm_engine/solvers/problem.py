"""The one problem that every solver is given, and what it gives back.

    maximise   y·β − ε‖β‖₁ − ½ βᵀ(K + diag(ridge)) β
    such that  lower ≤ β ≤ upper,  and each group's Σβ stays what it is at the start.

Its primal, with one group and Σβ = 0, is the familiar  ½‖w‖² + Σ lossᵢ(yᵢ − f(xᵢ) − b),  where
lossᵢ(r) = max over βᵢ of  βᵢr − ε|βᵢ| − ½ ridgeᵢβᵢ².  So the losses are data:

    hinge                 y = ±1, ε = 0   β between 0 and y·C·weight
    ε-insensitive         y the target    β between ∓C·weight
    either one, squared   the bounds infinite, and ridge = 1 / (2·C·weight)
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]
type StopReason = Literal["converged", "stalled", "time_limit", "max_iter"]


class Losses(NamedTuple):
    targets: Floats
    lower: Floats
    upper: Floats
    ridge: Floats
    epsilon: float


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
    fitted: Floats | None = None
    """K @ start, if an earlier solution tells it."""
    noise: float = 0.0
    """About how far rounding has moved an entry of that."""

    def resumed(self, solution: "Solution", factor: float = 1.0) -> Self:
        """The same problem, starting at a multiple of a solution that is within its bounds."""
        start = (factor * solution.beta).clip(self.lower, self.upper)
        return replace(self, start=start, fitted=factor * solution.fitted, noise=factor * solution.noise)

    @property
    def gradient(self) -> Floats:
        """y − (K + ridge) β at the start, if that is zero or `fitted` is known."""
        return self.targets if self.fitted is None else self.targets - self.fitted - self.ridge * self.start

    @property
    def losses(self) -> Losses:
        """As compiled code takes them."""
        return Losses(self.targets, self.lower, self.upper, self.ridge, float(self.epsilon))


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
    noise: float = math.inf
    """About how far an entry of `fitted` is from that of K @ beta."""

    def uncentred(self, centre: Floats, level: float = 0.0) -> Self:
        """A linear model of  rows − centre  and  targets − level,  as one of the rows and targets."""
        assert self.slope is not None
        shift = self.slope @ centre
        if not shift and not level:
            return self
        return replace(self, fitted=self.fitted + shift, offsets=self.offsets + level - shift, noise=math.inf)

    @property
    def intercept(self) -> float:
        return float(self.offsets.item(0) + self.offsets.item(-1)) / 2

    @property
    def gap(self) -> float:
        return relative_gap(self.primal, self.dual)


def relative_gap(primal: float, dual: float) -> float:
    size = max(abs(primal), abs(dual))
    return max(0.0, primal - dual) / size if size else 0.0
