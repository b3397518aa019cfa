"""Asks a running server whether it is ready, for a container's health check."""

import http.client
from contextlib import closing

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from svm_server.settings import Settings

_TIMEOUT_SECONDS = 3
_LOOPBACK_OF_WILDCARD = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


def is_ready(settings: Settings) -> bool:
    if not settings.tls_cert:
        return _ask_grpc(_reachable(settings.listen))
    if not settings.metrics:
        raise SystemExit("svm-server: with TLS, --check-health asks the --metrics port, which is off.")
    return _ask_http(_reachable(settings.metrics))


def _reachable(address: str) -> str:
    host, _, port = address.rpartition(":")
    return f"{_LOOPBACK_OF_WILDCARD.get(host, host)}:{port}"


def _ask_grpc(address: str) -> bool:
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            check = health_pb2_grpc.HealthStub(channel).Check  # type: ignore[attr-defined]
            answer = check(health_pb2.HealthCheckRequest(), timeout=_TIMEOUT_SECONDS)
        except grpc.RpcError:
            return False
    return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)


def _ask_http(address: str) -> bool:
    with closing(http.client.HTTPConnection(address, timeout=_TIMEOUT_SECONDS)) as connection:
        try:
            connection.request("GET", "/ready")
            return connection.getresponse().status == http.client.OK
        except OSError, http.client.HTTPException:
            return False
