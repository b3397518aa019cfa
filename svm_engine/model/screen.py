"""Labels at float32's speed, from a two-class machine whose values need float64.

A label is a value's sign, which float32 gets right except near zero. Only those rows take float64.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from svm_engine.data import Matrix
from svm_engine.model.machines import Floats, Machines

_SAFETY = 16  # times the noise, which is a typical error and not the worst


@dataclass(frozen=True)
class Screen:
    rough: Machines
    exact: Machines
    doubt: float
    """A rough value within this of zero could have the wrong sign."""

    def __call__(self, matrix: Matrix) -> Floats:
        """Decision values that are right in their sign."""
        values: Floats = self.rough(matrix)[0]
        if len(unsure := np.flatnonzero(abs(values) <= self.doubt)):
            values[unsure] = self.exact(matrix[unsure])[0]
        return values


def screen_for(machines: Machines) -> Screen | None:
    """None where it would save nothing."""
    expansion = machines.expansion
    if expansion is None or expansion.is_single or machines.vectors is None:
        return None
    doubt = expansion.noise_in_single * (_SAFETY + math.sqrt(machines.vectors.shape[1]))
    # Most rows lie beyond the margin, at ±1.
    return Screen(replace(machines, tolerance=doubt), machines, doubt) if doubt < 1 else None
