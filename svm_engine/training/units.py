"""Chooses each column's origin and unit. docs/data.md gives the reasons and the scores."""

import numpy as np
from numpy.typing import NDArray

lazy from svm_engine.training.moments import Moments

type Floats = NDArray[np.float64]

_MANY = 20  # columns; a table's few sparse amounts each have a unit of their own
_ALIKE = 10.0  # sizes within an order of magnitude are taken to be in one unit


def shift_and_factor(moments: Moments, scale: str) -> tuple[Floats, Floats]:
    low, high = moments.lowest, moments.highest
    if scale == "minmax":
        shift, unit = low / 2 + high / 2, high / 2 - low / 2
    elif scale == "standard":
        shift, unit = moments.mean, np.sqrt(moments.variance)
    else:
        shift, unit = np.where(moments.is_mostly_zero, 0.0, moments.mean), _automatic_units(moments)
    return shift, 1 / np.where((high > low) & (unit > 1e-300), unit, 1.0)


def _automatic_units(moments: Moments) -> Floats:
    """The standard deviation, but where it measures how rare a value is rather than how large."""
    low, high, mean, variance = moments.lowest, moments.highest, moments.mean, moments.variance
    is_two_valued = variance >= 0.999 * (mean - low) * (high - mean)  # no other column reaches this bound
    units: Floats = np.where(is_two_valued, high - low, np.sqrt(variance))
    is_amount = (high > low) & ~(is_two_valued & (units == 1))
    is_rare = is_amount & moments.is_mostly_zero
    if np.count_nonzero(is_rare) <= max(_MANY, np.count_nonzero(is_amount) / 2):
        return units
    # Words, counts or pixels share a unit already, and their relative sizes tell something.
    sizes = np.hypot(np.sqrt(variance), mean) / np.sqrt(np.maximum(moments.filled, 1e-300))  # of non-zeros
    common = np.median(sizes[is_rare])
    is_alike = is_amount & (sizes < _ALIKE * common) & (common < _ALIKE * sizes)
    units[is_rare], units[is_alike] = sizes[is_rare], common
    return units
