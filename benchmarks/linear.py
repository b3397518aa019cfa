"""Linear training to a duality gap of 1e-4, beside LinearSVC and LinearSVR at their defaults.

Those penalise the intercept, and often give up at 1,000 iterations, short of their own tolerance. They are
credited with that time all the same. So are the multicore and specialised peers, which run at the same `tol`.
"""

from pathlib import Path

from benchmarks import contest, datasets
from benchmarks.peers import ROOT, Peers, Race
from benchmarks.service import time_training
from svm_client import Client

SETS = "magic", "adult", "california", "w8a", "news20"
CASES = [f"{name}:{loss}:{C}" for name in SETS for loss in ("plain", "squared") for C in (0.01, 1, 100)]
EPSILON = 0.1
PEER_SECONDS = 5.0  # or twice our own time, if that is more
OTHERS_SECONDS = 1.0  # likewise
OTHERS = {
    "LIBLINEAR": ("hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive"),
    "Snap ML": ("hinge", "squared_hinge"),
    "ReHLine": ("hinge", "squared_hinge", "epsilon_insensitive"),
}
"""The losses that each has."""
LINEUP = contest.Lineup(
    lanes={
        "scikit-learn": ("sklearn.svm", "float64"),
        "LIBLINEAR": ("benchmarks.linear_peers.liblinear", "float64"),
        "Snap ML": ("benchmarks.linear_peers.snapml", "float32"),
        "ReHLine": ("benchmarks.linear_peers.rehline", "float64"),
    },
    packages=("scikit-learn", "liblinear-multicore", "snapml", "rehline"),
    python=ROOT / ".venv-linear-peers" / "bin" / "python",
    make_target="benchmark-linear",
)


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

    def race(names: list[str], seconds: float) -> Race:
        return peers.race(
            estimator, params, split, names=names, limit=max(seconds, 2 * training.train_seconds)
        )

    first = race(["scikit-learn"], PEER_SECONDS)
    others = race([name for name, losses in OTHERS.items() if params["loss"] in losses], OTHERS_SECONDS)
    return contest.Result(case, training, info.duality_gap, info.converged, score, first, others)


if __name__ == "__main__":
    contest.run(__doc__, "SET:plain|squared:C", CASES, measure, LINEUP)
