"""Fits the transform to the training rows. A row of weight k counts as k rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Features, Matrix, shape_of
from svm_engine.errors import InvalidInputError
from svm_engine.model.columns import ColumnInfo
from svm_engine.model.transform import Transform
from svm_engine.training.moments import Moments, moments_of
from svm_engine.training.options import Options

type Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scaled:
    transform: Transform
    matrix: Matrix
    variance: float
    """Of all its entries together, for gamma="scale"; NaN where that is not asked for."""


def fit_transform(features: Features, weights: Floats, params: Options, threads: int) -> Scaled:
    columns = (
        [ColumnInfo(name=name, kind="number") for name in features] if isinstance(features, dict) else []
    )
    transform = Transform(shape_of(features)[1], columns, params.polynomial_features or 1)
    matrix = transform.expand(features)
    if params.scale == "none" and params.gamma != "scale":
        return Scaled(transform, matrix, np.nan)
    moments = moments_of(matrix, weights, threads)
    if not np.isfinite(moments.variance).all():
        raise InvalidInputError(
            "features: some values are so large that their squares overflow. Rescale them."
        )
    if params.scale == "none":
        return Scaled(transform, matrix, float(moments.variance.mean() + moments.mean.var()))
    shift, factor = _shift_and_factor(moments, params)
    variance = (moments.variance * factor**2).mean() + ((moments.mean - shift) * factor).var()
    if params.task == "one_class" and params.kernel != "rbf":
        shift = np.zeros_like(shift)  # such a model measures from the origin
    elif params.kernel in ("rbf", "linear"):
        shift = np.where(moments.filled > 0.5, shift, 0.0)  # the same model, and zeros stay zeros
    transform = replace(transform, shift=shift, factor=factor)
    return Scaled(transform, transform.scale(matrix), float(variance))


def _shift_and_factor(moments: Moments, params: Options) -> tuple[Floats, Floats]:
    low, high = moments.lowest, moments.highest
    shift: Any = moments.mean
    spread = np.sqrt(moments.variance)
    if params.scale == "minmax":
        shift, spread = low / 2 + high / 2, high / 2 - low / 2
    elif params.scale == "auto":
        # Standardising would blow up a rare flag or word until it drowns every other column.
        is_rare, is_flag = moments.filled <= 0.5, (low == 0) & (high == 1)
        shift, spread = np.where(is_rare, 0.0, shift), np.where(is_flag, 1.0, spread)
        if moments.filled.mean() < 0.05:
            spread = np.where(is_rare, max(np.abs(low[is_rare]).max(), np.abs(high[is_rare]).max()), spread)
    return shift, 1 / np.where((high > low) & (spread > 0), spread, 1.0)
