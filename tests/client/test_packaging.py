"""The SDK stands alone."""

import os
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
ONLY_ITS_DEPENDENCIES = """
import sys
for absent in "svm_engine", "svm_server", "narwhals", "pandas", "sklearn", "numba", "torch":
    sys.modules[absent] = None
from svm_client import Client, SvmError

with Client(sys.argv[1]) as svm:
    svm.train("sdk-alone", [[0], [1], [8], [9]], ["low", "low", "high", "high"])
    print(*svm.predict("sdk-alone", [[0.5], [8.5]]), "scipy" in sys.modules)
    try:
        svm.download("sdk-alone")
    except SvmError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of the source archive."""
    folder = tmp_path_factory.mktemp("dist")
    build = ["--offline", "--no-cache", "build", "--no-build-isolation", "--python", sys.executable]
    subprocess.run([sys.executable, "-m", "uv", *build, "--out-dir", folder, ROOT / "client"], check=True)
    with zipfile.ZipFile(*folder.glob("*.whl")) as archive:
        yield archive


def test_the_wheel_holds_two_packages_and_needs_four_libraries(wheel):
    assert {name.split("/")[0] for name in wheel.namelist() if ".dist-info" not in name} == {
        "svm_api",
        "svm_client",
    }
    [metadata] = [
        message_from_bytes(wheel.read(name)) for name in wheel.namelist() if name.endswith("METADATA")
    ]
    needs = {Requirement(line).name for line in metadata.get_all("Requires-Dist") if "extra ==" not in line}
    assert needs == {"grpcio", "narwhals", "numpy", "protobuf"}


def test_the_wheel_trains_and_predicts_without_heavy_libraries(wheel, server, tmp_path):
    wheel.extractall(tmp_path)
    command = [sys.executable, "-c", ONLY_ITS_DEPENDENCIES, server.address]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, text=True)
    assert output.startswith("low high False\na model in this process needs the svm-service package")
