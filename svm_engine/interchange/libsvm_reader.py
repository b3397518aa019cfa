"""Reads what `svm-train` writes: settings, a line "SV", then each vector after its coefficients."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from svm_engine.errors import InvalidInputError, quoted
from svm_engine.interchange import pairs
from svm_engine.interchange.foreign import KERNEL_SETTINGS, Foreign
from svm_engine.interchange.libsvm_text import KERNELS, MOST_FEATURES, Lines, number, numbers, whole
from svm_engine.interchange.ranges import Ranges, read_ranges
from svm_engine.kernels.function import Kernel
from svm_engine.model.machines import Floats
from svm_engine.model.model import Model
from svm_engine.model.report import Task
from svm_engine.model.transform import Transform

type Header = dict[str, Any]

_TASKS: dict[str, Task] = {
    "c_svc": "classify",
    "nu_svc": "classify",
    "one_class": "one_class",
    "epsilon_svr": "regress",
    "nu_svr": "regress",
}


def from_libsvm(model: str, ranges: str | None = None, *, n_features: int | None = None) -> Model:
    """From the texts of a model file and of the range file that `svm-scale -s` saved.

    Neither tells how many features there are. The default is as many as they mention.
    """
    lines = Lines(model, "LIBSVM model")
    with lines.reading():
        header = _read_header(lines)
        packed, vectors = _read_vectors(lines, header)
        if not model.rstrip(" ").endswith("\n"):
            raise ValueError("the last line has no line break, so the file may have been cut short")
    foreign, scaling = _foreign(header, packed), None if ranges is None else read_ranges(ranges)
    if foreign.kernel.name == "precomputed":
        transform = _place_rows(foreign, vectors, scaling, n_features)
    else:
        transform = _place_vectors(foreign, vectors, scaling, n_features)
    if scaling and scaling.target:
        if foreign.task == "classify":
            raise InvalidInputError("The range file scales the target (-y), but the model is a classifier.")
        if foreign.task == "regress":
            foreign.unscale_target(*scaling.target)
    return foreign.as_model(transform, "LIBSVM")


def _read_header(lines: Lines) -> Header:
    header: Header = {}
    while (words := lines.take()) != ["SV"]:
        header[words[0]] = _setting(words[0], words[1:], header.get("nr_class", 2))
    needed = ["svm_type", "kernel_type", "nr_class", "total_sv", "rho"]
    needed += KERNEL_SETTINGS[header.get("kernel_type", "linear")]
    needed += ["label", "nr_sv"] if header.get("svm_type") == "classify" else []
    if missing := [name for name in needed if name not in header]:
        raise ValueError(f"{missing[0]} is missing before SV")
    if sum(header.get("nr_sv", [header["total_sv"]])) != header["total_sv"]:
        raise ValueError("nr_sv does not add up to total_sv")
    if len(header["rho"]) != math.comb(header["nr_class"], 2):
        raise ValueError("rho does not have a value for each pair of classes")
    return header


def _setting(name: str, words: list[str], classes: int) -> Any:
    match name, words:
        case "svm_type", [word] if word in _TASKS:
            return _TASKS[word]
        case "kernel_type", [word] if word in KERNELS:
            return KERNELS[word]
        case "nr_class", ["1"]:
            raise ValueError("the model was trained on a single class")
        case "nr_class", [word]:
            return whole(word, 2)
        case "degree", [word]:
            return whole(word, 1, 100)
        case "total_sv", [word]:
            return whole(word)
        case "gamma" | "coef0", [word]:
            return number(word)
        case "rho" | "probA" | "probB", _:
            return np.array(numbers(words, math.comb(classes, 2)))
        case "label", _ if len(set(words)) == len(words) == classes:
            return [whole(word, -(2**31), 2**31) for word in words]
        case "nr_sv", _ if len(words) == classes:
            return [whole(word) for word in words]
        case "prob_density_marks", _:
            return words
        case "solver_type", _:
            raise ValueError("this is a LIBLINEAR model; only those of LIBSVM's svm-train can be read")
    raise ValueError(f"{quoted(' '.join([name, *words]))} is not a setting that svm-train writes")


def _read_vectors(lines: Lines, header: Header) -> tuple[Floats, sparse.csr_array[np.float64]]:
    """The packed coefficients, and the vectors with each feature in the column of its index."""
    count = header["nr_class"] - 1
    packed, values, indices, starts = [], [], [], [0]
    for words in lines:
        packed.append(numbers(words[:count], count))
        previous = -1
        for word in words[count:]:
            index, _, value = word.partition(":")
            previous = whole(index, previous + 1)
            indices.append(previous)
            values.append(number(value))
        starts.append(len(values))
    if len(packed) != header["total_sv"]:
        raise ValueError(f"there are {len(packed)} support vectors, but total_sv is {header['total_sv']}")
    shape = len(packed), max(indices, default=0) + 1
    vectors = sparse.csr_array((np.array(values), np.array(indices, np.int64), starts), shape=shape)
    return np.reshape(packed, (-1, count)).T, vectors


def _foreign(header: Header, packed: Floats) -> Foreign:
    name, task, intercepts = header["kernel_type"], header["svm_type"], -header["rho"]
    kernel = Kernel(name, **{setting: header[setting] for setting in KERNEL_SETTINGS[name]})
    foreign = Foreign(task, kernel, intercepts, sparse.csr_array(packed), np.arange(packed.shape[1]))
    if task == "classify":
        labels = header["label"]
        foreign.dual_coef, foreign.intercepts = pairs.unpack(packed, header["nr_sv"], intercepts, labels)
        foreign.classes, foreign.params = sorted(labels), {"multiclass": "ovo"}
        if "probA" in header and "probB" in header:
            foreign.take_sigmoids(header["probA"], header["probB"] * (1 if labels[0] < labels[1] else -1))
    elif "probA" in header or "prob_density_marks" in header:
        foreign.notes.append("Its probability information was left out: only classifiers have any here.")
    return foreign


def _place_rows(foreign: Foreign, vectors: Any, scaling: Ranges | None, wanted: int | None) -> Transform:
    """With a precomputed kernel, a vector is only its training row's number, as feature 0."""
    if scaling:
        raise InvalidInputError("A precomputed kernel cannot be scaled. Leave the range file out.")
    rows = vectors[:, [0]].toarray().ravel()
    if not ((rows >= 1) & (rows <= MOST_FEATURES) & (rows % 1 == 0)).all():
        raise InvalidInputError(
            "With a precomputed kernel, each support vector must be 0:ROW, counted from 1."
        )
    foreign.support = rows.astype(np.int64) - 1
    return Transform(_width(int(foreign.support.max(initial=0)) + 1, wanted))


def _place_vectors(foreign: Foreign, vectors: Any, scaling: Ranges | None, wanted: int | None) -> Transform:
    """Features count from 1, unless there is a feature 0."""
    used = set(np.unique(vectors.indices).tolist())
    if scaling and (unscaled := used - scaling.features.keys()):
        raise InvalidInputError(
            f"The model uses feature {min(unscaled)}, which the range file lacks. "
            "Give the range file of the data that it was trained on."
        )
    vectors = vectors if 0 in used else vectors[:, 1:]
    width = _width(max(1, vectors.shape[1], *(scaling.features if scaling else ())), wanted)
    vectors.resize(vectors.shape[0], width)
    foreign.vectors = vectors
    if scaling is None:
        return Transform(width)
    shift, factor = scaling.arrays(width)
    return Transform(width, shift=shift, factor=factor)


def _width(mentioned: int, wanted: int | None) -> int:
    if wanted is not None and not mentioned <= wanted <= MOST_FEATURES:
        raise InvalidInputError(
            f"The number of features must be from {mentioned:,}, which the model uses, "
            f"to {MOST_FEATURES:,}; not {wanted:,}."
        )
    return wanted or mentioned
