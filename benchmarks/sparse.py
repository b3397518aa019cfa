"""RBF training on sparse rows, beside scikit-learn and scikit-learn-intelex, which get them sparse too."""

from pathlib import Path

from benchmarks import contest, datasets
from benchmarks.kernel import PEER_CACHE_MB, TOL
from benchmarks.peers import GRACE_SECONDS, Peers
from benchmarks.service import time_training
from svm_client import Client

CASES = "w8a:10", "news20:10"
# A peer is stopped at this multiple of our own time, or after these seconds.
PEER_MULTIPLE, PEER_SECONDS = 10, 40.0


def measure(case: str, folder: Path, client: Client, peers: Peers) -> contest.Result:
    name, C = case.split(":")
    split = datasets.load_as_stored(folder, name)
    X = split.X_train
    variance = (X * X).mean() - X.mean() ** 2
    params = {"C": float(C), "gamma": float(1 / (X.shape[1] * variance)), "tol": TOL}

    training = time_training(client, name, X, split.y_train, scale="none", **params)
    info, score = client.describe(name), split.score(client.predict(name, split.X_test))
    limit = min(PEER_MULTIPLE * training.train_seconds + GRACE_SECONDS, PEER_SECONDS)
    race = peers.race("SVC", params | {"cache_size": PEER_CACHE_MB}, split, limit=limit)
    return contest.Result(case, training, info.duality_gap, info.converged, score, race)


if __name__ == "__main__":
    contest.run(__doc__, "SET:C", CASES, measure)
