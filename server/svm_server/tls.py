"""The server's side of TLS."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from svm_server.settings import Settings, StartError


def credentials(settings: Settings) -> grpc.ServerCredentials | None:
    """The `ssl` module tries the files first: gRPC would only say that it cannot listen."""
    chain, key, authorities = settings.tls_cert, settings.tls_key, settings.tls_client_ca
    if not (chain and key):
        return None
    trial = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with _explained(f"--tls-cert {chain} with --tls-key {key}", "a certificate and its own key, unencrypted"):
        trial.load_cert_chain(chain, key, password="")
    if authorities:
        with _explained(f"--tls-client-ca {authorities}", "one or more certificates"):
            trial.load_verify_locations(authorities)
    return grpc.ssl_server_credentials(
        [(key.read_bytes(), chain.read_bytes())],
        root_certificates=authorities.read_bytes() if authorities else None,
        require_client_auth=authorities is not None,
    )


@contextmanager
def _explained(flags: str, wanted: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StartError(f"Cannot use {flags}: {error.strerror}. Give {wanted}, as PEM.") from error
