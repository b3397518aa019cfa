"""The server's handle on one worker process."""

import asyncio
import contextlib
import logging
import mmap
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Self

from svm_engine.errors import LimitError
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

logger = logging.getLogger(__name__)

_SECONDS_TO_OBEY_CANCEL = 0.5
_SECONDS_BETWEEN_WEIGHINGS = 0.02
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
"""glibc's own highest settings. Below them, a fifth of a short job goes to page faults."""
_NO_BLAS_THREADS = {"OPENBLAS_NUM_THREADS": "1"}
"""Training never uses them."""


class Worker:
    def __init__(
        self, process: subprocess.Popen[bytes], reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.pid = process.pid
        self.warm = False
        self.busy = False
        self._process, self._reader, self._writer = process, reader, writer
        self._outcome: asyncio.Future[Outcome] | None = None
        self._report: Callable[[float], None] = lambda fraction: None
        self._kill_timer: asyncio.TimerHandle | None = None
        self._killed_for = ""

    @classmethod
    async def spawn(cls) -> Self:
        """A fresh interpreter: a fork would inherit the server's locks, threads and sockets."""
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=1 << 22)
            command = [sys.executable, "-P", "-m", "svm_engine.jobs.child"]
            settings = _KEEP_FREED_MEMORY | _NO_BLAS_THREADS | os.environ
            process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=sys.stderr, env=settings)
            return cls(process, reader, writer)

    @property
    def state(self) -> str:
        return "busy" if self.busy else "idle" if self.warm else "starting"

    def share(self, threads: int) -> None:
        self._send(Share(threads))

    def begin(self, order: Order, report: Callable[[float], None]) -> asyncio.Future[Outcome]:
        self._outcome, self._report = asyncio.get_running_loop().create_future(), report
        self._send(order)
        return self._outcome

    def abandon(self, outcome: asyncio.Future[Outcome]) -> None:
        """Stops the order that has this outcome, if it still runs: first by asking, then by force."""
        if outcome is self._outcome:
            self._outcome, self._report = None, lambda fraction: None
            self._send(Cancel())
            self._kill_timer = asyncio.get_running_loop().call_later(
                _SECONDS_TO_OBEY_CANCEL, self._kill, "was slow to obey a cancel"
            )

    def limit_memory(self, outcome: asyncio.Future[Outcome], max_bytes: int) -> None:
        """Kills the process if it grows by more than this while the order with this outcome runs."""
        ceiling = self._private_bytes() + max_bytes  # what compiling and earlier jobs left is not this job's

        def weigh() -> None:
            if outcome is not self._outcome:
                return
            if self._private_bytes() <= ceiling:
                outcome.get_loop().call_later(_SECONDS_BETWEEN_WEIGHINGS, weigh)
                return
            self._kill(f"took more than {max_bytes >> 20} MB of memory")
            advice = "Train on fewer rows or features, or raise the server's limit on a job's memory."
            self._settle(Outcome(LimitError(f"The job {self._killed_for}. {advice}")))

        weigh()

    async def until_ready(self) -> bool:
        """Passes on what the process says until it is free for an order. False if it died instead."""
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while not isinstance(message := await self._receive(), Ready):
                self._hear(message)
            if self._kill_timer:
                self._kill_timer.cancel()
                self._kill_timer = None
            self.warm, self.busy = True, False
            return not self._killed_for
        return False

    async def bury(self) -> str:
        """Ends the process if it lives, fails its order if it has one, and says how it ended."""
        self._writer.close()
        self._process.kill()
        status = await asyncio.to_thread(self._process.wait)
        cause = f"{self._killed_for}, and was killed" if self._killed_for else _describe(status)
        self._settle(Outcome(WorkerLostError(cause)))
        return cause

    def _kill(self, reason: str) -> None:
        self._killed_for = reason
        self._process.kill()

    def _private_bytes(self) -> int:
        """Resident memory that no file backs, so without libraries and the dataset. Only Linux tells."""
        with contextlib.suppress(OSError):
            _, resident, shared, *_ = map(int, Path(f"/proc/{self.pid}/statm").read_text().split())
            return (resident - shared) * mmap.PAGESIZE
        return 0

    def _hear(self, message: Compiling | Progress | Outcome) -> None:
        match message:
            case Compiling():
                logger.info(
                    "Worker %d is compiling the solvers for this machine, which it does once.", self.pid
                )
            case Progress(fraction):
                self._report(fraction)
            case Outcome():
                self._settle(message)

    def _settle(self, message: Outcome) -> None:
        if self._outcome and not self._outcome.done():
            self._outcome.set_result(message)
        self._outcome = None

    def _send(self, message: messages.ToWorker) -> None:
        if not self._writer.is_closing():
            self._writer.writelines(messages.frame(message))

    async def _receive(self) -> messages.FromWorker:
        size = int.from_bytes(await self._reader.readexactly(messages.SIZE_BYTES))
        message: messages.FromWorker = pickle.loads(await self._reader.readexactly(size))
        return message


def _describe(status: int) -> str:
    if status == -signal.SIGKILL:
        return "was killed (SIGKILL, which is how the system ends a process when memory runs out)"
    return f"died ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
