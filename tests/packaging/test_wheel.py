"""A wheel, built by way of the source archive, works away from the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--offline", "--no-cache", *arguments], check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--no-build-isolation", "--python", sys.executable, "--out-dir", folder, ROOT)
    [path] = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def run_installed(wheel, tmp_path_factory):
    """Runs a command of an environment that has the wheel, and borrows only the libraries of this one."""
    home = tmp_path_factory.mktemp("installed")
    venv.create(home, symlinks=True)
    uv("pip", "install", "--no-deps", "--python", home / "bin" / "python", wheel)
    [site_packages] = home.glob("lib/*/site-packages")
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    environment = os.environ | {"PYTHONPATH": "", "PATH": os.defpath, "NUMBA_CACHE_DIR": str(home / "cache")}

    def run(command, *arguments):
        arguments = [home / "bin" / command, *arguments]
        return subprocess.check_output(arguments, cwd=home, env=environment, text=True, timeout=120)

    return run


def test_the_wheel_holds_every_source_file_and_nothing_else(wheel):
    packages = [ROOT / "svm_engine", *ROOT.glob("[!.]*/svm_*/")]
    expected = {
        path.relative_to(package.parent).as_posix()
        for package in packages
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_installed_server_command_runs(run_installed):
    assert "--store" in run_installed("svm-server", "--help")


def test_the_installed_client_starts_the_installed_server(run_installed):
    assert json.loads(run_installed("svm", "models", "--local", "store", "--json")) == []
