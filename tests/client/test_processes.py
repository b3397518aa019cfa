"""Local servers, forks and Ctrl-C."""

import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from svm_client import Client, ServerError
from tests.harness.server import PATIENCE, is_alive, wait_until

FORK = """
import os, sys, warnings
from svm_client import Client, SvmError

warnings.simplefilter("ignore")
with Client.local(sys.argv[1]) as svm:
    svm.models()
    if os.fork() == 0:
        for attempt in svm.models, lambda: Client(svm.address):
            try:
                attempt()
            except SvmError as error:
                print(error)
        sys.exit()  # through __exit__ and every exit handler
    print("child", os.wait()[1], "parent", svm.models())
"""
FORK_UNCONNECTED = """
import os, sys
from svm_client import Client

with Client(sys.argv[1]) as closed:
    closed.models()
unused = Client(sys.argv[1])
if os.fork() == 0:
    sys.exit(40 + len(unused.versions("sdk-iris")))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
INTERRUPT = """
import signal, sys
import numpy as np
from svm_client import Client

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
rng = np.random.default_rng(0)
with Client(sys.argv[1]) as svm:
    svm.train("sdk-interrupt", rng.normal(size=(20_000, 4)), rng.integers(2, size=20_000), C=1e6, gamma=2)
"""


def python(script, *arguments):
    return [sys.executable, "-c", script, *map(str, arguments)]


def server_of(store, owner=None):
    [process] = [p for p in psutil.Process(owner).children() if is_alive(p) and str(store) in p.cmdline()]
    return process


def test_a_local_server_is_private_quiet_and_keeps_its_models(tmp_path, iris, capfd):
    with Client.local(tmp_path) as svm:
        svm.train("iris", *iris)
        process, folder = server_of(tmp_path), Path(svm.address.removeprefix("unix:")).parent
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert not [link for link in process.net_connections("inet") if link.status == psutil.CONN_LISTEN]
    assert not is_alive(process)
    assert not folder.exists()
    assert capfd.readouterr() == ("", "")

    with Client.local(tmp_path) as svm:
        assert svm.predict("iris", iris[0][:1]).tolist() == ["setosa"]
        server_of(tmp_path).kill()
        with pytest.raises(ServerError, match="the local server ended with status -9"):
            svm.models()


def test_a_local_server_that_cannot_start_says_why(tmp_path):
    (tmp_path / "a-file").touch()
    with pytest.raises(ServerError, match=r"(?s)did not start.*a-file"):
        Client.local(tmp_path / "a-file")


def test_a_local_server_ends_when_its_owner_is_killed(tmp_path):
    script = "import sys, svm_client; svm = svm_client.Client.local(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen(python(script, tmp_path), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        process = server_of(tmp_path, owner.pid)
        owner.kill()
    wait_until(lambda: not is_alive(process))


def test_a_forked_child_is_refused_and_leaves_the_parent_working(tmp_path):
    *refusals, last = subprocess.check_output(
        python(FORK, tmp_path), text=True, timeout=PATIENCE
    ).splitlines()
    assert ["forked while a Client was connected" in line for line in refusals] == [True, True]
    assert last == "child 0 parent []"


def test_a_child_forked_with_no_connection_open_works(server, iris_model):
    assert subprocess.check_output(python(FORK_UNCONNECTED, server.address), timeout=PATIENCE) == b"41\n"


def test_ctrl_c_ends_train_and_its_job(svm, server):
    with subprocess.Popen(python(INTERRUPT, server.address), stderr=subprocess.PIPE, text=True) as process:
        [job] = wait_until(lambda: svm.jobs("sdk-interrupt"))
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=PATIENCE)[1].endswith("KeyboardInterrupt\n")
    assert job.refresh().state == "cancelled"


def test_a_watch_lasts_through_a_restart_of_the_server(start_server, endless):
    first = start_server()
    with Client(first.address) as svm:
        job = svm.submit("slow", **endless, time_limit=2)
        statuses = job.watch()
        next(status for status in statuses if status.state == "running")
        first.kill()
        with ThreadPoolExecutor(1) as pool:
            rest = pool.submit(list, statuses)
            start_server("--listen", first.address, store=first.store)
            assert rest.result(PATIENCE)[-1].version == 1
