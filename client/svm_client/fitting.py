"""One `fit` of an estimator: finds a server, trains there, and brings the model back."""

import os
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from svm_client.client import Client
from svm_client.connection.local import LocalServer
from svm_client.downloaded import DownloadedModel, require_engine
from svm_client.errors import InvalidInputError, NotFoundError, ServerError
from svm_client.records import ModelInfo

type Server = str | Callable[[], Client] | None

# These come from the variables that the `svm` command reads. As parameters they would be printed and pickled.
_CREDENTIALS = "token", "tls_ca", "tls_cert", "tls_key"
_NO = "", "0", "f", "false", "n", "no", "off"


class _PrivateServer:
    """Started by the first fit that needs it, and kept until this process ends."""

    def __init__(self) -> None:
        self._running: LocalServer | None = None
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    def address(self) -> str:
        with self._lock:
            if self._running:
                with suppress(ServerError):
                    self._running.raise_if_dead()
                    return self._running.address
            # Made first, so that at exit it is removed after the server has stopped.
            folder = tempfile.TemporaryDirectory(prefix="svm-fits-", ignore_cleanup_errors=True)
            self._running = LocalServer(folder.name, "--workers", "1")
            self._folder = folder
            return self._running.address


_private = _PrivateServer()


def fit(
    server: Server, name: str | None, X: Any, y: Any, **options: Any
) -> tuple[ModelInfo, DownloadedModel]:
    """Without a name, the server keeps the model only until it has been downloaded."""
    require_engine()
    server = server or os.environ.get("SVM_SERVER")
    if not server:
        if name is not None:
            raise InvalidInputError("name stores the model on a server; give server, or set SVM_SERVER")
        options["threads"] = options["threads"] or _share_of_cores()
    # A connection for each fit, because one that stayed open would make it unsafe to fork.
    with _connect(server) as client:
        used = f"fit-{os.urandom(12).hex()}" if name is None else name
        try:
            info = client.train(used, X, y, **options)
            return info, client.download(info.ref)
        finally:
            if name is None:
                with suppress(NotFoundError):
                    client.delete(used)


def _connect(server: Server) -> Client:
    if callable(server):
        return server()
    if not server:
        return Client(_private.address())
    if not isinstance(server, str):
        raise InvalidInputError(
            "server must be an address, such as client.address, or a function that opens a Client"
        )
    given: dict[str, Any] = {name: os.environ.get(f"SVM_{name.upper()}") or None for name in _CREDENTIALS}
    return Client(server, tls=os.environ.get("SVM_TLS", "").lower() not in _NO, **given)


def _share_of_cores() -> int | None:
    """joblib tells each of its processes its share in this variable."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(share) or None if share.isdecimal() else None
