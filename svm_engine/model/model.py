"""A trained model, and prediction with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine import devices
from svm_engine.data import Column, Features, Matrix, as_features, shape_of, take_rows
from svm_engine.errors import InvalidInputError
from svm_engine.kernels.function import Kernel
from svm_engine.model.calibration import Calibration
from svm_engine.model.machines import Floats, Machines
from svm_engine.model.portable import Portable
from svm_engine.model.report import Report
from svm_engine.model.screen import Screen, screen_for
from svm_engine.model.shortcut import Shortcut
from svm_engine.model.transform import Transform
from svm_engine.threads import map_threads, usable_cores
lazy from svm_engine.model.duels import Duels
lazy from svm_engine.model.voting import count_votes

_WORK_PER_PIECE = 1e7  # multiply-adds that repay a piece's overhead
_VALUES_PER_PIECE = 2**18  # so that a piece stays in the cache, and a batch's size does not bound memory
_VALUES_PER_GPU_PIECE = 2**24
_VALUES_PER_DUEL_PIECE = 2**22
_ROWS_PER_DUEL, _WORK_PER_DUEL = 64, 5e7  # for each class, as the rows that try it go together


@dataclass(frozen=True, repr=False)
class Model(Portable):
    """Immutable, and safe to use from several threads."""

    report: Report
    transform: Transform
    machines: Machines
    calibration: Calibration | None = None

    def predict(self, features: Any) -> Column:
        """Labels of the type that was trained on, target values, or 1 for an inlier and −1 for an outlier."""
        return self.answer(features, labels_only=True)[0]

    def decision_function(self, features: Any) -> Floats:
        """Two classes: a value a row, positive for the second. More: a score for each class."""
        return self.answer(features)[1]

    def predict_proba(self, features: Any) -> Floats:
        """Rows by classes."""
        return self.probabilities(self.decision_function(features))

    def probabilities(self, decision_values: Floats) -> Floats:
        """The same, from what `decision_function` or `answer` gave."""
        if self.calibration is None:
            fix = "Train it with probability=True." if self.report.classes else "Only classifiers have them."
            raise InvalidInputError(f"probabilities: this model has none. {fix}")
        return np.exp(self.calibration.log_probabilities(decision_values))

    def answer(self, features: Any, labels_only: bool = False) -> tuple[Column, Floats]:
        """The predictions and the decision values at once.

        With `labels_only`, the values may be any that give the same predictions.
        """
        decisions = self._decisions(as_features(features), labels_only)
        if self.report.task == "regress":
            return decisions, decisions
        if decisions.size == 1:  # a third of one row's time would go to NumPy's comparing and indexing
            return self._lone_labels[decisions.item() > 0].copy(), decisions
        return self._labels[choose_classes(decisions)], decisions

    def _decisions(self, features: Features, labels_only: bool = False) -> Floats:
        count, step = shape_of(features)[0], self._rows_per_piece
        if count <= step:
            shortcut = self._shortcut
            if count <= shortcut.most_rows and (values := shortcut.values(features)) is not None:
                return self._decisions_of(values)
            return self.decide(self.transform.apply(features))
        if not self.machines.device and self._repays_a_gpu(count):
            return self._on_gpu._decisions(features)
        decide, step = self._to_labels(count) if labels_only and not self.calibration else (self.decide, step)

        def piece(at: int) -> Floats:
            return decide(self.transform.apply(take_rows(features, slice(at, at + step)), first_row=at))

        threads = 1 if self.machines.device else usable_cores()
        return np.concatenate(map_threads(piece, range(0, count, step), threads))

    def _to_labels(self, count: int) -> tuple[Callable[[Matrix], Floats], int]:
        """The quickest way to the labels of that many rows, and how many it takes at once."""
        classes, step = len(self.report.classes), self._rows_per_piece
        if classes == 2:
            return self._screen or self.decide, step
        if self.report.params.get("multiclass") == "ovo":
            most = _VALUES_PER_DUEL_PIECE / (len(self.machines.intercepts) + self.transform.output_width)
            rows = math.ceil(count / usable_cores() / math.ceil(count / usable_cores() / most))
            each = rows / classes
            if each >= _ROWS_PER_DUEL and each * self.work_per_row >= _WORK_PER_DUEL and self._duels:
                return self._duels, rows
        return self.decide, step

    def _repays_a_gpu(self, rows: int) -> bool:
        machines = self.machines
        if machines.vectors is None or machines.slopes is not None:
            return False
        return devices.predicts_on_gpu(rows * self.work_per_row, len(machines.support) * self._gpu_width)

    @property
    def _gpu_width(self) -> int:
        """The values that a GPU holds for each row or support vector."""
        return self.transform.output_width + len(self.machines.intercepts)

    @cached_property
    def _on_gpu(self) -> Model:
        return replace(self, machines=replace(self.machines, device=devices.GPU))

    def decide(self, matrix: Matrix) -> Floats:
        """The decision values of rows that are already transformed."""
        return self._decisions_of(self.machines(matrix))

    def _decisions_of(self, values: Floats) -> Floats:
        classes, multiclass = len(self.report.classes), self.report.params.get("multiclass")
        return decisions_of(values, classes, multiclass, self.calibration)

    @cached_property
    def _shortcut(self) -> Shortcut:
        return Shortcut(self.transform, self.machines)

    @cached_property
    def _screen(self) -> Screen | None:
        return screen_for(self.machines)

    @cached_property
    def _duels(self) -> Duels | None:
        duels = self.machines.expansion and Duels(self.machines, len(self.report.classes))
        return duels if duels and duels.pays else None

    @cached_property
    def _rows_per_piece(self) -> int:
        if self.machines.device:
            return max(1, _VALUES_PER_GPU_PIECE // self._gpu_width)
        widest = max(len(self.machines.intercepts), min(self.transform.output_width, 1024))
        rows = min(max(256, _WORK_PER_PIECE / (1 + self.work_per_row)), _VALUES_PER_PIECE / widest)
        return 64 * max(1, int(rows / 64))

    @cached_property
    def _labels(self) -> Column:
        classes = self.report.classes or [-1, 1]
        return np.array(classes, dtype=object if isinstance(classes[0], str) else None)

    @cached_property
    def _lone_labels(self) -> list[Column]:
        return list(self._labels[:, None])

    @property
    def coef(self) -> Floats | None:
        """Linear models: machines by features, in the caller's own units."""
        slopes = self.machines.slopes
        return None if slopes is None else self.transform.unscale(slopes, self.machines.intercepts)[0]

    @property
    def intercept(self) -> Floats:
        return np.array(self.report.intercept)

    @property
    def support(self) -> NDArray[np.int64]:
        """Each support vector's row of the training data."""
        return self.machines.support

    @property
    def support_vectors(self) -> Matrix:
        """As the kernel sees them, which is after scaling."""
        if self.machines.vectors is None:
            raise InvalidInputError(
                "This model needs no support vectors; `support` gives their training rows."
            )
        return self.machines.vectors

    @property
    def dual_coef(self) -> Floats:
        """Machines by support vectors."""
        return self.machines.dual_coef.toarray()

    @cached_property
    def work_per_row(self) -> float:
        return self.machines.work_per_row

    @property
    def nbytes(self) -> int:
        """Roughly, with the copies that prediction keeps."""
        parts = self.machines.vectors, self.machines.slopes, self.machines.dual_coef, self.transform.shift
        # Of sparse support vectors there is a copy more, and perhaps a dense one.
        sizes = (min(3 * part.size, math.prod(part.shape)) for part in parts if part is not None)
        return 4096 + 24 * sum(sizes)


