"""Predicts from many clients while models are trained, released and deleted, and watches the server (Linux).

It fails if any call does, or if memory or descriptors grow. It also times single rows on an idle server
and on one whose workers are all training.
"""

import argparse
import itertools
import statistics
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks import report
from benchmarks.datasets import curved_classes
from benchmarks.service import Server, start_server
from benchmarks.timing import timed
from svm_client import Client, SvmError
from svm_engine.threads import usable_cores

NAME, LIVE = "soak", "soak@live"
WORKERS = min(usable_cores(), 4)
SAMPLES, ROUNDS = 60, 4
ALLOWED_GROWTH, ALLOWED_SLOWDOWN = 1.1, 3.0


class Usage(NamedTuple):
    server_megabytes: float
    worker_megabytes: float
    descriptors: float


class Soak:
    def __init__(self, server: Server, rows: int) -> None:
        self.failures: list[str] = []
        self._server, self._stop = server, threading.Event()
        self._X, self._y = curved_classes(rows)
        # Rows far from the boundary, on which every version must agree.
        self._release()
        sure = np.abs(server.client.decision_function(LIVE, self._X)) > 1
        self._rows, self._labels = self._X[sure], server.client.predict(LIVE, self._X[sure])

    def run(self, clients: int, seconds: float) -> tuple[int, int, list[Usage]]:
        """The number of predictions and of releases, and what the server used as time went on."""
        with ThreadPoolExecutor(clients + 1) as threads:
            releases = threads.submit(self._keep_releasing)
            calls = threads.map(self._keep_predicting, range(clients))
            try:
                usage = [self._usage_after(seconds / SAMPLES) for _ in range(SAMPLES)]
            finally:
                self._stop.set()
            return sum(calls), releases.result(), usage

    def latencies(self, calls: int) -> list[float]:
        predict, row = self._server.client.predict, self._rows[:1]
        return [timed(lambda: predict(LIVE, row)).seconds for _ in range(calls)]

    def _release(self) -> int:
        client = self._server.client
        version = client.train(NAME, self._X, self._y, C=10).version
        client.set_alias(NAME, "live", version)
        return version

    def _keep_releasing(self) -> int:
        """Each version is deleted as soon as the alias has left it, while calls may still be using it."""
        client, count = self._server.client, 0
        while not self._stop.is_set():
            version = self._release()
            client.rollback(NAME, "live")
            client.set_alias(NAME, "live", version)
            client.delete(f"{NAME}:{version - 1}")
            count += 1
        return count

    def _keep_predicting(self, seed: int) -> int:
        """Mostly single rows, with some batches and streams, on a connection that is renewed now and then."""
        random, count = np.random.default_rng(seed), 0
        while not self._stop.is_set():
            with Client(self._server.client.address) as client:
                for _ in itertools.takewhile(lambda _: not self._stop.is_set(), range(200)):
                    self._predict(client, random)
                    count += 1
        return count

    def _predict(self, client: Client, random: np.random.Generator) -> None:
        picked = random.integers(len(self._rows), size=1 if random.random() < 0.9 else 300)
        try:
            if random.random() < 0.95:
                labels = client.predict(LIVE, self._rows[picked])
            else:
                *_, labels = client.predict_stream(LIVE, [self._rows[picked]] * 5)
        except SvmError as error:
            self.failures.append(repr(error))
        else:
            if (labels != self._labels[picked]).any():
                self.failures.append("a wrong label")

    def _usage_after(self, seconds: float) -> Usage:
        time.sleep(seconds)
        server = psutil.Process(self._server.pid)
        workers = server.children()
        return Usage(
            server.memory_info().rss / 1e6,
            sum(worker.memory_info().rss for worker in workers) / 1e6,
            sum(process.num_fds() for process in (server, *workers)),
        )


@contextmanager
def every_worker_training(client: Client) -> Iterator[None]:
    random = np.random.default_rng(0)
    noise = random.normal(size=(30_000, 8)), random.integers(2, size=30_000)
    jobs = [client.submit("noise", *noise, C=1e5, gamma=0.2, tol=1e-6, solver="smo") for _ in range(WORKERS)]
    for job in jobs:
        next(status for status in job.watch() if status.state != "queued")
    yield
    if {job.cancel().state for job in jobs} != {"cancelled"}:
        raise SystemExit("A job ended before the measurement did.")


def slowdown(server: Server, soak: Soak, calls: int) -> str:
    idle, busy = list[float](), list[float]()
    for _ in range(ROUNDS):
        idle += soak.latencies(calls // ROUNDS)
        with every_worker_training(server.client):
            busy += soak.latencies(calls // ROUNDS)
    before, during = (1000 * np.percentile(times, 99) for times in (idle, busy))
    return (
        f"Single-row p99: {before:.2f} ms idle, {during:.2f} ms with {WORKERS} workers training: "
        f"{report.times(during / before)} (target: within {ALLOWED_SLOWDOWN:g}x)."
    )


def growth(usage: Sequence[Usage]) -> dict[str, tuple[float, float]]:
    """The medians of the second and the last quarter. The first is for warming up."""
    quarter = len(usage) // 4
    return {
        name: (statistics.median(values[quarter : 2 * quarter]), statistics.median(values[-quarter:]))
        for name, values in zip(Usage._fields, zip(*usage, strict=True), strict=True)
    }


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--rows", type=int, default=10_000, help="of each model's training data")
    parser.add_argument("--timed-calls", type=int, default=20_000, help="for each p99")
    given = parser.parse_args(arguments)
    with start_server("--log-level", "warning", "--workers", str(WORKERS)) as server:
        soak = Soak(server, given.rows)
        print(slowdown(server, soak, given.timed_calls), flush=True)
        calls, releases, usage = soak.run(given.clients, given.seconds)
    print(
        f"{calls:,} predictions and {releases:,} releases; {len(soak.failures)} failed.",
        *soak.failures[:10],
        sep="\n",
    )
    rows = [
        {"Use": name.replace("_", " "), "Second quarter": f"{early:,.0f}", "Last quarter": f"{late:,.0f}"}
        for name, (early, late) in growth(usage).items()
    ]
    print(report.table(rows), report.machine(), sep="\n\n")
    return bool(soak.failures) or any(late > ALLOWED_GROWTH * early for early, late in growth(usage).values())


if __name__ == "__main__":
    sys.exit(main())
