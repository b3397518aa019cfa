"""Whether a model's parts fit together. Compiled code trusts them, and a file can come from anywhere."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from svm_engine.model.columns import encoded_names
from svm_engine.model.model import Model
from svm_engine.model.params import Params


def check_parts(model: Model) -> None:
    """Raises ValueError."""
    params = Params.model_validate(model.report.params, strict=True)
    classes, count = len(model.report.classes), 1
    if classes > 2:
        _require(params.multiclass, "params.multiclass")
        count = classes if params.multiclass == "ovr" else math.comb(classes, 2)
    _check_machines(model, count)
    _check_transform(model)
    _check_calibration(model, params, count)
    _check_report(model, params, count)


def _check_machines(model: Model, count: int) -> None:
    machines = model.machines
    kernel, width, support = machines.kernel, model.transform.output_width, machines.support
    _require(
        1 <= kernel.degree <= 100 and 0 < kernel.gamma < math.inf and math.isfinite(kernel.coef0), "kernel"
    )
    _require(support.ndim == 1 and support.dtype == np.int64 and (support >= 0).all(), "support")
    _require(sparse.issparse(machines.dual_coef), "dual_coef")
    _check_array("intercepts", machines.intercepts, (count,))
    _check_array("dual_coef", machines.dual_coef, (count, len(support)))
    if kernel.name == "precomputed":
        _require(machines.vectors is None and (support < width).all(), "support")
    elif kernel.name != "linear" or machines.vectors is not None:
        _check_array("vectors", machines.vectors, (len(support), width))
    if kernel.name == "linear" or machines.slopes is not None:
        _require(isinstance(machines.slopes, np.ndarray), "slopes")
        _check_array("slopes", machines.slopes, (count, width))


def _check_transform(model: Model) -> None:
    transform = model.transform
    if columns := transform.columns:
        _require(len({column.name for column in columns}) == len(columns), "columns")
        _require(len(encoded_names(columns)) == transform.width, "columns")
    if transform.shift is not None or transform.factor is not None:
        _check_vectors(transform, transform.output_width, "shift", "factor")


def _check_calibration(model: Model, params: Params, count: int) -> None:
    calibration, classes = model.calibration, len(model.report.classes)
    _require(bool(params.probability) == bool(calibration), "params.probability")
    _require(params.threshold is None or (calibration and classes == 2), "params.threshold")
    if calibration:
        _require(classes, "calibration")
        _check_vectors(calibration, count, "gains", "offsets")
        _check_vectors(calibration, classes, "shifts")
        if classes > 2:
            _check_vectors(calibration, classes, "sharpness", "biases")
        else:
            _require(calibration.sharpness is None and calibration.biases is None, "calibration")


def _check_report(model: Model, params: Params, count: int) -> None:
    report, classes = model.report, model.report.classes
    _require(len(set(classes)) == len(classes) >= 2 if report.task == "classify" else not classes, "classes")
    _require(all(-(2**63) <= label < 2**63 for label in classes if isinstance(label, int)), "classes")
    _require(params.task in (None, report.task), "params.task")
    _require(params.kernel in (None, model.machines.kernel.name), "params.kernel")
    _require(report.n_support == len(model.machines.support), "n_support")
    _require(len(report.intercept) in (0, count) and len(report.margin) in (0, count), "intercept")


def _check_vectors(owner: object, length: int, *names: str) -> None:
    for name in names:
        _require(isinstance(getattr(owner, name), np.ndarray), name)
        _check_array(name, getattr(owner, name), (length,))


def _check_array(name: str, array: Any, shape: tuple[int, ...]) -> None:
    _require(array is not None and array.shape == shape and array.dtype.char in "fd", name)
    if isinstance(array, sparse.csr_array):
        _require(array.ndim == 2, name)
        array.check_format(full_check=True)
        _require(array.has_canonical_format, name)
        array = array.data
    _require(np.isfinite(array).all(), name)


def _require(condition: object, part: str) -> None:
    if not condition:
        raise ValueError(f"{part} does not fit the rest of the model")
