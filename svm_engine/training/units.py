"""Chooses each column's origin and unit. docs/data.md gives the reasons and the scores."""

import numpy as np
from numpy.typing import NDArray

from svm_engine.training.moments import Moments

type Floats = NDArray[np.float64]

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
    varies, rare = high > low, moments.is_mostly_zero & (moments.filled > 0)
    # Only a column of two values reaches this bound on the variance.
    is_flag = varies & (variance >= (1 - 1e-6) * (mean - low) * (high - mean))
    units = np.where(is_flag, high - low, np.sqrt(variance))
    sizes = np.sqrt((variance[rare] + mean[rare] ** 2) / moments.filled[rare])  # of the non-zero values
    import os
    if os.environ.get("V") != "std":
        units[rare] = sizes
    if 2 * np.count_nonzero(rare & ~is_flag) > np.count_nonzero(varies & ~is_flag):
        # Words, counts or pixels: their sizes relative to one another are information.
        common = np.median(sizes[~is_flag[rare]])
        is_alike = (sizes < _ALIKE * common) & (common < _ALIKE * sizes)
        units[rare] = np.where(is_alike, common, sizes)
    return units
