"""The client for asyncio."""

import os
from typing import Self

from svm_client.calls import Calls
from svm_client.connection.credentials import Credentials, Pem
from svm_client.connection.session import DEFAULT_ADDRESS, DEFAULT_TIMEOUT, Session
from svm_client.connection.transport import AsyncioTransport
lazy from svm_client.connection.local import LocalServer


class AsyncClient(Calls):
    """`Client`, with methods to await. Use it in one event loop."""

    def __init__(
        self,
        address: str | LocalServer = DEFAULT_ADDRESS,
        *,
        timeout: float | None = DEFAULT_TIMEOUT,
        token: str | None = None,
        tls: bool = False,
        tls_ca: Pem | None = None,
        tls_cert: Pem | None = None,
        tls_key: Pem | None = None,
    ) -> None:
        credentials = Credentials(token, tls, tls_ca, tls_cert, tls_key)
        super().__init__(Session(AsyncioTransport, address, timeout, credentials))

    @classmethod
    def local(cls, store: str | os.PathLike[str], *, timeout: float | None = DEFAULT_TIMEOUT) -> Self:
        """As `Client.local`. It blocks until the server is ready."""
        return cls(LocalServer(store), timeout=timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
