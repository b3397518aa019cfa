"""Times scikit-learn's GridSearchCV and CalibratedClassifierCV over a peer, in the peer's own environment.

`python -m benchmarks.tuning_peer REQUEST` reads the arrays in the request's folder, and leaves its figures
there as result.json.
"""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

from benchmarks.peer_process import warm_up
from benchmarks.timing import best_run, timed


def best_spread(model: Any, folds: Any, X: Any, y: Any) -> int | None:
    """Whichever uses the cores better: a process for each, or the library's own threads."""

    def seconds(jobs: int | None) -> float:
        search = GridSearchCV(model, {}, cv=list(folds.split(X, y))[:4], n_jobs=jobs, refit=False)
        return min(timed(lambda: search.fit(X, y)).seconds for _ in range(2))  # the first starts processes

    return min((-1, None), key=seconds)


def main() -> None:
    request = json.loads(sys.argv[1])
    folder, is_classifier = Path(request["folder"]), request["estimator"] == "SVC"
    X, X_test = (np.load(folder / f"{key}.npy").astype(request["dtype"]) for key in ("X_train", "X_test"))
    y, y_test = np.load(folder / "y_train.npy"), np.load(folder / "y_test.npy")
    estimators = importlib.import_module(request["library"])
    model = getattr(estimators, request["estimator"])(**request["params"])
    folds = (StratifiedKFold if is_classifier else KFold)(request["folds"], shuffle=True, random_state=0)
    warm_up(model, X, y)
    jobs = best_spread(model, folds, X, y)

    search = timed(lambda: GridSearchCV(model, request["grid"], cv=folds, n_jobs=jobs).fit(X, y))
    result = {
        "search_seconds": search.seconds,
        "scores": search.result.cv_results_["mean_test_score"].tolist(),
        "test_score": float(search.result.score(X_test, y_test)),
    }
    if is_classifier:
        calibrated = best_run(lambda: CalibratedClassifierCV(model, cv=folds, n_jobs=jobs).fit(X, y))
        result["calibration_seconds"] = calibrated.seconds
        result["log_loss"] = float(log_loss(y_test, calibrated.result.predict_proba(X_test)))
    (folder / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
