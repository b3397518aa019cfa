"""Fits the transform to the training rows. A row of weight k counts as k rows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Features, Matrix, Surveyed
from svm_engine.errors import InvalidInputError
from svm_engine.model import products
from svm_engine.model.columns import encoded_names
from svm_engine.model.transform import Transform
from svm_engine.training.encoding import fit_columns
from svm_engine.training.options import Options
from svm_engine.training.outliers import without_wild_values
from svm_engine.training.survey import survey
from svm_engine.training.units import shift_and_factor
lazy from svm_engine.training.moments import moments_of

type Floats = NDArray[np.float64]

_MOST_FILLED_IN = 2**24  # zeros that centring may turn into values, or as many as there are values already


@dataclass(frozen=True)
class Scaled:
    transform: Transform
    matrix: Matrix
    variance: float
    """Of all its entries together, for gamma="scale"; NaN where that is not asked for."""


def prepare(features: Features, weights: Floats, origin: NDArray[np.intp], params: Options) -> Features:
    """What `fit_transform` takes, whole or by rows. Refuses features that it could not transform."""
    if isinstance(features, dict):
        if params.kernel == "precomputed":
            raise InvalidInputError(
                "features: a precomputed kernel is a matrix, not a table of named columns."
            )
        features = survey(features, origin, params)
    elif option := "ignore" if params.ignore else "categorical" if params.categorical else "":
        raise InvalidInputError(
            f"options.{option} names columns, and a matrix has no names. Send a table, or leave it out."
        )
    degree = params.polynomial_features or 1
    centres_all = (
        params.scale in ("standard", "minmax") and _feels_shift(params) and params.task != "one_class"
    )
    if degree > 1 or centres_all:
        matrix = (
            _unscaled(features, weights, params).encode(features) if isinstance(features, dict) else features
        )
        expandable = products.affordable(matrix, degree) if degree > 1 else matrix
        if centres_all:
            _check_room(expandable, products.count_products(matrix.shape[1], degree), params)
    return features


def fit_transform(features: Features, weights: Floats, params: Options, threads: int) -> Scaled:
    if isinstance(features, dict) and not isinstance(features, Surveyed):
        features = survey(features, np.arange(len(weights)), params)
    transform = _unscaled(features, weights, params)
    # A matrix was checked with the plan, and expanding would check it again.
    matrix = transform.expand(features) if isinstance(features, dict) or transform.degree > 1 else features
    if params.scale == "none" and params.gamma != "scale":
        return Scaled(transform, matrix, np.nan)
    moments = moments_of(matrix, weights, threads)
    if not np.isfinite(moments.variance).all():
        raise InvalidInputError(
            "features: some values are so large that their squares overflow. Rescale them."
        )
    if params.scale == "none":
        return Scaled(transform, matrix, _pooled_variance(moments.mean, moments.variance))
    if params.scale == "auto" and params.kernel in ("rbf", "linear"):  # powers of a wild value would overflow
        moments = without_wild_values(moments, matrix, weights)
    shift, factor = shift_and_factor(moments, params.scale or "auto")
    variance = _pooled_variance((moments.mean - shift) * factor, moments.variance * factor**2)
    if params.task == "one_class" and params.kernel != "rbf":
        shift = np.zeros_like(shift)  # such a model measures from the origin
    elif not _feels_shift(params):
        shift = np.where(moments.is_mostly_zero, 0.0, shift)  # the same model, and zeros stay zeros
    _check_room(matrix, int(np.count_nonzero(shift)), params)
    if shift.any() or (factor != 1).any():
        transform = replace(transform, shift=shift, factor=factor)
    return Scaled(transform, transform.scale(matrix, threads), variance)


def _pooled_variance(means: Floats, variances: Floats) -> float:
    """Of all the columns' entries together."""
    apart = means - means.sum() / len(means)
    return float(variances.sum() + apart @ apart) / len(means)


def _unscaled(features: Features, weights: Floats, params: Options) -> Transform:
    degree = params.polynomial_features or 1
    if not isinstance(features, dict):
        return Transform(features.shape[1], [], degree)
    assert isinstance(features, Surveyed)
    columns = fit_columns(features, weights)
    return Transform(len(encoded_names(columns)), columns, degree)


def _feels_shift(params: Options) -> bool:
    """Whether moving the origin changes the model."""
    return params.kernel in ("poly", "sigmoid")


def _check_room(matrix: Matrix, shifted_columns: int, params: Options) -> None:
    if isinstance(matrix, np.ndarray):
        return
    if (values := matrix.shape[0] * shifted_columns) > matrix.nnz + max(matrix.nnz, _MOST_FILLED_IN):
        raise InvalidInputError(
            f'options.scale: "{params.scale}" centres every column for kernel="{params.kernel}", which would '
            f"turn {matrix.nnz:,} non-zero values into {values:,}. "
            'Use scale="auto", which keeps zeros, or the rbf or linear kernel.'
        )
