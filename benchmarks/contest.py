"""Training against peers that may all be stopped, and are then credited with the time that they had."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from benchmarks import datasets, report
from benchmarks.peers import (
    DEFAULT_PYTHON,
    Finished,
    Peers,
    Race,
    Stopped,
    finishers,
    peer_versions,
    start_peers,
)
from benchmarks.report import seconds, times
from benchmarks.service import Training, start_server
from svm_client import Client

PATIENCE = 1.25  # of one peer with another


@dataclass(frozen=True)
class Result:
    case: str
    training: Training
    duality_gap: float | None
    converged: bool
    score: float
    peers: Race

    @property
    def ratio(self) -> float:
        return min(map(_credited_seconds, self.peers.values())) / self.training.train_seconds


type Measure = Callable[[str, Path, Client, Peers], Result]


def _credited_seconds(peer: Finished | Stopped) -> float:
    return peer.train_seconds if isinstance(peer, Finished) else peer.stopped_after_seconds


def row(result: Result) -> dict[str, str]:
    finished = sorted(finishers(result.peers).values(), key=_credited_seconds)
    return {
        "Case": result.case,
        "Train": seconds(result.training.train_seconds),
        "Caller sees": seconds(result.training.caller_seconds),
        "Gap": f"{result.duality_gap:.0e}{'' if result.converged else ', not converged'}",
        **{
            name: f"{'> ' if isinstance(peer, Stopped) else ''}{seconds(_credited_seconds(peer))}"
            for name, peer in result.peers.items()
        },
        "Ratio": f"{'' if finished else '> '}{times(result.ratio)}",
        "Score": f"{result.score:.4f}",
        "Peer's score": f"{finished[0].score:.4f}" if finished else "-",
    }


def markdown(results: Sequence[Result], versions: dict[str, str]) -> str:
    ratios = [result.ratio for result in results]
    summary = {"geometric mean": geometric_mean(ratios), "least": min(ratios)}
    rows = [*map(row, results), *({"Case": name, "Ratio": times(ratio)} for name, ratio in summary.items())]
    return "\n\n".join(
        [
            "Training, in seconds. Ratios are to the fastest peer; > marks a fit that was stopped.",
            report.table(rows),
            f"{report.machine()}; {', '.join(f'{name} {version}' for name, version in versions.items())}",
        ]
    )


def run(description: str | None, spelling: str, cases: Sequence[str], measure: Measure) -> None:
    """`spelling` shows how a case is written. Its first part is the set."""
    arguments = _parse_arguments(description, spelling, cases)
    versions, results = peer_versions(arguments.peer_python), []
    with start_server() as server, start_peers(arguments.peer_python, PATIENCE) as peers:
        for case in arguments.cases:
            print(f"Measuring {case}", file=sys.stderr)
            results.append(measure(case, arguments.data, server.client, peers))
    print(markdown(results, versions))
    if arguments.json:
        report.write_json(arguments.json, peer_versions=versions, results=results)


def _parse_arguments(description: str | None, spelling: str, cases: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("cases", nargs="*", default=cases, metavar=spelling, help=f"default: {' '.join(cases)}")
    add("--data", type=Path, default=datasets.DEFAULT_FOLDER, metavar="DIR", help="holds each SET.npz")
    add("--peer-python", type=Path, default=DEFAULT_PYTHON, metavar="PATH", help="has the peers installed")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")
    arguments = parser.parse_args()
    for case in arguments.cases:
        if case.count(":") != spelling.count(":"):
            parser.error(f"a case is {spelling}, such as {cases[0]}, not {case!r}")
        if not (file := arguments.data / f"{case.partition(':')[0]}.npz").exists():
            parser.error(f"{file} does not exist; name the folder of sets with --data")
    if not arguments.peer_python.exists():
        parser.error(f"{arguments.peer_python} does not exist; `make benchmark` installs the peers")
    return arguments
