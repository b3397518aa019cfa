"""Small jobs that between them run all of the engine's compiled code."""

from typing import Any

import numpy as np
from scipy import sparse

from svm_engine.control import Control
from svm_engine.data import Dataset
from svm_engine.model import model
from svm_engine.solvers import coordinate, newton, newton_steps
from svm_engine.solvers.hessian import Factored
from svm_engine.solvers.problem import Problem
from svm_engine.solvers.rows import Rows
from svm_engine.solvers.smoothing import SmoothedLoss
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
    _warm_up_linear_solvers()


def _warm_up_linear_solvers() -> None:
    labels = np.array([1.0, -1.0, 1.0, -1.0])
    dense = np.column_stack([labels, np.arange(4.0)])
    problem = Problem(np.arange(4), labels, labels.clip(max=0), labels.clip(min=0), np.zeros(4), np.zeros(4))
    for features in dense, sparse.csr_array(dense):
        newton.solve(features, problem, 1e-4, Control())
        coordinate.solve(features, problem, 1e-4, Control())
        # What larger problems, and gradient descent, call from Python.
        rows, loss = Rows(features, Control()), SmoothedLoss.of(problem, np.zeros(4), 2.0)
        state = newton_steps.first_state(rows, loss, np.zeros(3))
        newton_steps.run(rows, Factored.of(rows), state, 0.0, roughly=False, steps=1)
        rows.combine_squares(labels)
    loss.move((labels, 0.0, 0.0), 0.1)
    loss.settle()
    loss.objective(0.0)
    loss.end_round(0.0, 0.0, 0.1)


def _train(rows: Any, labels: Any, **options: Any) -> None:
    train(Dataset(rows, labels), Options.parse({"threads": 1, **options}), Control())


if __name__ == "__main__":
    warm_up()
