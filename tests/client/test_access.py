"""Tokens and TLS, against a server that demands both."""

import asyncio
import json
import os
import subprocess
import sys
import traceback

import pytest

from svm_cli.options import Connection
from svm_client import AccessError, AsyncClient, Client, InvalidInputError, UnavailableError
from tests.harness.certificates import certificate
from tests.harness.server import Server, environment

WRITER, READER, STRANGER = (f"{name}-0123456789abcdef" for name in ("writer", "reader", "stranger"))


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """The server's address, and the files that let a client reach it."""
    folder = tmp_path_factory.mktemp("guarded")
    authority = certificate(folder, "authority")
    own, client = (certificate(folder, name, authority) for name in ("server", "client"))
    (folder / "tokens").write_text(f"trainer write {WRITER}\napp read {READER}\n")
    flags = ["--tls-cert", own.cert, "--tls-key", own.key, "--tls-client-ca", authority.cert]
    server = Server(folder / "store", folder / "log", "--workers", 1, "--tokens", folder / "tokens", *flags)
    files = {"tls_ca": authority.cert, "tls_cert": client.cert, "tls_key": client.key}
    with Client(server.address, token=f"{WRITER}\n", **files) as svm:
        svm.train("m", [[0], [9]], ["low", "high"])
    yield server.address, files
    server.stop()


def test_a_token_reaches_every_kind_of_call(guarded):
    address, files = guarded
    with Client(address, token=WRITER, **files) as svm:
        svm.upload("copy", svm.export("m"))
        assert [each.tolist() for each in svm.predict_stream("copy", [[[0]]])] == [["low"]]
        assert [(event.action, event.actor) for event in svm.history("copy")] == [("import", "trainer")]

    async def use():
        contents = {name: path.read_bytes() for name, path in files.items()}
        async with AsyncClient(address, token=READER, **contents) as svm:
            return [await svm.predict("m", [[9]]), *[each async for each in svm.predict_stream("m", [[[0]]])]]

    assert [each.tolist() for each in asyncio.run(use())] == [["high"], ["low"]]


@pytest.mark.parametrize("token", [None, STRANGER, READER])
def test_a_refusal_does_not_show_the_token(guarded, token):
    with Client(guarded[0], token=token, **guarded[1]) as svm, pytest.raises(AccessError) as caught:
        svm.export("m")
    assert "0123456789" not in "".join(traceback.format_exception(caught.value)) + repr(svm)


def test_a_server_from_an_unknown_authority_is_not_trusted(guarded):
    address, files = guarded
    with (
        Client(address, token=WRITER, timeout=1, **files | {"tls_ca": None}) as svm,
        pytest.raises(UnavailableError),
    ):
        svm.models()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"token": f"{WRITER}\n{READER}"}, "token must be one line"),
        ({"token": WRITER.encode()}, "token must be one line"),
        ({"tls_cert": __file__}, "go together"),
        ({"tls_ca": WRITER}, "tls_ca names no file"),
        ({"tls_ca": WRITER.encode()}, "tls_ca holds no certificate"),
    ],
)
def test_unusable_credentials_are_refused_without_being_shown(settings, cause):
    with pytest.raises(InvalidInputError, match=cause) as caught:
        Client("127.0.0.1:1", **settings)
    assert "0123456789" not in "".join(traceback.format_exception(caught.value))


def test_the_command_takes_them_from_the_environment(guarded):
    address, files = guarded
    settings = {f"SVM_{name.upper()}": os.fspath(path) for name, path in files.items()}
    variables = environment(settings | {"SVM_SERVER": address, "SVM_TOKEN": READER})

    def svm(*arguments):
        command = [sys.executable, "-m", "svm_cli", *arguments]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    assert json.loads(svm("describe", "m", "--json").stdout)["version"] == 1
    refused = svm("delete", "m:1")
    assert refused.returncode == 1 and "SVM_TOKEN" in refused.stderr
    assert READER not in refused.stderr + svm("models", "--help").stdout + repr(Connection(token=READER))
