"""Multicore LIBLINEAR, with the solver that scikit-learn's `dual="auto"` would choose."""

from typing import Any, Self

import numpy as np
from liblinear.liblinearutil import problem, train
from scipy.sparse import csr_matrix

from benchmarks.linear_peers import CORES, TOL

_DUAL = {"hinge": 3, "squared_hinge": 1, "epsilon_insensitive": 13, "squared_epsilon_insensitive": 12}
_PRIMAL = {"squared_hinge": 2, "squared_epsilon_insensitive": 11}
_ONE_THREAD = 12, 13


class LinearSVR:
    own_form = csr_matrix  # it would copy dense rows one by one, in Python

    def __init__(self, loss: str, C: float, epsilon: float = 0.0) -> None:
        self._loss, self._flags = loss, f"-q -B 1 -e {TOL} -c {C} -p {epsilon}"

    def fit(self, X: Any, y: Any) -> Self:
        solver = (_DUAL if X.shape[0] < X.shape[1] else _DUAL | _PRIMAL)[self._loss]
        threads = "" if solver in _ONE_THREAD else f"-m {CORES}"
        self._model = train(y, X, f"{self._flags} -s {solver} {threads}")
        return self

    def predict(self, X: Any) -> Any:
        return self._values(X)[:, 0]

    def _values(self, X: Any) -> Any:
        classes = self._model.nr_class
        weights = np.ctypeslib.as_array(self._model.w, (X.shape[1] + 1, 1 if classes == 2 else classes))
        return X @ weights[:-1] + weights[-1]


class LinearSVC(LinearSVR):
    def predict(self, X: Any) -> Any:
        values, labels = self._values(X), np.array(self._model.get_labels())
        return labels[(np.hstack([values, -values]) if len(labels) == 2 else values).argmax(axis=1)]


# Compiles its converter once for all trials. A whole fit would start OpenMP, which hangs in a fork.
problem(np.arange(2), csr_matrix(np.eye(2)))
