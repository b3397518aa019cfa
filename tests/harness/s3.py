"""A real S3 server, SeaweedFS, on loopback ports, and a way to it that a test can cut."""

import json
import socket
import socketserver
import subprocess
import threading
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.harness.server import wait_until

_KEY, _SECRET = "test-key", "test-secret"
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


def s3_settings(port):
    """With a key and an endpoint given, the library asks no other address."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": _KEY,
        "AWS_SECRET_ACCESS_KEY": _SECRET,
        "AWS_REGION": "us-east-1",
        "NO_PROXY": "127.0.0.1",
    }


class Seaweed:
    def __init__(self, folder):
        ports = dict(zip(_PORTS, _free_ports(len(_PORTS)), strict=True))
        self.port, self._ports = ports["s3.port"], ports.values()
        credentials = [{"accessKey": _KEY, "secretKey": _SECRET}]
        identity = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        flags = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3.ip.bind": "127.0.0.1",
            "s3.port.iceberg": 0,
            "s3.config": folder / "s3.json",
            "s3.localSocket": "s3.sock",
            "filer.localSocket": "filer.sock",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "master.electionTimeout": "1s",
            "volume.max": 20,
            "volume.minFreeSpace": 0,
        }
        with (folder / "weed.log").open("w") as log:
            command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def wait_until_ready(self):
        def takes_a_write():
            assert self.process.poll() is None, "SeaweedFS has stopped"
            with suppress(BaseError, FileNotFoundError):
                return self.client("s3://svm").put("ready", b"yes")  # which also makes the bucket

        for _ in range(2):  # after its first write, it holds the next for some 15 s
            wait_until(takes_a_write)

    def new_store(self):
        return f"s3://svm/{uuid.uuid4().hex}"

    def client(self, url):
        return S3Store.from_url(
            url,
            endpoint=f"http://127.0.0.1:{self.port}",
            access_key_id=_KEY,
            secret_access_key=_SECRET,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def stop(self):
        self.process.kill()
        self.process.wait()
        for port in self._ports:  # no flag moves these
            for leftover in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                leftover.unlink()


class Link(socketserver.ThreadingTCPServer):
    """Forwards a port of its own to another. While `cut`, it drops each connection that is used."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.cut, self._target_port = self.server_address[1], False, target_port
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, near, _):
        with socket.create_connection(("127.0.0.1", self._target_port)) as far:
            threading.Thread(target=self._pump, args=(far, near), daemon=True).start()
            self._pump(near, far)

    def _pump(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and not self.cut:
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


def _free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]
