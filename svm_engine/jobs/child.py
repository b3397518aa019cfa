"""The program that a worker process runs. Its standard input is a socket to the server."""

import contextlib
import gc
import os
import pickle
import queue
import signal
import socket
import sys
import threading
import time
import traceback
from pathlib import Path

from svm_engine.errors import EngineError
from svm_engine.jobs import messages
from svm_engine.jobs.messages import (
    Cancel,
    Compiling,
    Order,
    Outcome,
    Progress,
    Ready,
    Share,
    WorkerLostError,
)

# These load once the priority has dropped: their threads inherit that.
lazy from svm_engine.jobs import trainer
lazy from svm_engine.training.warm_up import warm_up

_NICENESS = 10
_PROGRESS_SECONDS = 0.05


class Child:
    def __init__(self, server: socket.socket) -> None:
        self._server = server
        self._sending = threading.Lock()
        self._orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self._threads = 1
        self._cancelled = False
        self._next_report = 0.0

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        trainer.on_first_compile(lambda: self._send(Compiling()))
        warm_up()
        gc.freeze()  # or some job would pay for a walk over all that the libraries have loaded
        while True:
            self._send(Ready())
            self._send(Outcome(self._train(self._orders.get())))

    def _train(self, order: Order) -> bytes | EngineError:
        self._next_report = time.monotonic() + _PROGRESS_SECONDS
        try:
            return trainer.carry_out(order, lambda: self._threads, lambda: self._cancelled, self._report)
        except EngineError as error:
            return error
        except MemoryError:
            return WorkerLostError("ran out of memory")
        except Exception as error:
            traceback.print_exc()
            return EngineError(f"Training hit a fault ({type(error).__name__}). The server's log has more.")

    def _report(self, fraction: float) -> None:
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _PROGRESS_SECONDS
            self._send(Progress(float(fraction)))

    def _send(self, message: messages.FromWorker) -> None:
        with self._sending, contextlib.suppress(ConnectionError):  # the listener deals with a lost server
            for part in messages.frame(message):
                self._server.sendall(part)

    def _listen(self) -> None:
        """Ends the process when the socket closes, so that a worker never outlives its server."""
        try:
            stream = self._server.makefile("rb")
            while size := int.from_bytes(stream.read(messages.SIZE_BYTES)):
                self._obey(pickle.loads(stream.read(size)))
        finally:
            os._exit(0)

    def _obey(self, message: messages.ToWorker) -> None:
        match message:
            case Order():
                self._cancelled = False
                self._orders.put(message)
            case Share(threads):
                self._threads = threads
            case Cancel():
                self._cancelled = True


def _give_way_to_the_server() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # Ctrl-C and systemd signal every process; the server decides
    os.nice(_NICENESS)
    with contextlib.suppress(OSError):  # Linux only: when memory runs out, a worker is killed first
        Path("/proc/self/oom_score_adj").write_text("1000")


if __name__ == "__main__":
    _give_way_to_the_server()
    Child(socket.socket(fileno=sys.stdin.fileno())).run()
