"""Times a peer's estimators inside the peer's own environment, which has an older Python.

`python -m benchmarks.peer_process MODULE` reads one request from each line of its input and answers with
the trial's exit code. Trials are forks, so stopping one does not cost another import of the library.
"""

import importlib
import json
import multiprocessing
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from benchmarks.timing import best_run, best_run_or_die

WARM_UP_ROWS = 200


def trial(model: Any, folder: Path, dtype: str, limit: float) -> None:
    """Fits and predicts the arrays in `folder`, and leaves the result there. A limit of 0 is none."""
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is no answer
    X, X_test = (load_rows(folder / key).astype(dtype) for key in ("X_train", "X_test"))
    if hasattr(model, "own_form"):
        X = model.own_form(X)
    y = np.load(folder / "y_train.npy")
    warm_up(model, X, y)
    fit = best_run_or_die(lambda: model.fit(X, y), limit)
    predict = best_run(lambda: model.predict(X_test))
    np.savez(folder / "result.npz", fit=fit.seconds, predict=predict.seconds, predicted=predict.result)


def load_rows(stem: Path) -> Any:
    if stem.with_suffix(".npz").exists():
        return scipy.sparse.csr_matrix(scipy.sparse.load_npz(stem.with_suffix(".npz")))
    return np.load(stem.with_suffix(".npy"))


def warm_up(model: Any, X: Any, y: Any) -> None:
    """Lets the peer load its native code and start its threads before the clock runs."""
    rows = np.argsort(y)[np.linspace(0, len(y) - 1, WARM_UP_ROWS, dtype=int)]
    model.fit(X[rows], y[rows]).predict(X[rows])


def main() -> None:
    estimators = importlib.import_module(sys.argv[1])
    print("ready", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        model = getattr(estimators, request["estimator"])(**request["params"])
        arguments = model, Path(request["folder"]), request["dtype"], request["limit"]
        child = multiprocessing.get_context("fork").Process(target=trial, args=arguments)
        child.start()
        child.join()
        print(child.exitcode, flush=True)


if __name__ == "__main__":
    main()
