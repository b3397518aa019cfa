"""Tokens, TLS, and what the server refuses to start with."""

import json
import signal
import stat
import subprocess
import sys

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from svm_api import svm_pb2 as pb
from svm_api.svm_pb2_grpc import SvmServiceStub
from svm_server.access import Tokens, create_tokens
from svm_server.health import is_ready
from svm_server.inference import inference_pb2
from svm_server.settings import StartError, check_access, read_settings
from svm_server.tls import credentials
from tests.harness.calls import refusal, train_request
from tests.harness.certificates import certificate
from tests.harness.server import PATIENCE, Server, wait_until

WRITER, READER = "writer-0123456789abcdef", "reader-0123456789abcdef"
METHODS = [
    method
    for module in (pb, inference_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]


def bearer(token):
    return [("authorization", f"Bearer {token}")]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    tokens = folder / "tokens"
    tokens.write_text(f"\ufeff# who, role, token\r\nada write {WRITER}\r\n\r\n  shop\tread  {READER} \r\n")
    server = Server(
        folder / "store", folder / "log", "--workers", 1, "--tokens", tokens, "--log-format", "json"
    )
    server.tokens = tokens
    yield server
    server.stop()


def status(server, method, metadata=None):
    """Of a call with one empty message."""
    call = server.channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
    try:
        list(call(iter([b""]), metadata=metadata, timeout=PATIENCE))
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def log_lines(server):
    return [json.loads(line) for line in server.log().splitlines()]


@pytest.mark.parametrize(
    "metadata", [None, bearer(""), bearer(WRITER[:-1]), bearer(WRITER + "0"), [("authorization", WRITER)]]
)
def test_no_method_answers_without_a_known_token(guarded, metadata):
    assert {status(guarded, method, metadata) for method in METHODS} == {"UNAUTHENTICATED"}


def test_a_reader_may_predict_and_describe_and_a_writer_may_do_all(guarded):
    def allowed(token):
        refused = "PERMISSION_DENIED", "UNAUTHENTICATED"
        return {method.name for method in METHODS if status(guarded, method, bearer(token)) not in refused}

    protocol = {"ServerLive", "ServerReady", "ServerMetadata", "ModelReady", "ModelMetadata", "ModelInfer"}
    assert allowed(READER) == {"Predict", "PredictStream", "Describe"} | protocol
    assert allowed(WRITER) == {method.name for method in METHODS}


def test_health_needs_no_token(guarded):
    check = health_pb2_grpc.HealthStub(guarded.channel).Check
    wait_until(
        lambda: check(health_pb2.HealthCheckRequest()).status == health_pb2.HealthCheckResponse.SERVING
    )


def test_history_and_log_name_the_token_and_never_hold_it(guarded):
    stub, metadata = guarded.stub, bearer(WRITER)
    request_id = 'a "quoted" id'
    job = stub.Train(train_request("m"), metadata=[*metadata, ("x-request-id", request_id)]).job
    stub.SetAlias(pb.SetAliasRequest(name="m", alias="live", version=1), metadata=metadata)
    message = refusal("UNAUTHENTICATED", stub.Train, train_request("m"), metadata=bearer(WRITER + "!"))

    events = stub.ListHistory(pb.ListHistoryRequest(name="m"), metadata=metadata).events
    assert [(event.action, event.actor) for event in events] == [("train", "ada"), ("alias", "ada")]
    lines = [line for line in log_lines(guarded) if line.get("request_id") == request_id]
    assert any(line.get("job_id") == job.id for line in lines)
    assert any(
        (line.get("method"), line.get("actor"), line.get("code")) == ("Train", "ada", "OK") for line in lines
    )
    stored = b"".join(path.read_bytes() for path in guarded.store.rglob("*.json")).decode()
    assert "0123456789abcdef" not in guarded.log() + guarded.scrape() + message + stored


def test_sighup_reads_the_tokens_again_and_keeps_them_if_the_file_is_bad(guarded):
    original, newcomer = guarded.tokens.read_text(), "newcomer-0123456789abcdef"

    def rewrite(text, words):
        before = guarded.log().count(words)
        guarded.tokens.write_text(text)
        guarded.process.send_signal(signal.SIGHUP)
        wait_until(lambda: guarded.log().count(words) > before)

    def admitted():
        live = next(method for method in METHODS if method.name == "ServerLive")
        return [token for token in (READER, newcomer) if status(guarded, live, bearer(token)) == "OK"]

    rewrite(f"new read {newcomer}", "read again")
    assert admitted() == [newcomer]
    rewrite("", "earlier tokens stand")
    assert admitted() == [newcomer]
    rewrite(original, "read again")
    assert admitted() == [READER]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nobody\n", "no token"),
        (f"a read {READER}\n{WRITER}\n", "line 2"),
        (f"a admin {READER}", "read or write"),
        ("a read 0123456789abcde", "16"),
        (f"a read {READER}\nb write {READER}", "twice"),
    ],
)
def test_a_bad_tokens_file_is_refused_without_quoting_it(tmp_path, text, words):
    (tmp_path / "tokens").write_text(text)
    with pytest.raises(StartError, match=words) as caught:
        Tokens(tmp_path / "tokens")
    assert "0123456789" not in str(caught.value)


