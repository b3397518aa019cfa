"""Kills the server or a worker at random moments under load, and looks for anything lost, stuck or left.

python -m benchmarks.kills [--kills N] [--seed N]

A worker takes seconds to start. So the kills come in bursts: the first of each waits until jobs are ending
again, and the rest strike a server or a worker that is still recovering.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import grpc
import psutil

from benchmarks import report
from benchmarks.kills_load import PATIENCE_SECONDS, Load, is_cut_off
from svm_api.svm_pb2_grpc import SvmServiceStub

_BURST = 4
_LONGEST_PAUSE = 0.2
_RECONNECT = [(f"grpc.{bound}_reconnect_backoff_ms", 100) for bound in ("initial", "max")]


class Victim:
    """A server that is started again on the same store and socket whenever it is killed."""

    def __init__(self, folder: Path) -> None:
        self.address = f"unix:{folder}/socket"
        self._folder = folder
        self._sessions: set[int] = set()
        self._start()

    def restart(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._start()

    def kill_a_worker(self) -> None:
        server = psutil.Process(self._process.pid)
        _wait_until(lambda: any(map(_is_alive, server.children())), "no worker was started")
        for worker in filter(_is_alive, server.children()):
            worker.kill()

    def close(self) -> None:
        self._process.communicate()

    def orphans(self) -> list[int]:
        """Each server leads a session, which is the mark of all that it ever started."""
        found = []
        for process in psutil.process_iter():
            with suppress(OSError):
                if os.getsid(process.pid) in self._sessions and _is_alive(process):
                    found.append(process.pid)
        return found

    def _start(self) -> None:
        command = [sys.executable, "-m", "svm_server", "--store", str(self._folder / "store"), "--workers=1"]
        command += ["--listen", self.address, "--metrics=off", "--exit-with-stdin"]
        with (log := self._folder / "server.log").open("w") as stderr:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, start_new_session=True
            )
        self._sessions.add(self._process.pid)
        assert self._process.stdout
        if not self._process.stdout.readline():
            raise SystemExit(f"The server did not start:\n{log.read_text()}")


class Traffic:
    """Repeats each step on a thread: flat out while kills are falling, and gently while a worker starts."""

    def __init__(self, steps: list[Callable[[], None]]) -> None:
        self.faults: list[str] = []
        self.heavy = threading.Event()
        self._done = threading.Event()
        self._threads = [threading.Thread(target=self._repeat, args=[step], daemon=True) for step in steps]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._done.wait(0.01):
            self.heavy.wait(0.2)
            try:
                step()
            except Exception as error:
                if not is_cut_off(error):
                    self.faults.append(f"a call failed: {error}")


def run(kills: int, seed: int) -> tuple[dict[str, int], list[str]]:
    """What was done, and the faults that were found."""
    with tempfile.TemporaryDirectory() as folder:
        victim = Victim(Path(folder))
        with closing(victim), grpc.insecure_channel(victim.address, _RECONNECT) as channel:
            load = Load(SvmServiceStub(channel))
            with closing(Traffic(load.steps())) as traffic:
                server_kills = _kill(victim, load, traffic, kills, random.Random(seed))
            faults = [*traffic.faults, *load.faults()]
        with suppress(TimeoutError):
            _wait_until(lambda: not victim.orphans(), "", seconds=20)
        faults += [f"process {pid} outlived its server" for pid in victim.orphans()]
    counts = {
        "Server kills": server_kills,
        "Worker kills": kills - server_kills,
        "Jobs": len(load.labels),
        "Jobs that lost two workers": sum(job.error_code == "ABORTED" for job in load.endings.values()),
        "Changes to a name": len(load.changes),
        "Predictions": load.predictions,
    }
    return counts, faults


def _kill(victim: Victim, load: Load, traffic: Traffic, kills: int, choices: random.Random) -> int:
    of_server = [number % 2 == 0 for number in range(kills)]
    choices.shuffle(of_server)
    for number, server in enumerate(of_server):
        if number % _BURST == 0:
            _wait_for_new_work(load, traffic)
        time.sleep(choices.uniform(0, _LONGEST_PAUSE))
        (victim.restart if server else victim.kill_a_worker)()
    _wait_for_new_work(load, traffic)
    return sum(of_server)


def _wait_for_new_work(load: Load, traffic: Traffic) -> None:
    traffic.heavy.clear()
    known = set(load.labels)
    _wait_until(
        lambda: any(job.version for job in load.endings.copy().values() if job.id not in known),
        "no job succeeded after a kill",
    )
    traffic.heavy.set()


def _wait_until(condition: Callable[[], bool], failure: str, seconds: float = PATIENCE_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(failure)
        time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments, began = parser.parse_args(), time.monotonic()
    counts, faults = run(arguments.kills, arguments.seed)
    counts |= {"Faults": len(faults), "Seconds": round(time.monotonic() - began)}
    print(report.machine(), report.table([{key: f"{n:,}" for key, n in counts.items()}]), sep="\n\n")
    sys.exit("\n".join(faults[:20]) or 0)


if __name__ == "__main__":
    main()
