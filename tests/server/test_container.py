"""A server that sees what it would see in a small container, through mounts that are private to it."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from svm_client import Client

MOUNTS = """
mount -t tmpfs -o size=1m none /dev/shm
mount -t tmpfs none /sys/fs/cgroup
echo '100000 100000' > /sys/fs/cgroup/cpu.max
exec "$@"
"""


def test_it_follows_a_cpu_quota_and_needs_no_shared_memory(tmp_path):
    if (
        not shutil.which("unshare")
        or subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode
    ):
        pytest.skip("needs the right to make a mount namespace")
    if os.process_cpu_count() < 2:
        pytest.skip("needs more cores than the quota of one")
    flags = "--store", tmp_path / "store", "--listen", "127.0.0.1:0", "--metrics", "off", "--exit-with-stdin"
    command = "unshare", "--mount", "sh", "-ec", MOUNTS, "sh", sys.executable, "-m", "svm_server", *flags
    X = np.random.default_rng(0).normal(size=(100_000, 10))  # 8 MB
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        ) as server,
        Client(server.stdout.readline().split()[-1]) as svm,
    ):
        svm.train("large", X, X[:, 0] > 0, kernel="linear")
        assert (svm.predict("large", X) == (X[:, 0] > 0)).mean() > 0.99
    assert "(workers: 1, cores: 1)" in (tmp_path / "log").read_text()