def decisions_of(
    values: NDArray[Any], classes: int, multiclass: str | None, calibration: Calibration | None = None
) -> Floats:
    """From each machine's values, which are machines by rows."""
    if calibration:
        return calibration.decide(values, pairwise=multiclass == "ovo")
    if len(values) == 1:
        return values[0]  # type: ignore[no-any-return]
    if multiclass == "ovr":
        return values.T
    return count_votes(np.ascontiguousarray(values, np.float64), classes)


def choose_classes(decisions: Floats) -> NDArray[np.intp]:
    return (decisions > 0).astype(np.intp) if decisions.ndim == 1 else decisions.argmax(axis=1)


def warm_up() -> None:
    """Compiles the prediction code, or loads it from the disk cache."""
    count_votes(np.zeros((3, 1)), 3)
    count = 100  # enough support vectors for float32
    weights = sparse.csr_array(np.ones((1, count)))
    for vectors in np.eye(count), np.linspace(0, 1, 8 * count).reshape(count, 8):
        for tolerance in 1.0, 0.0:
            machines = Machines(Kernel("rbf"), np.zeros(1), np.arange(count), weights, tolerance, vectors)
            for rows in vectors, vectors[:1], vectors.astype(np.float32), sparse.csr_array(vectors):
                machines(rows)
