"""Writes a model for `svm-predict`, and its scaling for `svm-scale -r`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from scipy import sparse

from svm_engine.errors import InvalidInputError, quoted
from svm_engine.interchange import pairs
from svm_engine.interchange.foreign import KERNEL_SETTINGS
from svm_engine.interchange.libsvm_text import KERNELS, spelled
from svm_engine.interchange.pairs import Weights
from svm_engine.interchange.ranges import write_ranges
from svm_engine.model.machines import Floats, Machines
from svm_engine.model.model import Model

# The ν forms differ only in how they are trained.
_TYPES = {"classify": "c_svc", "regress": "epsilon_svr", "one_class": "one_class"}
_KERNEL_TYPES = {ours: theirs for theirs, ours in KERNELS.items()}


class LibsvmFiles(NamedTuple):
    model: str
    ranges: str | None
    """None if the model takes its features as they are."""


def to_libsvm(model: Model, *, index_base: int = 1) -> LibsvmFiles:
    """The texts of the files, for data whose features count from `index_base`."""
    if obstacle := next(_obstacles(model, index_base), None):
        raise InvalidInputError(f"LIBSVM's format cannot express this model: {obstacle}. Export to ONNX.")
    shift, factor = model.transform.shift, model.transform.factor
    ranges = None if shift is None or factor is None else write_ranges(shift, factor)
    return LibsvmFiles("".join(f"{line}\n" for line in _lines(model, index_base)), ranges)


def _obstacles(model: Model, index_base: int) -> Iterator[str]:
    for column in model.transform.columns:
        if column.kind == "category":
            yield f"the column {quoted(column.name)} holds categories"
    if model.transform.degree > 1:
        yield "it has polynomial features"
    if model.calibration and len(model.report.classes) > 2:
        yield "its labels follow probabilities over more than two classes"
    if index_base == 0 and model.transform.shift is not None:
        yield "its features count from 0, and svm-scale leaves feature 0 out"
    for label in model.report.classes:
        if isinstance(label, str) or label != int(label) or not -(2**31) <= label < 2**31:
            yield f"the label {quoted(label)} is not a 32-bit whole number"


def _lines(model: Model, index_base: int) -> Iterator[str]:
    kernel, classes = model.machines.kernel, model.report.classes
    yield f"svm_type {_TYPES[model.report.task]}"
    yield f"kernel_type {_KERNEL_TYPES[kernel.name]}"
    yield from (f"{name} {spelled(getattr(kernel, name))}" for name in KERNEL_SETTINGS[kernel.name])
    yield f"nr_class {max(2, len(classes))}"
    weights, vectors = _expansion(model.machines)
    if classes:
        weights, rho = _against_one(model, weights)
        packed, counts, chosen = pairs.pack(weights, len(classes))
        vectors = vectors[chosen]
    else:
        packed, rho = weights.toarray(), -model.machines.intercepts
    yield f"total_sv {vectors.shape[0]}"
    yield f"rho {spelled(*rho)}"
    if classes:
        yield f"label {spelled(*map(float, classes))}"
        if model.calibration:
            first, second = model.calibration.shifts
            yield from ("probA -1", f"probB {spelled(first - second)}")
        yield f"nr_sv {spelled(*counts)}"
    yield "SV"
    yield from _vector_lines(packed, vectors, 0 if kernel.name == "precomputed" else index_base)


def _expansion(machines: Machines) -> tuple[Weights, Any]:
    """The weights and their vectors. A linear machine needs only one vector, its slope."""
    if machines.slopes is not None:
        return sparse.eye_array(len(machines.slopes), format="csr"), sparse.csr_array(machines.slopes)
    if machines.vectors is None:
        return machines.dual_coef, sparse.csr_array(machines.support[:, None] + 1.0)
    return machines.dual_coef, sparse.csr_array(machines.vectors)


def _against_one(model: Model, weights: Weights) -> tuple[Weights, Floats]:
    """LIBSVM only votes. The highest of one-against-rest scores wins every vote on their differences."""
    classes, intercepts = len(model.report.classes), model.machines.intercepts
    if calibration := model.calibration:  # the values become the log-odds that decide the label
        return weights * calibration.gains[0], calibration.decide(intercepts[:, None], pairwise=True)
    if classes == 2 or model.report.params["multiclass"] == "ovo":
        return weights, intercepts
    first, second = pairs.pairs_of(classes)
    return weights[second] - weights[first], intercepts[second] - intercepts[first]


def _vector_lines(packed: Floats, vectors: Any, first_index: int) -> Iterator[str]:
    for coefficients, start, end in zip(packed.T, vectors.indptr, vectors.indptr[1:], strict=False):
        entries = zip(vectors.indices[start:end] + first_index, vectors.data[start:end], strict=True)
        yield " ".join([spelled(*coefficients), *(f"{index}:{spelled(value)}" for index, value in entries)])
