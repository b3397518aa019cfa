"""A real server on loopback, and what a caller sees of it."""

import contextlib
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from numpy.typing import NDArray

from benchmarks.timing import best_run
from svm_client import Client
from svm_engine.training.train import warm_up

START_TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Server:
    client: Client
    pid: int
    ready_seconds: float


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


def time_training(client: Client, name: str, X: NDArray[Any], y: NDArray[Any], **options: Any) -> Training:
    run = best_run(lambda: client.train(name, X, y, **options))
    return Training(run.result.train_seconds, run.seconds, (X.nbytes + y.nbytes) / 1e6)


@contextlib.contextmanager
def start_server(*flags: str) -> Iterator[Server]:
    """A server with an empty store and compiled solvers."""
    warm_up()
    with tempfile.TemporaryDirectory() as store:
        port = _free_port()
        command = [sys.executable, "-m", "svm_server", "--store", store, *flags]
        command += ["--listen", f"127.0.0.1:{port}", "--metrics", "127.0.0.1:0"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=sys.stderr) as process:
            try:
                _wait_until_serving(port, process)
                ready_seconds = time.perf_counter() - start
                with Client(f"127.0.0.1:{port}") as client:
                    yield Server(client, process.pid, ready_seconds)
            finally:
                process.terminate()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _wait_until_serving(port: int, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if _is_serving(port):
            return
        time.sleep(0.02)
    raise SystemExit("The server did not start; its own message is above.")


def _is_serving(port: int) -> bool:
    # A channel with connections of its own each time, or gRPC's back-off would be measured.
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.use_local_subchannel_pool", 1)]) as channel:
        try:
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
        except grpc.RpcError:
            return False
    return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)
