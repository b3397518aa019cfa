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
    varies, is_rare = high > low, moments.is_mostly_zero
    sizes = np.hypot(np.sqrt(variance), mean) / np.sqrt(np.maximum(moments.filled, 1e-300))  # of non-zeros
    is_two_valued = variance >= (1 - 1e-6) * (mean - low) * (high - mean)  # no other reaches this bound
    units = np.where(is_two_valued, high - low, np.where(is_rare, sizes, np.sqrt(variance)))
    is_amount = varies & ~(is_two_valued & (units == 1))
    if np.count_nonzero(is_amount & is_rare) > max(_MANY, np.count_nonzero(is_amount & ~is_rare)):
        # Words, counts or pixels share a unit already, and their relative sizes tell something.
        common = np.median(sizes[is_amount & is_rare])
        return np.where(is_amount & (sizes < _ALIKE * common) & (common < _ALIKE * sizes), common, units)
    return units
