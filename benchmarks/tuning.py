"""Grid search, automatic tuning and probabilities, beside scikit-learn's tools over the fastest peer.

Both sides get the same folds. Times are the caller's, and include the refit.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import log_loss

from benchmarks import datasets, peers, report
from benchmarks.contest import parse_arguments
from benchmarks.datasets import Split
from benchmarks.kernel import PEER_CACHE_MB
from benchmarks.report import seconds, times
from benchmarks.service import start_server
from benchmarks.timing import best_run
from svm_client import Client

CASES = "magic:8000", "satimage:4435", "california:5000"
FOLDS = 5
PRICES = [0.1, 1.0, 10.0, 100.0, 1000.0]  # a tenth of these for a regression
WIDTHS = [0.1, 0.3, 1.0, 3.0, 10.0]  # times the default gamma


@dataclass(frozen=True)
class Peer:
    name: str
    search_seconds: float
    scores: list[float]
    test_score: float
    calibration_seconds: float | None = None
    log_loss: float | None = None


@dataclass(frozen=True)
class Timed:
    seconds: float
    test_score: float


@dataclass(frozen=True)
class Result:
    case: str
    scores: list[float]
    grid: Timed
    automatic: Timed
    probability: Timed | None
    """Its score is the log loss."""
    peer: Peer


def measure(case: str, folder: Path, client: Client, racing: peers.Peers, python: Path) -> Result:
    print(f"Measuring {case}", file=sys.stderr)
    name, rows = case.split(":")
    split = datasets.load(folder, name)
    kept = np.random.default_rng(0).permutation(len(split.y_train))[: int(rows)]
    split = split._replace(X_train=split.X_train[kept], y_train=split.y_train[kept])
    gamma, unit = float(1 / (split.X_train.shape[1] * split.X_train.var())), 0.1 if split.is_regression else 1
    grid = {"C": [unit * C for C in PRICES], "gamma": [gamma * width for width in WIDTHS]}
    middle = {option: values[2] for option, values in grid.items()}

    def train(**options: Any) -> Timed:
        options |= {"scale": "none", "cv": FOLDS, "task": "regress" if split.is_regression else "classify"}
        run = best_run(lambda: client.train(name, split.X_train, split.y_train, **options))
        if options.get("probability"):
            return Timed(run.seconds, log_loss(split.y_test, client.predict_proba(name, split.X_test)))
        return Timed(run.seconds, split.score(client.predict(name, split.X_test)))

    searched = train(tune=grid)
    scores = [trial.score for trial in client.describe(name).trials]
    automatic, probability = (
        train(tune=True),
        None if split.is_regression else train(probability=True, **middle),
    )
    return Result(
        case, scores, searched, automatic, probability, run_peer(split, grid, middle, racing, python)
    )


def run_peer(
    split: Split, grid: dict[str, list[float]], middle: dict[str, float], racing: peers.Peers, python: Path
) -> Peer:
    """The search runs on whichever peer is fastest at the grid's middle setting."""
    estimator, params = "SVR" if split.is_regression else "SVC", middle | {"cache_size": PEER_CACHE_MB}
    race = peers.finishers(racing.race(estimator, params, split))
    name = min(race, key=lambda name: race[name].train_seconds)
    library, dtype = peers.PEERS[name]
    with tempfile.TemporaryDirectory() as folder:
        for key, array in split._asdict().items():
            np.save(Path(folder, key), array)
        request = {"folder": folder, "library": library, "dtype": dtype, "estimator": estimator}
        text = json.dumps(request | {"params": params, "grid": grid, "folds": FOLDS})
        command = [str(python.absolute()), "-m", "benchmarks.tuning_peer", text]
        subprocess.run(command, cwd=peers.ROOT, stdout=subprocess.DEVNULL, check=True)
        return Peer(name, **json.loads(Path(folder, "result.json").read_text()))


def search_row(result: Result) -> dict[str, str]:
    peer = result.peer
    return {
        "Set : rows": result.case,
        "Peer": peer.name,
        "GridSearchCV": seconds(peer.search_seconds),
        "Same grid": seconds(result.grid.seconds),
        "Ratio": times(peer.search_seconds / result.grid.seconds),
        "Scores differ by": f"{np.abs(np.subtract(result.scores, peer.scores)).max():.4f}",
        "tune=True": seconds(result.automatic.seconds),
        "Its ratio": times(peer.search_seconds / result.automatic.seconds),
        "Its test score": f"{result.automatic.test_score:.4f}",
        "GridSearchCV's": f"{peer.test_score:.4f}",
    }


def probability_rows(results: list[Result]) -> list[dict[str, str]]:
    return [
        {
            "Set : rows": result.case,
            "CalibratedClassifierCV": seconds(theirs),
            "probability=True": seconds(ours.seconds),
            "Ratio": times(theirs / ours.seconds),
            "Log loss": f"{ours.test_score:.4f}",
            "Peer's log loss": f"{result.peer.log_loss:.4f}",
        }
        for result in results
        if (ours := result.probability) and (theirs := result.peer.calibration_seconds)
    ]


def markdown(results: list[Result], versions: dict[str, str]) -> str:
    parts = [
        f"A 5 × 5 grid with {FOLDS} folds, in seconds, with the largest difference among its 25 scores.",
        report.table([search_row(result) for result in results]),
    ]
    if rows := probability_rows(results):
        parts += ["Probabilities at the grid's middle, in seconds, and log loss on the test rows."]
        parts += [report.table(rows)]
    libraries = ", ".join(f"{name} {version}" for name, version in versions.items())
    return "\n\n".join([*parts, f"{report.machine()}; {libraries}"])


def main() -> None:
    arguments = parse_arguments(argparse.ArgumentParser(description=__doc__), "SET:ROWS", CASES)
    python, versions = arguments.peer_python, peers.peer_versions(arguments.peer_python)
    with start_server() as server, peers.start_peers(python, patience=1.25) as racing:
        results = [measure(case, arguments.data, server.client, racing, python) for case in arguments.cases]
    print(markdown(results, versions))
    if arguments.json:
        report.write_json(arguments.json, peer_versions=versions, results=results)


if __name__ == "__main__":
    main()
