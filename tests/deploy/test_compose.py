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


def test_the_tokens_are_made_at_the_first_start_and_kept(compose, image):
    settings = image["ENV"] | compose["svm"].get("environment", {})
    assert settings["SVM_CREATE_TOKENS"] == "true"
    assert "SVM_ALLOW_ANONYMOUS" not in settings
    [mount] = [
        each for each in compose["svm"]["volumes"] if settings["SVM_TOKENS"].startswith(each["target"])
    ]
    assert mount["type"] == "volume"


def test_grafana_is_given_the_dashboard_and_the_prometheus_that_it_asks(compose, grafana_path, dashboard):
    def provisioned(kind, key):
        [file] = grafana_path(f"/etc/grafana/provisioning/{kind}").iterdir()
        [entry] = yaml.safe_load(file.read_text())[key]
        return entry

    source, provider = provisioned("datasources", "datasources"), provisioned("dashboards", "providers")
    assert source["url"] == f"http://prometheus:{compose['prometheus']['ports'][0]['target']}"
    assert {panel["datasource"]["uid"] for panel in dashboard["panels"]} == {source["uid"]}
    assert (grafana_path(provider["options"]["path"]) / "svm.json").exists()
