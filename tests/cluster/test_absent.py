"""What a server says when its cluster, or the library for one, is not there."""

import socket
import sys

import pytest

from svm_server.settings import read_settings
from tests.harness import calls


def test_a_job_fails_clearly_without_a_scheduler(start_server):
    pytest.importorskip("distributed")
    with socket.socket() as deaf:  # ours, and not listening
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        server = start_server(env={"SVM_DASK": address, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"})
        message = calls.refusal("FAILED_PRECONDITION", calls.train, server, "nowhere")
    assert f"No Dask scheduler answers at {address}" in message


def test_the_server_names_the_missing_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(SystemExit):
        read_settings(["--dask", "tcp://127.0.0.1:8786"])
    assert "svm-service[cluster]" in capsys.readouterr().err


@pytest.mark.parametrize("address", ["inproc://127.0.0.1:1", "tcp://127.0.0.1", "scheduler"])
def test_an_address_of_another_form_is_refused(address, capsys):
    with pytest.raises(SystemExit):
        read_settings(["--dask", address])
    assert "tcp://HOST:PORT" in capsys.readouterr().err
