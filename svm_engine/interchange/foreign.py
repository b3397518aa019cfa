"""A model that was trained elsewhere, and how it becomes one of ours."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from svm_engine.data import Matrix
from svm_engine.errors import InvalidInputError
from svm_engine.interchange.pairs import Weights
from svm_engine.kernels.function import Kernel, KernelName
from svm_engine.model.calibration import Calibration
from svm_engine.model.checks import check_parts
from svm_engine.model.machines import Floats, Machines
from svm_engine.model.model import Model
from svm_engine.model.report import Report, Task
from svm_engine.model.transform import Transform

KERNEL_SETTINGS: dict[KernelName, tuple[str, ...]] = {
    "linear": (),
    "poly": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
    "precomputed": (),
}
_DENSE_ABOVE = 0.5  # the share of non-zeros past which a sparse matrix saves nothing


@dataclass
class Foreign:
    """What a reader has found. The fields mean what they do in `Machines` and `Report`."""

    task: Task
    kernel: Kernel
    intercepts: Floats
    dual_coef: Weights
    support: NDArray[Any]
    vectors: Matrix | None = None
    slopes: Floats | None = None
    classes: list[Any] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    n_rows: int = 0
    calibration: Calibration | None = None
    notes: list[str] = field(default_factory=list)

    def calibrate(self, gain: float, offset: float, *, moves_labels: bool) -> None:
        """The log-odds of the second of two classes are  gain · f + offset."""
        shifts = np.array([0.0, 0.0 if moves_labels else -offset])
        self.calibration = Calibration(np.array([gain]), np.array([offset]), shifts)
        self.params["probability"] = True
        if not moves_labels:
            self.params["threshold"] = float(expit(offset))

    def take_sigmoids(self, slopes: Floats, offsets: Floats) -> None:
        """LIBSVM's probA, and its probB as seen from our first class. The labels do not move."""
        if len(self.classes) != 2:
            self.notes.append("Its probabilities were left out: only those of two classes can be imported.")
        elif slopes[0] < 0 and 0 < expit(offsets[0]) < 1:
            self.calibrate(-slopes[0], offsets[0], moves_labels=False)
        else:
            self.notes.append("Its probabilities were left out: they contradict its labels.")

    def unscale_target(self, shift: float, factor: float) -> None:
        """For a model that was trained on  (y − shift) · factor."""
        self.intercepts, self.dual_coef = self.intercepts / factor + shift, self.dual_coef / factor
        if self.slopes is not None:
            self.slopes = self.slopes / factor
        if "epsilon" in self.params:
            self.params["epsilon"] /= factor

    def as_model(self, transform: Transform, source: str) -> Model:
        if not (self.kernel.gamma > 0 and 1 <= self.kernel.degree <= 100):
            raise InvalidInputError(f"This {source} model needs a gamma above 0 and a degree from 1 to 100.")
        machines = self._machines()
        model = Model(self._report(transform, machines, source), transform, machines, self.calibration)
        try:
            check_parts(model)
        except ValueError as error:
            raise InvalidInputError(f"This {source} model cannot be imported: its {error}.") from None
        return model

    def _machines(self) -> Machines:
        vectors, slopes, weights = self.vectors, self.slopes, _canonical(self.dual_coef)
        if vectors is not None and not isinstance(vectors, np.ndarray):
            is_dense = vectors.nnz >= _DENSE_ABOVE * vectors.shape[0] * vectors.shape[1]
            vectors = vectors.toarray() if is_dense else _canonical(vectors)
        if self.kernel.name == "linear" and slopes is None and vectors is not None:
            slopes = (weights @ sparse.csr_array(vectors)).toarray()
        # No rounding is allowed, so that the answers are those that the model gave at home.
        support = self.support.astype(np.int64)
        return Machines(self.kernel, self.intercepts, support, weights, 0.0, vectors, slopes)

    def _report(self, transform: Transform, machines: Machines, source: str) -> Report:
        """The gap needs the training rows, which are not here: so the report vouches for nothing."""
        kernel, intercepts = self.kernel, machines.intercepts
        params = {"task": self.task, "kernel": kernel.name, **self.params}
        params |= {name: getattr(kernel, name) for name in KERNEL_SETTINGS[kernel.name]}
        if transform.degree > 1:
            params["polynomial_features"] = transform.degree
        if machines.slopes is not None:
            intercepts = transform.unscale(machines.slopes, intercepts)[1]
        return Report(
            task=self.task,
            classes=self.classes,
            params=params,
            n_rows=self.n_rows,
            n_features=transform.width,
            columns=transform.columns,
            n_support=len(self.support),
            converged=False,
            stop_reason="imported",
            intercept=intercepts.tolist(),
            notes=[
                f"It was imported from {source}, so how close it is to the optimum is unknown.",
                *self.notes,
            ],
        )


def _canonical(matrix: Any) -> Weights:
    copy = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    copy.sum_duplicates()
    copy.eliminate_zeros()
    return copy
