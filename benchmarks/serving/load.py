"""Callers. Under load every server gets the same light one, which sends bytes that are already encoded."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import NamedTuple

import grpc
import uvloop

from benchmarks.timing import timed

CLIENTS = 16
WINDOW = 8
"""Requests that a stream has sent and not yet had answered."""
CHANNEL_OPTIONS = [
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
]


class Tally(NamedTuple):
    calls: int
    seconds_each: float


@contextmanager
def connected(address: str, path: str) -> Iterator[Callable[[bytes], bytes]]:
    with grpc.insecure_channel(address, CHANNEL_OPTIONS) as channel:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(path)
        yield call


def one_by_one(call: Callable[[], object], seconds: float) -> Tally:
    """The median time of a call."""
    times, end = [timed(call).seconds], time.perf_counter() + seconds
    while time.perf_counter() < end:
        times.append(timed(call).seconds)
    return Tally(len(times), statistics.median(times))


def many_clients(address: str, path: str, request: bytes, seconds: float) -> Tally:
    async def client(channel: grpc.aio.Channel, end: float) -> int:
        call: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(path)
        count = 0
        while time.perf_counter() < end:
            await call(request)
            count += 1
        return count

    return uvloop.run(_together(address, client, seconds))


def many_streams(address: str, path: str, request: bytes, seconds: float) -> Tally:
    async def client(channel: grpc.aio.Channel, end: float) -> int:
        stream: grpc.aio.StreamStreamCall[bytes, bytes] = channel.stream_stream(path)()
        count = 0
        for _ in range(WINDOW):
            await stream.write(request)
        while time.perf_counter() < end:
            await stream.read()
            await stream.write(request)
            count += 1
        await stream.done_writing()
        for _ in range(WINDOW):
            await stream.read()
        return count + WINDOW

    return uvloop.run(_together(address, client, seconds))


async def _together(
    address: str, client: Callable[[grpc.aio.Channel, float], Awaitable[int]], seconds: float
) -> Tally:
    """The time between answers, with a connection for each client."""
    async with AsyncExitStack() as stack:
        channels = [
            await stack.enter_async_context(grpc.aio.insecure_channel(address, CHANNEL_OPTIONS))
            for _ in range(CLIENTS)
        ]
        await asyncio.gather(*(channel.channel_ready() for channel in channels))
        start = time.perf_counter()
        calls = sum(await asyncio.gather(*(client(channel, start + seconds) for channel in channels)))
        return Tally(calls, (time.perf_counter() - start) / calls)
