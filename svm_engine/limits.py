"""Bounds on what a request may cost. Each is checked from sizes alone, before the memory is spent."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy import numpy as np

from svm_engine.errors import LimitError
lazy from svm_engine.data import Dataset, shape_of
lazy from svm_engine.model.model import Model
lazy from svm_engine.training import plan
lazy from svm_engine.training.options import Options
lazy from svm_engine.training.tuning.folds import NEVER_HELD_OUT

MB = 1 << 20
NUMBER_BYTES = 8
_BYTES_PER_MACHINE = 1024  # its intercept, its part of the report, and a few support vectors
_BYTES_PER_HELD_OUT_VALUE = 12  # a decision value, and the copies that are made of it


def _limit(default: int, about: str, most: int = 2**31 - 1) -> Any:
    return field(default=default, metadata={"about": about, "most": most})


def _usable_memory() -> int:
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # no container, or one whose limit is "max"
        return min(machine, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return machine


@dataclass(frozen=True)
class Limits:
    """The server takes each as a setting: `upload_mb` is `--max-upload-mb`."""

    message_mb: int = _limit(256, "the size of one request", most=2047)
    answer_mb: int = _limit(512, "the size of one answer", most=2047)
    upload_mb: int = _limit(32_768, "the size of one uploaded dataset")
    model_mb: int = _limit(4096, "the size of an imported model, or of the machines that a job asks for")
    rows: int = _limit(100_000_000, "rows in one dataset or request")
    features: int = _limit(2**25, "columns in one dataset or model")
    classes: int = _limit(10_000, "classes of one model")
    expanded_features: int = _limit(2**21, "columns after polynomial_features", most=2**22)
    grid: int = _limit(10_000, "settings in one search")
    queue: int = _limit(10_000, "jobs that wait for a worker")
    calls: int = _limit(10_000, "calls in flight, open streams included")
    job_seconds: int = _limit(86_400, "the time that one job may train")
    job_memory_mb: int = _limit(int(0.8 * _usable_memory() / MB), "what a job adds to its worker's memory")

    def check_shape(self, rows: int, columns: int) -> None:
        if rows > self.rows:
            raise self._past("rows", f"features: there are {rows:,} rows", "Send fewer")
        if columns > self.features:
            raise self._past(
                "features", f"features: there are {columns:,} columns", "Leave out those that are always zero"
            )

    def check_answer(self, size: int) -> None:
        if size > self.answer_mb * MB:
            what = f"features: the answer would take {_megabytes(size)}"
            raise self._past("answer_mb", what, "Send fewer rows at a time")

    def check_upload(self, size: int) -> None:
        if size > self.upload_mb * MB:
            raise self._past("upload_mb", f"chunk: the upload has reached {_megabytes(size)}", "Send less")

    def check_model_file(self, size: int) -> None:
        if size > self.model_mb * MB:
            what = f"data: the model file has reached {_megabytes(size)}"
            raise self._past("model_mb", what, "Import a smaller model")

    def check_model(self, model: Model) -> None:
        """For a file from outside: a small one can declare any width, and its first prediction would pay."""
        self.check_shape(0, model.transform.width)
        self._check_classes(len(model.report.classes))
        self._expanded(model.transform.width, model.transform.degree)

    def check_training(self, dataset: Dataset, options: Options) -> None:
        """Also refuses all that `plan.check` does. A table counts by its columns, before any are one-hot."""
        rows, columns = shape_of(dataset.features)
        self.check_shape(rows, columns)
        self._check_grid(options)
        width = self._expanded(max(1, columns - len(options.ignore or ())), options.polynomial_features or 1)
        if isinstance(dataset.features, np.ndarray):
            self._check_matrix(rows, width)
        planned = plan.check(dataset, options)
        classes, params = len(planned.examples.classes), planned.params
        self._check_classes(classes)
        machines = 1 if classes <= 2 else classes if params.multiclass == "ovr" else math.comb(classes, 2)
        self._check_machines(machines, width, params)
        if (folds := planned.folds) is not None:  # calibration pools all folds; a score needs one at a time
            largest = int(np.bincount(folds[folds != NEVER_HELD_OUT]).max())
            self._check_held_out(machines, len(folds) if params.probability else largest)

    def _check_grid(self, options: Options) -> None:
        grid = options.given().get("tune")
        if isinstance(grid, dict) and (settings := math.prod(map(len, grid.values()))) > self.grid:
            raise self._past("grid", f"options.grid: there are {settings:,} settings", "Give fewer values")

    def _check_classes(self, classes: int) -> None:
        if classes > self.classes:
            what = f"targets: there are {classes:,} classes"
            raise self._past("classes", what, 'If they are amounts, ask for task="regress"')

    def _expanded(self, columns: int, degree: int) -> int:
        width = math.comb(columns + degree, degree) - 1
        if degree > 1 and width > self.expanded_features:
            what = f"options.polynomial_features: degree {degree} of {columns:,} columns makes too many"
            raise self._past("expanded_features", what, 'Lower it, or use kernel="poly"')
        return width

    def _check_machines(self, machines: int, width: int, params: Options) -> None:
        slope = width * NUMBER_BYTES if params.kernel == "linear" else 0
        if (size := machines * (_BYTES_PER_MACHINE + slope)) > self.model_mb * MB:
            what = f"targets: {machines:,} machines of {width:,} columns would take {_megabytes(size)}"
            raise self._past("model_mb", what, 'Use fewer columns or classes, or multiclass="ovr"')

    def _check_held_out(self, machines: int, rows: int) -> None:
        if (size := machines * rows * _BYTES_PER_HELD_OUT_VALUE) > self.job_memory_mb * MB:
            what = (
                f"options: probability, cv and tune hold the values of {machines:,} machines "
                f"on {rows:,} rows, which take {_megabytes(size)}"
            )
            raise self._past("job_memory_mb", what, 'Use fewer rows or classes, or multiclass="ovr"')

    def _check_matrix(self, rows: int, width: int) -> None:
        if (size := rows * width * NUMBER_BYTES) > self.job_memory_mb * MB:
            what = f"features: {rows:,} rows of {width:,} columns take {_megabytes(size)} to train on"
            raise self._past("job_memory_mb", what, "Use fewer rows or columns")

    def _past(self, name: str, what: str, fix: str) -> LimitError:
        return LimitError(
            f"{what}, and the limit is {getattr(self, name):,}. {fix}, or raise {flag_of(name)}."
        )


def flag_of(limit: str) -> str:
    return "--max-" + limit.replace("_", "-")


def _megabytes(size: int) -> str:
    return f"{math.ceil(size / MB):,} MB"
