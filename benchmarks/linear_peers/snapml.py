"""Snap ML, which has no support vector regression."""

from typing import Any

from snapml import SupportVectorMachine

from benchmarks.linear_peers import CORES, TOL


def LinearSVC(loss: str, C: float) -> Any:
    return SupportVectorMachine(loss=loss, regularizer=1 / C, fit_intercept=True, tol=TOL, n_jobs=CORES)
