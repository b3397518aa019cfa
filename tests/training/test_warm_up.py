"""A worker's first job must not wait for the compiler, or even for its cache."""

import subprocess
import sys

PROGRAM = """
from numba.core import event
from scipy import sparse
from svm_engine.training.warm_up import warm_up
from tests.harness.engine import blobs, fit, wave

X, y = blobs(0, rows=3000, width=8, classes=3)
warm_up()
with event.install_recorder("numba:compiler_lock") as recorder:
    for rows in X, X.astype("float32"), sparse.csr_array(X * (X > 1)), X.repeat(10, axis=1):
        for options in {"multiclass": "ovr", "C": 30}, {"kernel": "linear"}, {"nu": 0.9}, {"cv": 2}:
            fit(rows, y, **options).predict(rows)
    fit(X.repeat(30, axis=1), y, kernel="linear", solver="newton")  # too large for compiled steps
    fit(X, y, kernel="linear", solver="gd")
    fit(*wave(0)).predict(X[:1, :3])
print(len(recorder.buffer))
"""


def test_ordinary_jobs_need_no_more_compiled_code():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM]) == b"0\n"
