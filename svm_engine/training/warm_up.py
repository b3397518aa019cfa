"""Small jobs that between them run all of the engine's compiled code."""

from typing import Any

import numpy as np
from scipy import sparse

from svm_engine.control import Control
from svm_engine.data import Dataset
from svm_engine.model import model
from svm_engine.solvers import linear
from svm_engine.training.options import Options
from svm_engine.training.train import train


def warm_up() -> None:
    """Compiles that code, or loads it from the disk cache, so that no job has to."""
    random = np.random.default_rng(0)
    dense = random.normal(size=(1000, 6))
    labels, mostly_zeros = dense[:, 0] > 0, dense * (random.random(dense.shape) < 0.1)
    for rows in (
        dense,
        dense.astype(np.float32),
        mostly_zeros.astype(np.float32),
        sparse.csr_array(mostly_zeros),
    ):
        for scale in "none", "auto":
            _train(rows, labels, scale=scale, tol=0.1)
    _train(dense, labels, tol=1e-11)  # float64 takes over
    _train(dense, labels, kernel="linear")
    _train(dense.round(), labels, tol=0.1)  # rows that repeat
    _train(dense[:100], labels[:100])
    wide = np.repeat(dense, 20, axis=1)  # lines that are worth keeping
    _train(wide, labels, gamma=0.1, tol=0.1)  # most variables are free
    for rows in dense, wide[:100]:
        _train(rows, labels[: len(rows)], nu=0.5, tol=0.1)  # which no batch takes
    for dtype in np.float32, np.float64:
        _train(np.eye(4, dtype=dtype), np.arange(4) % 3, kernel="precomputed")
    model.warm_up()
    linear.warm_up()


def _train(rows: Any, labels: Any, **options: Any) -> None:
    train(Dataset(rows, labels), Options.parse({"threads": 1, **options}), Control())


if __name__ == "__main__":
    warm_up()