KILLED_AT_ITS_FIRST_WRITE = """
import pathlib, resource, signal, sys
from svm_server.access import create_tokens

signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
for limit in resource.RLIMIT_CORE, resource.RLIMIT_FSIZE:
    resource.setrlimit(limit, (0, 0))
create_tokens(pathlib.Path(sys.argv[1]))
"""


def test_a_kill_while_tokens_are_created_does_not_stop_the_next_start(tmp_path):
    path = tmp_path / "tokens"
    killed = subprocess.run([sys.executable, "-B", "-c", KILLED_AT_ITS_FIRST_WRITE, path])
    assert killed.returncode == -signal.SIGXFSZ
    create_tokens(path)
    Tokens(path)
    created = path.read_text()
    create_tokens(path)
    assert path.read_text() == created


@pytest.mark.parametrize("host", ["0.0.0.0", "[::]", "192.0.2.1", "localhost.example", "127.0.0.1.example"])
def test_listening_beyond_loopback_takes_tokens_or_a_plain_word(host):
    listen = ["--listen", f"{host}:50051"]
    with pytest.raises(StartError, match="--allow-anonymous"):
        check_access(read_settings(listen))
    check_access(read_settings([*listen, "--allow-anonymous"]))
    check_access(read_settings([*listen, "--tokens", "tokens"]))


def test_a_switch_that_is_set_to_false_is_off(monkeypatch):
    monkeypatch.setenv("SVM_ALLOW_ANONYMOUS", "False")
    assert not read_settings([]).allow_anonymous


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    ours, other = certificate(folder, "authority"), certificate(folder, "other")
    signers = {"server": ours, "client": ours, "stranger": other}
    return {"authority": ours} | {name: certificate(folder, name, signer) for name, signer in signers.items()}


def reaches(server, keys, identity=None, metadata=None):
    own = (keys[identity].key.read_bytes(), keys[identity].cert.read_bytes()) if identity else ()
    trust = grpc.ssl_channel_credentials(keys["authority"].cert.read_bytes(), *own)
    with grpc.secure_channel(server.address, trust, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            SvmServiceStub(channel).ListJobs(pb.ListJobsRequest(), metadata=metadata, timeout=PATIENCE)
        except grpc.RpcError:
            return False
    return True


def test_tls_with_created_tokens(start_server, keys, tmp_path):
    tls = ["--tls-cert", str(keys["server"].cert), "--tls-key", str(keys["server"].key)]
    server = start_server(*tls, "--tokens", tmp_path / "tokens", "--create-tokens")
    admin, reader = (line.split()[2] for line in (tmp_path / "tokens").read_text().splitlines())

    assert stat.S_IMODE((tmp_path / "tokens").stat().st_mode) == 0o600
    assert reaches(server, keys, metadata=bearer(admin))
    assert not reaches(server, keys, metadata=bearer(reader))
    refusal("UNAVAILABLE", server.stub.ListJobs, pb.ListJobsRequest(), metadata=bearer(admin))
    assert admin not in server.log()
    settings = read_settings([*tls, "--metrics", server.metrics_address])
    wait_until(lambda: is_ready(settings))
    server.stop()
    assert not is_ready(settings)


def test_mutual_tls_admits_only_its_authoritys_certificates(start_server, keys):
    tls = ["--tls-cert", keys["server"].cert, "--tls-key", keys["server"].key]
    server = start_server(*tls, "--tls-client-ca", keys["authority"].cert)
    assert [reaches(server, keys, who) for who in ("client", "stranger", None)] == [True, False, False]


def test_tls_settings_that_cannot_work_are_named(keys, tmp_path):
    cert, key = map(str, keys["server"])
    for flags in (["--tls-cert", cert], ["--tls-key", key], ["--tls-client-ca", cert]):
        with pytest.raises(StartError, match="both"):
            check_access(read_settings(flags))
    for flags in (
        ["--tls-key", str(keys["client"].key)],
        ["--tls-key", str(tmp_path / "absent")],
        ["--tls-key", key, "--tls-client-ca", key],
    ):
        with pytest.raises(StartError, match=flags[-2]):
            credentials(read_settings(["--tls-cert", cert, *flags]))
