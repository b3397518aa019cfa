"""What the containers would run, run without them: the same commands and settings, moved to loopback."""

import json
import socket
import subprocess
import sysconfig
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

from tests.harness.server import environment, wait_until


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def query(prometheus, name):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (
        suppress(urllib.error.URLError),
        opener.open(f"http://{prometheus}/api/v1/query?query={name}") as page,
    ):
        return [float(series["value"][1]) for series in json.load(page)["data"]["result"]]


def test_the_health_check_follows_the_entry_point(image, tmp_path):
    moved = {"SVM_STORE": str(tmp_path / "data"), "SVM_LISTEN": free_address(), "SVM_METRICS": free_address()}
    assert moved.keys() <= image["ENV"].keys()
    settings = environment(moved | {"PATH": sysconfig.get_path("scripts")})
    health_check = json.loads(image["HEALTHCHECK"].partition(" CMD ")[2])

    def is_healthy():
        return subprocess.run(health_check, env=settings, check=False).returncode == 0

    with running(json.loads(image["ENTRYPOINT"]), env=settings) as server:
        wait_until(lambda: is_healthy() or server.poll() is not None)
        assert is_healthy()

    assert server.returncode == 0
    assert not is_healthy()
    assert any((tmp_path / "data").iterdir())


def test_prometheus_collects_the_metrics_of_a_real_server(program, prometheus_file, server, tmp_path):
    config, address = tmp_path / "prometheus.yml", free_address()
    config.write_text(
        prometheus_file.read_text().replace("svm:9464", server.metrics_address).replace("15s", "1s")
    )
    flags = [
        f"--config.file={config}",
        f"--storage.tsdb.path={tmp_path}/db",
        f"--web.listen-address={address}",
    ]

    with running([program("prometheus"), *flags]):
        assert wait_until(lambda: query(address, "up")) == [1]
        assert query(address, "svm_workers")
