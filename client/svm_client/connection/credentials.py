"""How a client proves who it is, and checks who the server is."""

import os
from pathlib import Path

import grpc

from svm_client.errors import InvalidInputError

type Pem = str | os.PathLike[str] | bytes
"""The path of a PEM file, or its bytes."""


class Credentials:
    """No error and no repr shows the token or the key."""

    def __init__(
        self,
        token: str | None = None,
        tls: bool = False,
        tls_ca: Pem | None = None,
        tls_cert: Pem | None = None,
        tls_key: Pem | None = None,
    ) -> None:
        if (tls_cert is None) != (tls_key is None):
            raise InvalidInputError("tls_cert and tls_key go together; give both or neither")
        self.metadata = None if token is None else (("authorization", f"Bearer {_checked(token)}"),)
        self.tls = None
        if tls or tls_ca is not None or tls_cert is not None:
            self.tls = grpc.ssl_channel_credentials(
                root_certificates=_read(tls_ca, "tls_ca", "CERTIFICATE"),
                private_key=_read(tls_key, "tls_key", "PRIVATE KEY"),
                certificate_chain=_read(tls_cert, "tls_cert", "CERTIFICATE"),
            )


def _checked(token: object) -> str:
    """gRPC would refuse such a header too, but quote it."""
    text = token.strip() if isinstance(token, str) else ""
    if not (text and text.isascii() and text.isprintable()):
        raise InvalidInputError("token must be one line of printable ASCII text that is not empty")
    return text


def _read(pem: Pem | None, parameter: str, label: str) -> bytes | None:
    if pem is None:
        return None
    try:
        content = pem if isinstance(pem, bytes) else Path(pem).expanduser().read_bytes()
    except OSError as error:  # its text quotes the path, which may be a key given in the wrong form
        raise InvalidInputError(f"{parameter} names no file that can be read: {error.strerror}") from None
    if f"{label}-----".encode() not in content:
        raise InvalidInputError(f"{parameter} holds no {label.lower()} in PEM format")
    return content
