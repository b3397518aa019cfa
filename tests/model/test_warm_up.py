"""A server's first prediction must not wait for the compiler."""

import pickle
import subprocess
import sys

from tests.harness.engine import blobs, fit

PROGRAM = """
import pickle, sys
from svm_engine.kernels import panels, sweeps
from svm_engine.model.model import warm_up

models, X = pickle.load(sys.stdin.buffer)
warm_up()
known = [len(function.signatures) for function in (panels._expand, sweeps.expand)]
for model in models:
    model.predict(X), model.predict(X[:1])
print(known == [len(function.signatures) for function in (panels._expand, sweeps.expand)])
"""


def test_it_covers_both_precisions_for_one_row_and_many():
    X, y = blobs(0, rows=600)
    models = fit(X, y), fit(X[:20], y[:20])
    assert [model.machines.expansion.is_single for model in models] == [True, False]
    assert (
        subprocess.check_output([sys.executable, "-c", PROGRAM], input=pickle.dumps((models, X))) == b"True\n"
    )
