"""RBF training and batch prediction on real data, beside scikit-learn and scikit-learn-intelex."""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from benchmarks import chart, datasets, report
from benchmarks.contest import parse_arguments
from benchmarks.peers import Finished, Peers, Race, finishers, peer_versions, start_peers
from benchmarks.report import milliseconds, seconds, times
from benchmarks.service import Training, start_server, time_training
from benchmarks.timing import best_run
from svm_client import Client

CASES = (
    "magic:10",
    "magic:1000",
    "adult:1",
    "w8a:10",
    "skin:10",
    "letter:10",
    "satimage:10",
    "fashion_mnist:10",
    "california:10",
    "diamonds:1",
)
TOL = 1e-3
PEER_CACHE_MB = 4000


@dataclass(frozen=True)
class Result:
    case: str
    training: Training
    predict_seconds: float
    served_predict_seconds: float
    score: float
    peers: Race

    @property
    def fastest_peer(self) -> Finished:
        return min(finishers(self.peers).values(), key=lambda peer: peer.train_seconds)

    @property
    def train_ratio(self) -> float:
        return self.fastest_peer.train_seconds / self.training.train_seconds

    @property
    def predict_ratio(self) -> float:
        return min(peer.predict_seconds for peer in finishers(self.peers).values()) / self.predict_seconds


def measure(case: str, folder: Path, client: Client, peers: Peers) -> Result:
    print(f"Measuring {case}", file=sys.stderr)
    name, C = case.split(":")
    split = datasets.load(folder, name)
    X, y = split.X_train, split.y_train
    params = {"C": float(C), "gamma": float(1 / (X.shape[1] * X.var())), "tol": TOL}
    task, estimator = ("regress", "SVR") if split.is_regression else ("classify", "SVC")

    training = time_training(client, name, X, y, task=task, scale="none", **params)
    model = client.download(name)
    local = best_run(lambda: model.predict(split.X_test))
    served = best_run(lambda: client.predict(name, split.X_test))
    race = peers.race(estimator, params | {"cache_size": PEER_CACHE_MB}, split)
    return Result(case, training, local.seconds, served.seconds, split.score(local.result), race)


def training_row(result: Result) -> dict[str, str]:
    training = result.training
    peers = {
        name: seconds(peer.train_seconds)
        if isinstance(peer, Finished)
        else f"> {seconds(peer.stopped_after_seconds)}"
        for name, peer in result.peers.items()
    }
    return {
        "Set : C": result.case,
        "Train": seconds(training.train_seconds),
        "Caller sees": seconds(training.caller_seconds),
        "Overhead": milliseconds(training.overhead_seconds),
        "Allowed": milliseconds(training.allowed_overhead_seconds),
        **peers,
        "Ratio": times(result.train_ratio),
        "Score": f"{result.score:.4f}",
        "Peer's score": f"{result.fastest_peer.score:.4f}",
    }


def prediction_row(result: Result) -> dict[str, str]:
    peers = {
        name: seconds(peer.predict_seconds) if isinstance(peer, Finished) else "-"
        for name, peer in result.peers.items()
    }
    return {
        "Set : C": result.case,
        "Downloaded": seconds(result.predict_seconds),
        "Through the server": seconds(result.served_predict_seconds),
        **peers,
        "Ratio": times(result.predict_ratio),
    }


def mean_row(ratios: list[float]) -> dict[str, str]:
    return {"Set : C": "geometric mean", "Ratio": times(geometric_mean(ratios))}


def markdown(results: list[Result], versions: dict[str, str]) -> str:
    training = [*map(training_row, results), mean_row([result.train_ratio for result in results])]
    prediction = [*map(prediction_row, results), mean_row([result.predict_ratio for result in results])]
    return "\n\n".join(
        [
            "Training, in seconds. Ratios are to the fastest peer; > marks a fit that was stopped.",
            report.table(training),
            "Predicting the test rows, in seconds. A peer whose fit was stopped has no figure.",
            report.table(prediction),
            f"{report.machine()}; {', '.join(f'{name} {version}' for name, version in versions.items())}",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--patience", type=float, default=1.25, help="stop a peer at this multiple of the fastest; 0: never")
    add("--chart", type=Path, metavar="PNG", help="also draw the ratios here")
    arguments = parse_arguments(parser, "SET:C", CASES)
    versions = peer_versions(arguments.peer_python)
    with start_server() as server, start_peers(arguments.peer_python, arguments.patience) as peers:
        results = [measure(case, arguments.data, server.client, peers) for case in arguments.cases]
    print(markdown(results, versions))
    if arguments.json:
        report.write_json(arguments.json, peer_versions=versions, results=results)
    if arguments.chart:
        training, prediction = [r.train_ratio for r in results], [r.predict_ratio for r in results]
        chart.draw(arguments.chart, list(arguments.cases), {"Training": training, "Prediction": prediction})


if __name__ == "__main__":
    main()
