"""The only code that differs between the blocking client and the asyncio one.

Everything above this module is written once, as coroutines. `BlockingTransport` never suspends them, so
`run` carries one to its end without an event loop.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from functools import cached_property
from typing import Any, override

import grpc

from svm_api.svm_pb2_grpc import SvmServiceStub
from svm_client.connection import forks
from svm_client.connection.credentials import Credentials

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    # Pings hold a quiet watch open through proxies, and notice a server that has vanished.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
    # Find a restarted server within a second, whatever other channels have been through.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1_000),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_retries", 0),
)


class Transport(ABC):
    """Methods are given by name, and fail with `grpc.RpcError`."""

    def __init__(self, address: str, credentials: Credentials) -> None:
        self.address = address
        self._tls, self._metadata = credentials.tls, credentials.metadata
        self._channels: list[Any] = []  # more than one only if threads race to make the first call

    @cached_property
    def _stub(self) -> Any:
        """Connects on first use, so that a client can be made before a fork, or before its event loop."""
        forks.connected.add(self)
        self._channels.append(channel := self._open_channel())
        return SvmServiceStub(channel)

    async def close(self) -> None:
        while self._channels:
            await self._close_channel(self._channels.pop())
        forks.connected.discard(self)

    @abstractmethod
    async def call(self, method: str, request: Any, timeout: float | None) -> Any:
        """For an upload, `request` is an iterator."""

    @abstractmethod
    def stream(self, method: str, request: Any, timeout: float | None) -> AsyncGenerator[Any]:
        """Closing the generator ends the call. For a two-way stream, `request` is a generator too."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abstractmethod
    async def compute[T](self, work: Callable[[], T]) -> T:
        """Does slow work without holding up an event loop."""

    @abstractmethod
    def _open_channel(self) -> Any: ...

    @abstractmethod
    async def _close_channel(self, channel: Any) -> None: ...


class BlockingTransport(Transport):
    @override
    async def call(self, method: str, request: Any, timeout: float | None) -> Any:
        return getattr(self._stub, method)(request, timeout, self._metadata)

    @override
    async def stream(self, method: str, request: Any, timeout: float | None) -> AsyncGenerator[Any]:
        requests = iterate(request) if isinstance(request, AsyncGenerator) else request
        call = getattr(self._stub, method)(requests, timeout, self._metadata)
        try:
            for response in call:
                yield response
        finally:
            call.cancel()

    @override
    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    @override
    async def compute[T](self, work: Callable[[], T]) -> T:
        return work()

    @override
    def _open_channel(self) -> grpc.Channel:
        if self._tls:
            return grpc.secure_channel(self.address, self._tls, _CHANNEL_OPTIONS)
        return grpc.insecure_channel(self.address, _CHANNEL_OPTIONS)

    @override
    async def _close_channel(self, channel: grpc.Channel) -> None:
        channel.close()


class AsyncioTransport(Transport):
    @override
    async def call(self, method: str, request: Any, timeout: float | None) -> Any:
        return await getattr(self._stub, method)(request, timeout=timeout, metadata=self._metadata)

    @override
    async def stream(self, method: str, request: Any, timeout: float | None) -> AsyncGenerator[Any]:
        call = getattr(self._stub, method)(request, timeout=timeout, metadata=self._metadata)
        try:
            async for response in call:
                yield response
        finally:
            call.cancel()

    @override
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    @override
    async def compute[T](self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    @override
    def _open_channel(self) -> grpc.aio.Channel:
        if self._tls:
            return grpc.aio.secure_channel(self.address, self._tls, _CHANNEL_OPTIONS)
        return grpc.aio.insecure_channel(self.address, _CHANNEL_OPTIONS)

    @override
    async def _close_channel(self, channel: grpc.aio.Channel) -> None:
        await channel.close()


def run[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that waits only on a `BlockingTransport`."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    raise AssertionError("a blocking call tried to suspend")


def iterate[T](generator: AsyncGenerator[T]) -> Iterator[T]:
    """The same for a generator."""
    try:
        while True:
            yield run(anext(generator))
    except StopAsyncIteration:
        return
    finally:
        run(generator.aclose())
