import shutil
from pathlib import Path

import pytest

from tests.harness.s3 import Seaweed
from tests.harness.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for the whole run. Give your models names of their own, and leave it as you found it."""
    folder = tmp_path_factory.mktemp("server")
    running = Server(folder / "store", folder / "server.log", "--workers", 2)
    yield running
    running.stop()


@pytest.fixture
def start_server(tmp_path_factory):
    """Starts a server of the test's own: `start_server(*flags, store=None, env=None)`, with one worker."""
    started = []

    def start(*flags, store=None, env=None):
        folder = tmp_path_factory.mktemp("server")
        started.append(
            Server(store or folder / "store", folder / "server.log", "--workers", 1, *flags, env=env)
        )
        return started[-1]

    yield start
    for running in started:
        running.stop()


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS (`weed`) on the PATH")
    running = Seaweed(tmp_path_factory.mktemp("seaweed"))
    try:
        running.wait_until_ready()
        yield running
    finally:
        running.stop()


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data sets in ../shared/data")
    return folder
