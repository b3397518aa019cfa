"""What the service itself costs: start-up, a small job, overhead per MB, and a worker's memory (Linux)."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

import psutil
from sklearn.datasets import load_iris

from benchmarks import report
from benchmarks.datasets import curved_classes
from benchmarks.report import milliseconds, seconds
from benchmarks.service import Training, start_server, time_training
from benchmarks.timing import MOST_RUNS
from svm_client import Client

FEATURES = 10
OVERHEAD_ROWS = (1_000, 10_000, 100_000, 1_000_000)


@dataclass(frozen=True)
class Start:
    """Seconds from launching a server whose solvers are compiled."""

    ready_seconds: float
    first_model_seconds: float


@dataclass(frozen=True)
class LargeFit:
    rows: int
    n_support: int
    stop_reason: str
    train_seconds: float
    worker_peak_bytes: int
    server_peak_bytes: int


def measure_start() -> Start:
    with start_server() as server:
        return Start(server.ready_seconds, server.first_model_seconds)


def measure_overhead(client: Client, rows: int) -> Training:
    """The classes lie far apart, so that little time goes to the fit."""
    X, y = curved_classes(rows)
    return time_training(client, "overhead", X + 10.0 * y[:, None], y)


def measure_large_fit(rows: int) -> LargeFit:
    with start_server("--workers", "1") as server:
        info = server.client.train("large", *curved_classes(rows, FEATURES))
        worker = max(peak_bytes(child.pid) for child in psutil.Process(server.pid).children(recursive=True))
        return LargeFit(
            rows, info.n_support, info.stop_reason, info.train_seconds, worker, peak_bytes(server.pid)
        )


def peak_bytes(pid: int) -> int:
    """The most that the process has held in memory, mapped files included. Sampling could miss it."""
    [kibibytes] = re.findall(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024


def overhead_row(training: Training) -> dict[str, str]:
    return {
        "Sent": f"{training.megabytes:.2f} MB",
        "Train": milliseconds(training.train_seconds),
        "Caller sees": milliseconds(training.caller_seconds),
        "Overhead": milliseconds(training.overhead_seconds),
        "Allowed": milliseconds(training.allowed_overhead_seconds),
    }


def markdown(start: Start, iris: Training, overheads: list[Training], large: LargeFit) -> str:
    figures = {
        "Launch until the server is ready": f"{seconds(start.ready_seconds)} s",
        "Launch until a first model (iris) is trained": f"{seconds(start.first_model_seconds)} s",
        "Training iris, from call to answer": milliseconds(iris.caller_seconds),
        f"Training {large.rows:,} rows of {FEATURES} features": (
            f"{seconds(large.train_seconds)} s, {large.n_support:,} support vectors, {large.stop_reason}"
        ),
        "The worker's peak memory for that": f"{large.worker_peak_bytes / 1e6:,.0f} MB",
        "The server's peak memory for that": f"{large.server_peak_bytes / 1e6:,.0f} MB",
    }
    rows = [{"What": what, "Measured": value} for what, value in figures.items()]
    return "\n\n".join([report.table(rows), report.table([*map(overhead_row, overheads)]), report.machine()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="the size of the largest fit")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    arguments = parser.parse_args()

    start = min((measure_start() for _ in range(MOST_RUNS)), key=lambda start: start.ready_seconds)
    with start_server() as server:
        iris = time_training(server.client, "iris", *load_iris(return_X_y=True))
        sizes = [rows for rows in OVERHEAD_ROWS if rows < arguments.rows] + [arguments.rows]
        overheads = [measure_overhead(server.client, rows) for rows in sizes]
    large = measure_large_fit(arguments.rows)
    print(markdown(start, iris, overheads, large))
    if arguments.json:
        report.write_json(arguments.json, start=start, iris=iris, overheads=overheads, large_fit=large)


if __name__ == "__main__":
    main()
