"""Whether a model's parts fit together. Compiled code trusts them, and a file can come from anywhere."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from svm_engine.model.model import Model


def check_parts(model: Model) -> None:
    """Raises ValueError."""
    report, transform, machines = model.report, model.transform, model.machines
    kernel, width, support = machines.kernel, transform.output_width, machines.support
    classes = len(report.classes)
    _require(classes >= 2 if report.task == "classify" else classes == 0, "classes")
    count = 1
    if classes > 2:
        count = {"ovr": classes, "ovo": math.comb(classes, 2)}[report.params["multiclass"]]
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
    if transform.shift is not None or transform.factor is not None:
        _check_array("shift", transform.shift, (width,))
        _check_array("factor", transform.factor, (width,))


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
