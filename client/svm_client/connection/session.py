"""Calls to one server, with deadlines, retries and the SDK's own errors."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing, suppress
from typing import Any
lazy import random

import grpc

from svm_client.connection import forks
from svm_client.connection.credentials import Credentials
from svm_client.connection.transport import Transport
from svm_client.errors import DeadlineError, SvmError, UnavailableError, error_for
lazy from svm_client.connection.local import LocalServer

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 60.0
RETRY_SECONDS = 3.0
"""How long a call keeps trying an unavailable server: through a restart, yet a wrong address shows soon."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
_LAST_WORD_SECONDS = 2.0


class Session:
    """`call`, `upload` and `download` may repeat a request, so it must be one that does no harm twice."""

    def __init__(
        self,
        transport_type: type[Transport],
        server: str | LocalServer,
        timeout: float | None,
        credentials: Credentials,
    ) -> None:
        forks.refuse_unsafe_child()
        self._local = None if isinstance(server, str) else server
        self.transport = transport_type(server if isinstance(server, str) else server.address, credentials)
        self.timeout = timeout
        self._closed = False

    def call(self, method: str, request: Any) -> Awaitable[Any]:
        return self._retrying(lambda: self._attempt(method, request, self.timeout))

    async def call_once(self, method: str, request: Any) -> Any:
        """For a request that would do harm twice, such as a rollback."""
        try:
            return await self._attempt(method, request, self.timeout)
        except (UnavailableError, DeadlineError) as failure:
            raise type(failure)(f"{failure}; the history shows whether the change was made") from None

    async def try_once(self, method: str, request: Any) -> Any:
        """A last word on the way out: brief, and None if it fails."""
        if not self._closed:
            with suppress(grpc.RpcError):
                return await self.transport.call(method, request, _LAST_WORD_SECONDS)
        return None

    async def upload(self, method: str, requests: Callable[[], Iterator[Any]], count: int) -> Any:
        """Each of the `count` requests is allowed the time of one call."""

        async def attempt() -> Any:
            source = _Source(requests())
            try:
                return await self._attempt(method, iter(source), self.timeout and self.timeout * count)
            finally:
                source.raise_if_failed()

        return await self._retrying(attempt)

    async def download(self, method: str, request: Any) -> list[Any]:
        async def attempt() -> list[Any]:
            return [response async for response in self.stream(method, request, self.timeout)]

        return await self._retrying(attempt)

    async def stream(self, method: str, request: Any, timeout: float | None) -> AsyncGenerator[Any]:
        """One attempt only: the caller knows how to resume."""
        self._check_open()
        try:
            async with aclosing(self.transport.stream(method, request, timeout)) as responses:
                async for response in responses:
                    yield response
        except grpc.RpcError as error:
            raise self._translate(error) from None

    def retry(self, seconds: float | None = None) -> Retry:
        return Retry(self.transport, seconds or min(RETRY_SECONDS, self.timeout or RETRY_SECONDS))

    async def close(self) -> None:
        if self._closed or forks.is_unsafe_child():
            return
        self._closed = True
        await self.transport.close()
        if self._local:
            await self.transport.compute(self._local.stop)

    async def _retrying[T](self, attempt: Callable[[], Awaitable[T]]) -> T:
        retry = None
        while True:
            try:
                return await attempt()
            except UnavailableError as failure:
                retry = retry or self.retry()
                await retry.pause_or_raise(failure)

    async def _attempt(self, method: str, request: Any, timeout: float | None) -> Any:
        self._check_open()
        try:
            return await self.transport.call(method, request, timeout)
        except grpc.RpcError as error:
            raise self._translate(error) from None

    def _check_open(self) -> None:
        forks.refuse_unsafe_child()
        if self._closed:
            raise SvmError("this client is closed; open a new one")

    def _translate(self, error: grpc.RpcError) -> SvmError:
        self._check_open()
        status, message, address = error.code().name, error.details() or "", self.transport.address
        if status == "UNAVAILABLE":
            if self._local:
                self._local.raise_if_dead()
            return UnavailableError(f"the server at {address} is unavailable: {message}")
        if status == "DEADLINE_EXCEEDED":
            return DeadlineError(f"{address} gave no answer in {self.timeout} s; raise the client's timeout")
        return error_for(status, message)


class Retry:
    """Growing pauses between attempts, for a limited time from the first failure."""

    def __init__(self, transport: Transport, seconds: float) -> None:
        self._transport = transport
        self._end = time.monotonic() + seconds
        self._pause = _FIRST_PAUSE

    async def pause_or_raise(self, failure: UnavailableError) -> None:
        left = self._end - time.monotonic()
        if left <= 0:
            raise failure
        # Jitter keeps clients from returning all at once. The caller's seeded generator is left alone.
        await self._transport.sleep(min(left, self._pause * random.SystemRandom().uniform(0.5, 1)))
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)


class _Source:
    """Keeps an error in making requests, which gRPC would report only as a cancelled call."""

    def __init__(self, requests: Iterator[Any]) -> None:
        self._requests = requests
        self._error: Exception | None = None

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._requests
        except Exception as error:
            self._error = error
            raise

    def raise_if_failed(self) -> None:
        if self._error:
            raise self._error from None
