"""A real server on loopback, and what a caller sees of it."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import psutil
from numpy.typing import NDArray
from sklearn.datasets import load_iris

from benchmarks.timing import best_run
from svm_client import Client
from svm_engine.training.warm_up import warm_up
from svm_server.health import is_ready
from svm_server.settings import read_settings


@dataclass(frozen=True)
class Server:
    client: Client
    pid: int
    ready_seconds: float
    first_model_seconds: float


@dataclass(frozen=True)
class Training:
    """One call to `train`: the engine's own time, the caller's, and the size of the arrays given."""

    train_seconds: float
    caller_seconds: float
    megabytes: float

    @property
    def overhead_seconds(self) -> float:
        return self.caller_seconds - self.train_seconds

    @property
    def allowed_overhead_seconds(self) -> float:
        return 0.050 + 0.010 * self.megabytes


def time_training(client: Client, name: str, X: Any, y: NDArray[Any], **options: Any) -> Training:
    run = best_run(lambda: client.train(name, X, y, **options))
    arrays = (X.data, X.indices, X.indptr, y) if hasattr(X, "indptr") else (X, y)
    return Training(run.result.train_seconds, run.seconds, sum(array.nbytes for array in arrays) / 1e6)


@contextlib.contextmanager
def start_server(*flags: str) -> Iterator[Server]:
    """A server that has trained one model, so that no measurement waits for a worker to start."""
    warm_up()
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "svm_server", "--store", store, *flags]
        command += ["--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0", "--exit-with-stdin"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            address = _announced_address(process)
            ready_seconds = time.perf_counter() - start
            with Client(address) as client:
                client.train("iris", *load_iris(return_X_y=True))
                first_model_seconds = time.perf_counter() - start
                _wait_until_ready(address)
                _wait_until_quiet(psutil.Process(process.pid))
                yield Server(client, process.pid, ready_seconds, first_model_seconds)


def _wait_until_ready(address: str) -> None:
    settings = read_settings(["--listen", address])
    while not is_ready(settings):
        time.sleep(0.05)


def _wait_until_quiet(server: psutil.Process) -> None:
    """The other workers start once the first is warm."""
    while any(worker.cpu_percent(0.1) for worker in server.children()):
        pass


def _announced_address(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    if line := process.stdout.readline():
        return str(line.removeprefix("listening on ").strip())
    raise SystemExit("The server did not start; its own message is above.")
