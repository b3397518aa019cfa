"""A real Dask scheduler and workers, each a process that listens on 127.0.0.1 alone.

Dask takes its TLS settings from the environment.
"""

import asyncio
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from typing import Any

from distributed import Scheduler, Worker


class LoopbackCluster:
    def __init__(self, protocol: str = "tcp", env: Mapping[str, str] = {}) -> None:
        self._env = os.environ | env
        self._processes: list[subprocess.Popen[str]] = []
        self.scheduler = self._start(protocol)
        self.address = _announced(self.scheduler)

    def add_workers(self, count: int) -> dict[str, subprocess.Popen[str]]:
        """Of one thread each, by address. They have joined when this returns."""
        started = [self._start(self.address) for _ in range(count)]
        return {_announced(process): process for process in started}

    def close(self) -> None:
        for process in self._processes:
            with process:
                process.kill()

    def _start(self, argument: str) -> subprocess.Popen[str]:
        command, pipe = [sys.executable, "-P", __file__, argument], subprocess.PIPE
        self._processes.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=self._env))
        return self._processes[-1]


def _announced(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    if address := process.stdout.readline().strip():
        return str(address)
    raise RuntimeError("Dask did not start; its own message is above.")


async def _serve(argument: str) -> None:
    """A scheduler for a protocol, or a worker for a scheduler's address."""
    protocol, _, scheduler = argument.partition("://")
    # Left to itself, Dask probes a public address to find its own, and serves HTTP on every interface.
    loopback: dict[str, Any] = {
        "host": "127.0.0.1",
        "protocol": protocol,
        "dashboard": False,
        "dashboard_address": "127.0.0.1:0",
    }
    async with (
        Worker(argument, nthreads=1, **loopback) if scheduler else Scheduler(port=0, **loopback) as node
    ):
        print(node.address, flush=True)
        await node.finished()


def _exit_with_stdin() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    threading.Thread(target=_exit_with_stdin, daemon=True).start()
    asyncio.run(_serve(sys.argv[1]))
