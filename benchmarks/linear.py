"""Linear training to a duality gap of 1e-4, beside LinearSVC and LinearSVR at their defaults.

Those penalise the intercept, and often give up at 1,000 iterations, short of their own tolerance. They are
credited with that time all the same.
"""

from pathlib import Path

from benchmarks import contest, datasets
from benchmarks.peers import Peers
from benchmarks.service import time_training
from svm_client import Client

SETS = "magic", "adult", "california", "w8a", "news20"
CASES = [f"{name}:{loss}:{C}" for name in SETS for loss in ("plain", "squared") for C in (0.01, 1, 100)]
EPSILON = 0.1
PEER_SECONDS = 5.0  # or twice our own time, if that is more


def measure(case: str, folder: Path, client: Client, peers: Peers) -> contest.Result:
    name, power, C = case.split(":")
    split = datasets.load_as_stored(folder, name)
    prefix = {"plain": "", "squared": "squared_"}[power]
    if split.is_regression:
        estimator, params = "LinearSVR", {"loss": f"{prefix}epsilon_insensitive", "epsilon": EPSILON}
    else:
        estimator, params = "LinearSVC", {"loss": f"{prefix}hinge"}
    params["C"] = float(C)

    training = time_training(
        client, name, split.X_train, split.y_train, kernel="linear", scale="none", **params
    )
    info, score = client.describe(name), split.score(client.predict(name, split.X_test))
    limit = max(PEER_SECONDS, 2 * training.train_seconds)
    race = peers.race(estimator, params, split, names=["scikit-learn"], limit=limit)
    return contest.Result(case, training, info.duality_gap, info.converged, score, race)


if __name__ == "__main__":
    contest.run(__doc__, "SET:plain|squared:C", CASES, measure)
