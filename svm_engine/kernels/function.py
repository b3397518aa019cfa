"""The kernel functions. Each is a curve applied to an argument  t = u·v + offset(u) + offset(v).

A row x becomes the point u = stretch · (x − centre):

    linear    t           u = x − centre
    poly      t ^ degree  u = √γ x,  offset = coef0 / 2
    sigmoid   tanh t      the same
    rbf       2 ^ t       u = √(2γ log₂e) (x − centre),  offset = −‖u‖² / 2
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from svm_engine.errors import InvalidInputError

type KernelName = Literal["rbf", "linear", "poly", "sigmoid", "precomputed"]

_LARGEST = 1e150  # solvers square it


@dataclass(frozen=True)
class Kernel:
    name: KernelName
    gamma: float = 1.0
    degree: int = 1
    coef0: float = 0.0

    @property
    def stretch(self) -> float:
        return math.sqrt(2 * math.log2(math.e) * self.gamma if self.name == "rbf" else self.gamma)

    @property
    def is_indefinite(self) -> bool:
        """Whether its matrices can have negative eigenvalues, which leaves the problem without a gap."""
        return self.name == "sigmoid" or (self.name == "poly" and self.coef0 < 0 and self.degree > 1)

    def sensitivity(self, squared_norms: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each point, about how many units of rounding its kernel values are off."""
        if self.name == "rbf":
            # Only a point's neighbours count, and they are as far from the centre as it is.
            return 1 + squared_norms * (math.log(2) / 2)
        with np.errstate(over="ignore", invalid="ignore"):
            reach: NDArray[np.float64] = np.sqrt(squared_norms + abs(self.coef0)) ** self.degree
            sensitivity = self.degree * reach * reach.max(initial=0.0) + (self.name == "sigmoid")
        if not sensitivity.max(initial=0.0) < _LARGEST:
            raise overflow_error(self)
        return sensitivity


def overflow_error(kernel: Kernel) -> InvalidInputError:
    return InvalidInputError(
        f"features: the {kernel.name} kernel overflows on these values. "
        'Scale them (scale="auto"), or lower gamma or degree.'
    )
