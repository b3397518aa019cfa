"""The Compose file, the image and Prometheus's configuration fit together."""

import subprocess

import yaml


def port_of(address):
    return int(address.rpartition(":")[2])


def test_every_port_is_published_on_loopback(compose):
    hosts = {port.get("host_ip") for service in compose.values() for port in service.get("ports", [])}
    assert hosts == {"127.0.0.1"}


def test_the_published_ports_are_those_that_the_image_listens_on(compose, image):
    listening = {port_of(image["ENV"]["SVM_LISTEN"]), port_of(image["ENV"]["SVM_METRICS"])}
    assert {port["target"] for port in compose["svm"]["ports"]} == listening
    assert set(map(int, image["EXPOSE"].split())) == listening


def test_the_store_is_on_a_named_volume(compose, image):
    [mount] = [mount for mount in compose["svm"]["volumes"] if mount["target"] == image["ENV"]["SVM_STORE"]]
    assert mount["type"] == "volume"
    assert mount["source"]


def test_the_server_does_not_run_as_root(compose, image):
    assert int(compose["svm"].get("user", image["USER"])) != 0


def test_promtool_accepts_the_configuration(program, prometheus_file):
    check = subprocess.run([program("promtool"), "check", "config", prometheus_file], check=False)
    assert check.returncode == 0


def test_prometheus_scrapes_the_metrics_port_of_the_service(image, prometheus_file):
    [job] = yaml.safe_load(prometheus_file.read_text())["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"svm:{port_of(image['ENV']['SVM_METRICS'])}"]}]
