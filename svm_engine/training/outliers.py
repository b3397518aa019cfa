"""Keeps a few wild values, such as 999999 for "unknown", from setting their column's scale."""

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Matrix
from svm_engine.kernels.rows import as_dense
lazy from svm_engine.training.moments import Moments

type Floats = NDArray[np.float64]

# In ranges of the middle 80%, one of which is 2.6 standard deviations of a normal column.
_INFLATED, _FAR = 2.0, 10.0
_SAMPLE = 64
_SAMPLE_PLACES = (np.arange(_SAMPLE) + 0.5) / _SAMPLE


def without_wild_values(moments: Moments, matrix: Matrix, weights: Floats) -> Moments:
    """Changes only columns whose standard deviation is so inflated that it would flatten the other values."""
    if not len(suspects := _suspects(moments, matrix, weights)):
        return moments
    fields = np.array(moments)
    for k in suspects:
        values = as_dense(matrix[:, [k]])[:, 0].astype(np.float64)
        low, high = np.quantile(values, [0.1, 0.9], weights=weights, method="inverted_cdf")
        if 0 < _INFLATED * (high - low) < np.sqrt(moments.variance[k]):
            reach = _FAR * (high - low)
            kept = (low - reach <= values) & (values <= high + reach)
            tame, mean = values[kept], np.average(values[kept], weights=weights[kept])
            variance = np.average((tame - mean) ** 2, weights=weights[kept])
            fields[:, k] = mean, variance, moments.filled[k], tame.min(), tame.max()
    return Moments(*fields)


def _suspects(moments: Moments, matrix: Matrix, weights: Floats) -> NDArray[np.intp]:
    """A quick look: a sample's middle half is all but surely narrower than the whole's middle 80%."""
    columns, below = np.flatnonzero(~moments.is_mostly_zero), weights.cumsum()
    if not len(columns):
        return columns
    sample = as_dense(matrix[below.searchsorted(below[-1] * _SAMPLE_PLACES)][:, columns]).astype(np.float64)
    sample.sort(axis=0)
    spread = sample[3 * _SAMPLE // 4] - sample[_SAMPLE // 4]
    return columns.compress(_INFLATED * spread < np.sqrt(moments.variance[columns]))
