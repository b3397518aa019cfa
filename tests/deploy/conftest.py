import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def program():
    """Finds an outside program, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed; .ci/run installs it")


@pytest.fixture(scope="session")
def compose(program):
    """The services, as Compose itself reads them."""
    command = [program("docker-compose"), "--file", ROOT / "docker-compose.yml", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command))["services"]


@pytest.fixture(scope="session")
def image():
    """The last instruction of each kind in the Dockerfile's final stage, with ENV as a mapping."""
    stage = (ROOT / "Dockerfile").read_text().replace("\\\n", "").rpartition("\nFROM ")[2]
    instructions = dict(line.split(maxsplit=1) for line in stage.splitlines()[1:] if line[:1].isupper())
    return instructions | {"ENV": dict(pair.split("=", 1) for pair in shlex.split(instructions["ENV"]))}


@pytest.fixture
def prometheus_file(compose):
    [mount] = [mount for mount in compose["prometheus"]["volumes"] if mount["target"] == "/etc/prometheus"]
    return Path(mount["source"], "prometheus.yml")


@pytest.fixture(scope="session")
def grafana_path(compose):
    """Where a path of Grafana's container is in the repository."""

    def find(inside):
        [mount] = [each for each in compose["grafana"]["volumes"] if inside.startswith(each["target"])]
        return Path(mount["source"], Path(inside).relative_to(mount["target"]))

    return find


@pytest.fixture(scope="session")
def dashboard(compose, grafana_path):
    home = compose["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    return json.loads(grafana_path(home).read_text())
