"""The benchmark sets, prepared in the same way for every contender.

A set is NAME.npz with X_train, y_train, X_test and y_test. Whole-number targets are class labels. A
sparse set holds X_train_data, X_train_indices, X_train_indptr and X_train_shape, and so for X_test.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score, r2_score

DEFAULT_FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data"
# Flags and pixels share one unit already, and centring would fill in their zeros.
DIVISORS = {"w8a": 1.0, "fashion_mnist": 255.0}


class Split(NamedTuple):
    X_train: Any
    y_train: NDArray[Any]
    X_test: Any
    y_test: NDArray[Any]

    @property
    def is_regression(self) -> bool:
        return self.y_train.dtype.kind == "f"

    def score(self, predicted: NDArray[Any]) -> float:
        """R² or accuracy on the test rows."""
        return float((r2_score if self.is_regression else accuracy_score)(self.y_test, predicted))


def load(folder: Path, name: str) -> Split:
    """The set as dense float64, with features and real targets scaled by the training rows."""
    with np.load(folder / f"{name}.npz") as file:
        X_train, X_test = _dense(file, "X_train"), _dense(file, "X_test")
        y_train, y_test = file["y_train"], file["y_test"]
    if name in DIVISORS:
        X_train, X_test = X_train / DIVISORS[name], X_test / DIVISORS[name]
    else:
        X_train, X_test = _standardise(X_train, X_test)
    if y_train.dtype.kind == "f":
        y_train, y_test = _standardise(y_train, y_test)
    return Split(X_train, y_train, X_test, y_test)


def load_as_stored(folder: Path, name: str) -> Split:
    """A sparse set stays sparse and unscaled. Any other is as `load` gives it."""
    with np.load(folder / f"{name}.npz") as file:
        if "X_train" not in file:
            return Split(_sparse(file, "X_train"), file["y_train"], _sparse(file, "X_test"), file["y_test"])
    return load(folder, name)


def curved_classes(rows: int, width: int = 10) -> tuple[NDArray[np.float64], NDArray[np.bool]]:
    """Made up: ten normal features with a wavy boundary. A greater width mixes them, and adds noise."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, 10))
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] > 0
    if width > 10:
        X = X @ random.standard_normal((10, width)) + random.standard_normal((rows, width))
    return X, y


def _dense(file: Mapping[str, Any], key: str) -> NDArray[np.float64]:
    if key in file:
        return np.ascontiguousarray(file[key], dtype=np.float64)
    return _sparse(file, key).toarray()


def _sparse(file: Mapping[str, Any], key: str) -> scipy.sparse.csr_array[np.float64]:
    parts = file[f"{key}_data"], file[f"{key}_indices"], file[f"{key}_indptr"]
    return scipy.sparse.csr_array(parts, shape=tuple(file[f"{key}_shape"]), dtype=np.float64)


def _standardise(train: NDArray[Any], test: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    mean, spread = train.mean(axis=0), train.std(axis=0)
    spread = np.where(spread == 0, 1, spread)
    return (train - mean) / spread, (test - mean) / spread
