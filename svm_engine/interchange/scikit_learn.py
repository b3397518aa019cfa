"""Reads scikit-learn's fitted SVMs, with the steps around them that a model of ours can hold."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, PolynomialFeatures, RobustScaler, StandardScaler
from sklearn.utils.validation import check_is_fitted

from svm_engine.errors import InvalidInputError
from svm_engine.interchange import pairs
from svm_engine.interchange.foreign import KERNEL_SETTINGS, Foreign
from svm_engine.kernels.function import Kernel
from svm_engine.model.columns import ColumnInfo
from svm_engine.model.machines import Floats
from svm_engine.model.model import Model
from svm_engine.model.transform import Transform

_PARAMS = {
    svm.SVC: ("C", "tol"),
    svm.NuSVC: ("nu", "tol"),
    svm.SVR: ("C", "epsilon", "tol"),
    svm.NuSVR: ("C", "nu", "tol"),
    svm.OneClassSVM: ("nu", "tol"),
    svm.LinearSVC: ("C", "loss"),
    svm.LinearSVR: ("C", "epsilon", "loss"),
}


def from_scikit_learn(estimator: Any) -> Model:
    """From a fitted SVM, alone or at the end of a pipeline of PolynomialFeatures and scalers."""
    steps, foreign = _take_apart(estimator)
    names = getattr(steps[0], "feature_names_in_", ())
    transform = Transform(steps[0].n_features_in_, [ColumnInfo(name=name, kind="number") for name in names])
    has_bias = False
    if isinstance(steps[0], PolynomialFeatures):
        products = steps.pop(0)
        if products.interaction_only or not isinstance(products.degree, int) or not products.degree:
            raise InvalidInputError("PolynomialFeatures can be imported only with a plain degree above 0.")
        transform, has_bias = replace(transform, degree=products.degree), products.include_bias
    if len(steps) > 1 and foreign.kernel.name == "precomputed":
        raise InvalidInputError("A precomputed kernel cannot be imported with a scaler before it.")
    shift, factor = _scaling(steps[:-1], steps[-1].n_features_in_)
    if has_bias:
        _fold_first_feature(foreign, float((1 - shift[0]) * factor[0]))
        shift, factor = shift[1:], factor[1:]
    if len(steps) > 1:
        transform = replace(transform, shift=shift, factor=factor)
    return foreign.as_model(transform, "scikit-learn")


def _take_apart(estimator: Any) -> tuple[list[Any], Foreign]:
    """The steps that a row goes through, the SVM last; and what that has learned."""
    if not isinstance(estimator, BaseEstimator):
        raise InvalidInputError(f"A {type(estimator).__name__} is not a scikit-learn model.")
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InvalidInputError(f"This {type(estimator).__name__} is not fitted. Call fit first.") from None
    if isinstance(estimator, FrozenEstimator):
        return _take_apart(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return _take_apart(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        steps, foreign = _take_apart(estimator[-1])
        return [*_flattened(estimator[:-1]), *steps], foreign
    if isinstance(estimator, TransformedTargetRegressor):
        steps, foreign = _take_apart(estimator.regressor_)
        shift, factor = _scaling(_flattened(estimator.transformer_), 1)
        foreign.unscale_target(shift.item(), factor.item())
        return steps, foreign
    if isinstance(estimator, CalibratedClassifierCV):
        return _take_apart_calibrated(estimator)
    return [estimator], _read(estimator)


def _take_apart_calibrated(estimator: Any) -> tuple[list[Any], Foreign]:
    first, *others = estimator.calibrated_classifiers_
    if others or estimator.method != "sigmoid" or len(estimator.classes_) != 2:
        raise InvalidInputError(
            'CalibratedClassifierCV can be imported only with two classes, method="sigmoid" and '
            "ensemble=False. Import the SVM inside it, or train here with probability=True."
        )
    steps, foreign = _take_apart(first.estimator)
    if foreign.calibration:
        raise InvalidInputError("This model is calibrated twice. Import the SVM inside it.")
    foreign.calibrate(-first.calibrators[0].a_, -first.calibrators[0].b_, moves_labels=True)
    return steps, foreign


def _flattened(step: Any) -> list[Any]:
    if isinstance(step, Pipeline):
        return [inner for _, each in step.steps for inner in _flattened(each)]
    return [] if step in (None, "passthrough") else [step]


def _read(estimator: Any) -> Foreign:
    # A subclass may predict in a way of its own, so only the classes themselves are known.
    if type(estimator) not in _PARAMS:
        known = ", ".join(kind.__name__ for kind in _PARAMS)
        raise InvalidInputError(f"A {type(estimator).__name__} cannot be imported; only {known} can.")
    is_liblinear = isinstance(estimator, svm.LinearSVC | svm.LinearSVR)
    foreign = _read_liblinear(estimator) if is_liblinear else _read_libsvm(estimator)
    for name in _PARAMS[type(estimator)]:
        foreign.params[name] = getattr(estimator, name) if name == "loss" else float(getattr(estimator, name))
    if is_classifier(estimator):
        foreign.task, foreign.classes = "classify", np.array(estimator.classes_.tolist()).tolist()
        foreign.params["multiclass"] = "ovr" if is_liblinear else "ovo"
        if len(getattr(estimator, "_probA", ())):  # the public names are deprecated
            foreign.take_sigmoids(estimator._probA, estimator._probB)
    elif not is_regressor(estimator):
        foreign.task = "one_class"
    return foreign


def _read_liblinear(estimator: Any) -> Foreign:
    slopes = np.atleast_2d(_dense(estimator.coef_))
    intercepts, no_weights = estimator.intercept_ + np.zeros(len(slopes)), sparse.csr_array((len(slopes), 0))
    return Foreign("regress", Kernel("linear"), intercepts, no_weights, np.empty(0), slopes=slopes)


def _read_libsvm(estimator: Any) -> Foreign:
    name = estimator.kernel
    if callable(name):
        raise InvalidInputError('A kernel that is a function cannot be imported. Use kernel="precomputed".')
    # Only the private attribute holds the number that gamma="scale" came to.
    settings: dict[str, Any] = {
        "gamma": float(estimator._gamma),
        "degree": int(estimator.degree),
        "coef0": float(estimator.coef0),
    }
    kernel = Kernel(name, **{setting: settings[setting] for setting in KERNEL_SETTINGS[name]})
    if is_classifier(estimator) and len(estimator.n_support_) != len(estimator.classes_):
        raise InvalidInputError(
            "A class had no weight, so scikit-learn mislabels the others. Fit again without its rows."
        )
    packed, intercepts = _dense(estimator.dual_coef_), _dense(estimator.intercept_)
    weights = sparse.csr_array(packed)
    if len(intercepts) > 1:  # with two classes, scikit-learn has already turned the signs our way
        counts = estimator.n_support_
        weights, intercepts = pairs.unpack(packed, counts, intercepts, np.arange(len(counts)))
    vectors = None if name == "precomputed" else estimator.support_vectors_.copy()
    rows = estimator.shape_fit_[0]
    return Foreign("regress", kernel, intercepts, weights, estimator.support_, vectors, n_rows=rows)


def _dense(array: Any) -> Floats:
    return np.array(array.toarray() if hasattr(array, "toarray") else array, dtype=np.float64)


def _scaling(scalers: list[Any], width: int) -> tuple[Floats, Floats]:
    """All of them as one  (x − shift) · factor."""
    shift, factor = np.zeros(width), np.ones(width)
    for centre, spread in [_centre_and_spread(scaler) for scaler in scalers]:  # any refusal comes first
        shift, factor = shift + centre / factor, factor / spread
    return shift, factor


def _centre_and_spread(step: Any) -> tuple[Any, Any]:
    if getattr(step, "clip", False):
        raise InvalidInputError(f"A {type(step).__name__} with clip=True cannot be imported.")
    match step:
        case StandardScaler():
            return step.mean_ if step.with_mean else 0.0, step.scale_ if step.with_std else 1.0
        case RobustScaler():
            return step.center_ if step.with_centering else 0.0, step.scale_ if step.with_scaling else 1.0
        case MinMaxScaler():
            return -step.min_ / step.scale_, 1 / step.scale_
        case MaxAbsScaler():
            return 0.0, step.scale_
    raise InvalidInputError(
        f"The step {type(step).__name__} cannot be imported. Before the SVM there may be PolynomialFeatures, "
        "then StandardScaler, MinMaxScaler, MaxAbsScaler or RobustScaler."
    )


def _fold_first_feature(foreign: Foreign, value: float) -> None:
    """Takes out PolynomialFeatures' constant column, which is `value` in every row once it is scaled."""
    kernel = foreign.kernel
    if foreign.slopes is not None:
        foreign.intercepts = foreign.intercepts + value * foreign.slopes[:, 0]
        foreign.slopes = foreign.slopes[:, 1:]
    elif kernel.name == "linear":
        foreign.intercepts = foreign.intercepts + value**2 * foreign.dual_coef.sum(axis=1)
    elif kernel.name != "rbf":
        foreign.kernel = replace(kernel, coef0=kernel.coef0 + kernel.gamma * value**2)
    if foreign.vectors is not None:
        foreign.vectors = foreign.vectors[:, 1:]
