"""Training against peers that may all be stopped, and are then credited with the time that they had."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from benchmarks import datasets, report
from benchmarks.peers import (
    DEFAULT_PYTHON,
    PACKAGES,
    PEERS,
    Finished,
    Lanes,
    Peers,
    Race,
    Stopped,
    peer_versions,
    start_peers,
)
from benchmarks.report import seconds, times
from benchmarks.service import Training, start_server
from svm_client import Client

PATIENCE = 1.25  # of one peer with another


@dataclass(frozen=True)
class Lineup:
    """Some peers, and the environment that has them."""

    lanes: Lanes
    packages: Sequence[str]
    python: Path
    make_target: str


KERNEL_PEERS = Lineup(PEERS, PACKAGES, DEFAULT_PYTHON, "benchmark")


@dataclass(frozen=True)
class Result:
    case: str
    training: Training
    duality_gap: float | None
    converged: bool
    score: float
    peers: Race
    others: Race = field(default_factory=dict)
    """Further peers, which have a ratio of their own."""

    def ratio(self, race: Race) -> float:
        return min(map(_credited_seconds, race.values())) / self.training.train_seconds


type Measure = Callable[[str, Path, Client, Peers], Result]


def _credited_seconds(peer: Finished | Stopped) -> float:
    return peer.train_seconds if isinstance(peer, Finished) else peer.stopped_after_seconds


def _peer_cell(peer: Finished | Stopped) -> str:
    if isinstance(peer, Stopped):
        return f"> {seconds(peer.stopped_after_seconds)}"
    return f"{seconds(peer.train_seconds)} ({peer.score:.4f})"


def _races(result: Result) -> dict[str, Race]:
    return {"Ratio": result.peers} | ({"Ratio to all": result.peers | result.others} if result.others else {})


def row(result: Result) -> dict[str, str]:
    cells = {
        "Case": result.case,
        "Train": f"{seconds(result.training.train_seconds)} ({result.score:.4f})",
        "Caller sees": seconds(result.training.caller_seconds),
        "Gap": f"{result.duality_gap:.0e}{'' if result.converged else ', not converged'}",
    }
    for heading, race in _races(result).items():
        cells |= {name: _peer_cell(peer) for name, peer in race.items()}
        is_a_bound = isinstance(min(race.values(), key=_credited_seconds), Stopped)
        cells[heading] = f"{'> ' * is_a_bound}{times(result.ratio(race))}"
    return cells


def markdown(results: Sequence[Result], versions: dict[str, str]) -> str:
    ratios = {
        heading: [each.ratio(_races(each)[heading]) for each in results] for heading in _races(results[0])
    }
    summary = [
        {"Case": name} | {heading: times(of(column)) for heading, column in ratios.items()}
        for name, of in (("geometric mean", geometric_mean), ("least", min))
    ]
    rows = [*map(row, results), *summary]
    fullest = max(rows, key=len)  # a peer may sit out the first case
    return "\n\n".join(
        [
            "Seconds to train (test score). Ratios are to the fastest peer before them; > marks a stop.",
            report.table([dict.fromkeys(fullest, "") | cells for cells in rows]),
            f"{report.machine()}; {', '.join(f'{name} {version}' for name, version in versions.items())}",
        ]
    )


def run(
    description: str | None,
    spelling: str,
    cases: Sequence[str],
    measure: Measure,
    lineup: Lineup = KERNEL_PEERS,
) -> None:
    """`spelling` shows how a case is written. Its first part is the set."""
    arguments = parse_arguments(argparse.ArgumentParser(description=description), spelling, cases, lineup)
    versions, results = peer_versions(arguments.peer_python, lineup.packages), []
    with start_server() as server, start_peers(arguments.peer_python, PATIENCE, lineup.lanes) as peers:
        for case in arguments.cases:
            print(f"Measuring {case}", file=sys.stderr)
            results.append(measure(case, arguments.data, server.client, peers))
    print(markdown(results, versions))
    if arguments.json:
        report.write_json(arguments.json, peer_versions=versions, results=results)


def parse_arguments(
    parser: argparse.ArgumentParser, spelling: str, cases: Sequence[str], lineup: Lineup = KERNEL_PEERS
) -> argparse.Namespace:
    """The parser's own, and those of every benchmark that races peers on the public sets."""
    add = parser.add_argument
    add("cases", nargs="*", default=cases, metavar=spelling, help=f"default: {' '.join(cases)}")
    add("--data", type=Path, default=datasets.DEFAULT_FOLDER, metavar="DIR", help="holds each SET.npz")
    add("--peer-python", type=Path, default=lineup.python, metavar="PATH", help="has the peers installed")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")
    arguments = parser.parse_args()
    for case in arguments.cases:
        if case.count(":") != spelling.count(":"):
            parser.error(f"a case is {spelling}, such as {cases[0]}, not {case!r}")
        if not (file := arguments.data / f"{case.partition(':')[0]}.npz").exists():
            parser.error(f"{file} does not exist; name the folder of sets with --data")
    if not arguments.peer_python.exists():
        parser.error(
            f"{arguments.peer_python} does not exist; `make {lineup.make_target}` installs the peers"
        )
    return arguments
