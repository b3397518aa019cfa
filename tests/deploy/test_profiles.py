"""The gpu and cluster profiles, as Compose itself reads them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from svm_server.settings import read_settings

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def project(program):
    command = [program("docker-compose"), "--file", ROOT / "docker-compose.yml", "--profile", "*"]
    return json.loads(subprocess.check_output([*command, "config", "--format", "json"]))


def test_a_plain_start_leaves_the_profiles_out(compose):
    assert not any(service.get("profiles") for service in compose.values())


def test_the_profiles_publish_only_grpc_each_on_a_loopback_port_of_its_own(project):
    ports = {name: service.get("ports", []) for name, service in project["services"].items()}
    added = {name for name in ports if ports[name] and project["services"][name].get("profiles")}
    assert added == {"svm-gpu", "replica-1", "replica-2"}
    assert {(port["host_ip"], port["target"]) for name in added for port in ports[name]} == {
        ("127.0.0.1", 50051)
    }
    published = [port["published"] for some in ports.values() for port in some]
    assert len(published) == len(set(published))


@pytest.mark.parametrize("name", ["dask-scheduler", "dask-worker", "s3"])
def test_dask_and_the_store_are_on_closed_networks(project, name):
    [network] = project["services"][name]["networks"]
    assert project["networks"][network]["internal"]
    assert network in project["services"]["replica-1"]["networks"]


def test_the_server_accepts_the_replicas_settings(project, monkeypatch):
    pytest.importorskip("distributed")
    one, two = (project["services"][f"replica-{number}"]["environment"] for number in (1, 2))
    assert one == two
    for name, value in one.items():
        monkeypatch.setenv(name, value)
    assert read_settings([]).dask in project["services"]["dask-worker"]["command"]


def test_the_gpu_image_has_the_cuda_build_and_a_gpu(project):
    service = project["services"]["svm-gpu"]
    assert service["build"]["args"] == {"TORCH": ""}
    assert Path(service["build"]["context"], "Dockerfile").exists()
    assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]


def test_secrets_are_random_private_and_kept(tmp_path):
    def create(folder):
        folder.mkdir(exist_ok=True)
        subprocess.run([sys.executable, ROOT / "deploy/create_secrets.py", folder], check=True)
        assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
        return {path.name: path.read_text() for path in folder.iterdir()}

    first, again, other = create(tmp_path / "a"), create(tmp_path / "a"), create(tmp_path / "b")
    assert first == again
    assert all(first[name] != other[name] for name in ("tokens", "s3.json", "s3.env"))
    [key] = json.loads(first["s3.json"])["identities"][0]["credentials"]
    assert f"AWS_SECRET_ACCESS_KEY={key['secretKey']}" in first["s3.env"]
