"""Times prediction with an RBF model of `magic`, beside MLServer and empty grpcio servers, in turns."""

import argparse
import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from benchmarks import report
from benchmarks.datasets import DEFAULT_FOLDER
from benchmarks.peers import ROOT
from benchmarks.service import Server, start_server
from benchmarks.serving import empty, rivals
from benchmarks.serving.load import Tally, connected, many_clients, many_streams, one_by_one
from benchmarks.serving.rivals import INFER, Running, infer_request, inferred_labels
from svm_api import svm_pb2 as pb
from svm_api.codec import encode_features

type Array = NDArray[Any]

ROW, COLUMNS, CLIENTS = "one row", "one row, named columns", "16 clients"
STREAMS, BATCH = "16 streams", "1,000 rows"
OURS, EMPTY, MLSERVER = "svm-server", "empty", "MLServer"
# Our work, the rival and its work, and the least share of the rival's best speed that we are to reach.
TARGETS = [
    (ROW, EMPTY, ROW, 1 / 1.5),
    (COLUMNS, EMPTY, ROW, 1 / 1.5),
    (ROW, MLSERVER, ROW, 4),
    (COLUMNS, MLSERVER, ROW, 4),
    (CLIENTS, EMPTY, CLIENTS, 0.6),
    (CLIENTS, MLSERVER, CLIENTS, 3),
    (STREAMS, MLSERVER, CLIENTS, 6),
    (BATCH, MLSERVER, BATCH, 50),
]


@dataclass
class Trial:
    work: str
    server: str
    pid: int
    run: Callable[[float], Tally]
    tallies: list[Tally] = field(default_factory=list)
    cpu_seconds: float = 0.0

    def take_turn(self, seconds: float) -> None:
        process = psutil.Process(self.pid)
        before = sum(process.cpu_times()[:2])
        self.tallies.append(self.run(seconds))
        self.cpu_seconds += sum(process.cpu_times()[:2]) - before

    @property
    def seconds_each(self) -> float:
        return statistics.median(tally.seconds_each for tally in self.tallies)

    def row(self) -> dict[str, str]:
        cpu = self.cpu_seconds / sum(tally.calls for tally in self.tallies)
        return {
            "Work": self.work,
            "Server": self.server,
            "Median time": "" if self.work in (CLIENTS, STREAMS) else f"{self.seconds_each * 1e3:,.3f} ms",
            "Calls a second": f"{1 / self.seconds_each:,.0f}",
            "Server CPU a call": f"{cpu * 1e3:,.3f} ms",
        }


def our_trials(server: Server, rows: Array) -> Iterator[Trial]:
    predict, address = server.client.predict, server.client.address
    request = pb.PredictRequest(model="array", features=encode_features(rows[:1]))
    single, streamed = (
        request.SerializeToString(),
        pb.PredictStreamRequest(request=request).SerializeToString(),
    )
    runs = {
        ROW: partial(one_by_one, partial(predict, "array", rows[:1])),
        COLUMNS: partial(one_by_one, partial(predict, "columns", named(rows[:1]))),
        CLIENTS: partial(many_clients, address, "/svm.v1.SvmService/Predict", single),
        STREAMS: partial(many_streams, address, "/svm.v1.SvmService/PredictStream", streamed),
        BATCH: partial(one_by_one, partial(predict, "array", rows)),
    }
    return (Trial(work, OURS, server.pid, run) for work, run in runs.items())


def empty_trials(stack: ExitStack) -> Iterator[Trial]:
    for kind in ("threads", "uvloop"):
        server, name = stack.enter_context(rivals.empty_server(kind)), f"{EMPTY}, {kind}"
        call = stack.enter_context(connected(server.address, empty.PATH))
        yield Trial(ROW, name, server.pid, partial(one_by_one, partial(call, b"")))
        yield Trial(CLIENTS, name, server.pid, partial(many_clients, server.address, empty.PATH, b""))


def mlserver_trials(stack: ExitStack, server: Running, rows: Array, our_labels: Array) -> Iterator[Trial]:
    infer = stack.enter_context(connected(server.address, INFER))

    def predict(given: Array) -> Array:
        return inferred_labels(infer(infer_request("plain", given)))

    print(f"MLServer gives our label on {np.mean(predict(rows) == our_labels):.1%} of {len(rows):,} rows.\n")
    yield Trial(ROW, MLSERVER, server.pid, partial(one_by_one, partial(predict, rows[:1])))
    yield Trial(BATCH, MLSERVER, server.pid, partial(one_by_one, partial(predict, rows)))
    for model in rivals.MLSERVER_MODELS:
        run = partial(many_clients, server.address, INFER, infer_request(model, rows[:1]))
        yield Trial(CLIENTS, f"{MLSERVER}, {model}", server.pid, run)


def named(rows: Array) -> dict[str, Array]:
    return {f"feature{number}": column for number, column in enumerate(rows.T)}


def verdicts(trials: Sequence[Trial]) -> Iterator[dict[str, str]]:
    def best(server: str, work: str) -> float:
        return min(
            (t.seconds_each for t in trials if t.server.startswith(server) and t.work == work), default=0
        )

    for work, rival, rivals_work, target in TARGETS:
        if speed := best(rival, rivals_work) / best(OURS, work):
            met = "met" if speed >= target else "missed"
            yield {
                "Work": work,
                "Against": rival,
                "Our speed": f"{speed:.2f}x",
                "Target": f"{target:.2g}x, {met}",
            }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving", description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_FOLDER, help="the folder that holds magic.npz")
    parser.add_argument("--mlserver-python", type=Path, default=ROOT / ".venv-mlserver" / "bin" / "python")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1.0, help="of each trial in each round")
    given = parser.parse_args(arguments)
    with np.load(given.data / "magic.npz") as file:
        X, y, rows = file["X_train"], file["y_train"], file["X_test"][:1000]
    with ExitStack() as stack:
        server = stack.enter_context(start_server("--log-level", "warning"))
        support = server.client.train("array", X, y, C=10, scale="standard").n_support
        server.client.train("columns", named(X), y, C=10, scale="standard")
        trials = [*our_trials(server, rows), *empty_trials(stack)]
        if given.mlserver_python.exists():
            peer = stack.enter_context(rivals.mlserver(given.mlserver_python, X, y))
            trials += mlserver_trials(stack, peer, rows, server.client.predict("array", rows))
        else:
            print(f"MLServer is left out: there is no {given.mlserver_python}.\n")
        trials.sort(key=lambda trial: trial.work, reverse=True)
        for trial in trials:
            trial.run(given.seconds / 4)
        for trial in trials * given.rounds:
            trial.take_turn(given.seconds)
    tables = report.table([trial.row() for trial in trials]), report.table(list(verdicts(trials)))
    print(*tables, f"{support:,} support vectors; {report.machine()}", sep="\n\n")


if __name__ == "__main__":
    main()
