"""A real svm-server process on free loopback ports."""

import os
import re
import select
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress

import grpc
import psutil
from prometheus_client.parser import text_string_to_metric_families

from svm_api.svm_pb2_grpc import SvmServiceStub

PATIENCE = 400  # seconds; the first run on a machine compiles the solvers


class Server:
    """`flags` come after the harness's own, so they win."""

    def __init__(self, store, log, *flags, env=None):
        self.store, self._log = store, log
        with log.open("w") as stderr:
            self.process = subprocess.Popen(
                command(store, "--exit-with-stdin", *flags),  # which ends it even if the tests are killed
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                env=environment(env),
            )
        self.address = self._announced_address()
        metrics = re.search(r"http://(\S+)/metrics", self.log())
        self.metrics_address = metrics and metrics[1]
        self.channel = grpc.insecure_channel(
            self.address, [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        )
        self.stub = SvmServiceStub(self.channel)

    def log(self):
        return self._log.read_text()

    def workers(self):
        return [child for child in psutil.Process(self.process.pid).children() if is_alive(child)]

    def scrape(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.metrics_address}/metrics") as response:
            return response.read().decode()

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.scrape())
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def stop(self):
        """Stops it as an operator would, and returns its exit status."""
        self.channel.close()
        self.process.terminate()
        return self._reap()

    def kill(self):
        self.process.kill()
        self.channel.close()
        self._reap()

    def _reap(self):
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()
            self.process.stdin.close()
            self.process.stdout.close()

    def _announced_address(self):
        spoke, _, _ = select.select([self.process.stdout], [], [], PATIENCE)
        line = self.process.stdout.readline() if spoke else ""
        if not line.startswith("listening on "):
            self.process.kill()
            self._reap()
            raise RuntimeError(f"The server did not start:\n{self.log()}")
        return line.removeprefix("listening on ").strip()


def command(store, *flags):
    ports = ["--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0"]
    return [sys.executable, "-m", "svm_server", "--store", str(store), *ports, *map(str, flags)]


def environment(extra=None):
    """This process's, without the settings of whoever runs the tests."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("SVM_", "AWS_"))} | (
        extra or {}
    )


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until(condition):
    """The first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value
