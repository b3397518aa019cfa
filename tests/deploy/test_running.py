"""What the containers would run, run without them: the same commands and settings, moved to loopback."""

import json
import re
import socket
import subprocess
import sysconfig
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager

import pytest

from svm_client import AccessError, Client
from tests.harness.calls import blobs, predict, train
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


def ask(prometheus, path, **parameters):
    """None until Prometheus is up. A query that it cannot evaluate raises."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://{prometheus}/api/v1/{path}?{urllib.parse.urlencode(parameters)}") as page:
            return json.load(page)["data"]
    except urllib.error.URLError as error:
        if getattr(error, "code", 503) != 503:
            raise
        return None


def query(prometheus, expression):
    return ask(prometheus, "query", query=expression)["result"]


def test_the_health_check_follows_the_entry_point(image, tmp_path):
    moved = {"SVM_STORE": str(tmp_path / "data"), "SVM_LISTEN": free_address(), "SVM_METRICS": free_address()}
    moved |= {"SVM_TOKENS": str(tmp_path / "tokens"), "SVM_CREATE_TOKENS": image["ENV"]["SVM_CREATE_TOKENS"]}
    assert moved.keys() <= image["ENV"].keys()
    settings = environment(moved | {"PATH": sysconfig.get_path("scripts")})
    health_check = json.loads(image["HEALTHCHECK"].partition(" CMD ")[2])

    def is_healthy():
        return subprocess.run(health_check, env=settings, check=False).returncode == 0

    with running(json.loads(image["ENTRYPOINT"]), env=settings) as server:
        wait_until(lambda: is_healthy() or server.poll() is not None)
        assert is_healthy()
        with Client(moved["SVM_LISTEN"]) as stranger, pytest.raises(AccessError):
            stranger.models()
        with Client(moved["SVM_LISTEN"], token=(tmp_path / "tokens").read_text().split()[2]) as admin:
            assert admin.models() == []

    assert server.returncode == 0
    assert not is_healthy()
    assert any((tmp_path / "data").iterdir())


def test_prometheus_evaluates_every_rule_and_panel_on_a_real_server(
    program, prometheus_file, dashboard, server, tmp_path
):
    config, address = tmp_path / "prometheus.yml", free_address()
    config.write_text(
        prometheus_file.read_text()
        .replace("svm:9464", server.metrics_address)
        .replace("15s", "1s")
        .replace("alerts.yml", str(prometheus_file.with_name("alerts.yml")))
    )
    flags = [
        f"--config.file={config}",
        f"--storage.tsdb.path={tmp_path}/db",
        f"--web.listen-address={address}",
    ]
    panels = [
        target["expr"].replace("$__rate_interval", "1m")
        for panel in dashboard["panels"]
        for target in panel["targets"]
    ]
    train(server, "deploy-watched")

    def is_watching():
        predict(server, "deploy-watched", blobs()[0])
        return ask(address, "rules") and query(address, 'rate(svm_requests_total{method="Predict"}[1m]) > 0')

    def evaluated_rules():
        [group] = ask(address, "rules")["groups"]
        return all(rule["health"] != "unknown" for rule in group["rules"]) and group["rules"]

    with running([program("prometheus"), *flags]):
        wait_until(is_watching)
        rules = wait_until(evaluated_rules)
        assert {rule["health"] for rule in rules} == {"ok"}
        assert [panel for panel in panels if not query(address, panel)] == []
        # A rule on a misspelled series would be healthy too, and never fire.
        selectors = {found for rule in rules for found in re.findall(r"\bsvm_\w+(?:{.*?})?", rule["query"])}
        assert [selector for selector in selectors if not query(address, selector)] == []
