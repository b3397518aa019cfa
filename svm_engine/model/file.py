"""The model file: safetensors, so that reading one runs no code.

format, checksum     its number; SHA-256 over the name, type, shape and bytes of every other tensor
header               JSON: the report, the kernel and the other settings
the rest             the arrays of the transform, machines and calibration; a sparse one is four tensors
"""

import hashlib
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field
from safetensors import SafetensorError
from scipy import sparse

from svm_engine.errors import DamagedError
from svm_engine.kernels.function import Kernel
from svm_engine.model.calibration import Calibration
from svm_engine.model.checks import check_parts
from svm_engine.model.machines import Machines
from svm_engine.model.model import Model
from svm_engine.model.report import Report
from svm_engine.model.transform import Transform
from svm_engine.record import Record

FORMAT = 1

type Tensors = dict[str, NDArray[Any]]

_TRANSFORM_ARRAYS = "shift", "factor"
_MACHINE_ARRAYS = "intercepts", "support", "dual_coef", "vectors", "slopes"
_CALIBRATION_ARRAYS = "gains", "offsets", "shifts", "sharpness", "biases"
_SPARSE_PARTS = "data", "indices", "indptr", "shape"


class _Header(Record):
    report: Report
    kernel: Kernel
    tolerance: float = Field(ge=0, allow_inf_nan=False)
    width: int = Field(ge=1, lt=2**31)
    degree: int = Field(ge=1, le=100)


def dumps(model: Model) -> bytes:
    transform, machines = model.transform, model.machines
    header = _Header(
        report=model.report,
        kernel=machines.kernel,
        tolerance=machines.tolerance,
        width=transform.width,
        degree=transform.degree,
    )
    tensors = _flatten(transform, _TRANSFORM_ARRAYS) | _flatten(machines, _MACHINE_ARRAYS)
    if model.calibration:
        tensors |= _flatten(model.calibration, _CALIBRATION_ARRAYS)
    tensors["format"] = np.array([FORMAT])
    tensors["header"] = np.frombuffer(header.model_dump_json().encode(), np.uint8)
    tensors["checksum"] = np.frombuffer(_checksum(tensors), np.uint8)
    return safetensors.numpy.save(tensors)


def loads(data: bytes) -> Model:
    try:
        tensors = safetensors.numpy.load(data)
        if tensors.pop("checksum").tobytes() != _checksum(tensors):
            raise DamagedError("The model file is damaged: its checksum does not match.")
        if (number := tensors["format"].item()) != FORMAT:
            raise DamagedError(f"The model file has format {number}, which needs a later release.")
        header = _Header.model_validate_json(tensors["header"].tobytes())
        scaling, arrays = _gather(tensors, _TRANSFORM_ARRAYS), _gather(tensors, _MACHINE_ARRAYS)
        transform = Transform(header.width, header.report.columns, header.degree, **scaling)
        machines = Machines(header.kernel, tolerance=header.tolerance, **arrays)
        calibration = _gather(tensors, _CALIBRATION_ARRAYS)
        model = Model(header.report, transform, machines, Calibration(**calibration) if calibration else None)
        check_parts(model)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DamagedError(f"The model file is damaged, or is not one: {str(error)[:200]}") from error
    return model


def _checksum(tensors: Tensors) -> bytes:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.str} {tensor.shape}\n".encode())
        digest.update(tensor)
    return digest.digest()


def _flatten(owner: object, names: tuple[str, ...]) -> Tensors:
    tensors: Tensors = {}
    for name in names:
        if sparse.issparse(array := getattr(owner, name)):
            tensors |= {f"{name}.{part}": getattr(array, part) for part in _SPARSE_PARTS}
        elif array is not None:
            tensors[name] = array
    return {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}


def _gather(tensors: Tensors, names: tuple[str, ...]) -> dict[str, Any]:
    arrays: dict[str, Any] = {name: tensors[name] for name in names if name in tensors}
    for name in names:
        if f"{name}.data" in tensors:
            data, indices, indptr, shape = (tensors[f"{name}.{part}"] for part in _SPARSE_PARTS)
            arrays[name] = sparse.csr_array((data, indices, indptr), shape=tuple(shape.tolist()))
    return arrays
