"""What happens around every call: a failure becomes a status, and the call is counted.

These are decorators because a grpc.aio interceptor would add to the cost of every call.
"""

import asyncio
import functools
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any, NoReturn

import grpc

from svm_server.metrics import observe_call
from svm_server.status import status_of

type Context = grpc.aio.ServicerContext[Any, Any]


def unary[S, Q, A](
    method: Callable[[S, Q], Awaitable[A]],
) -> Callable[[S, Q, Context], Coroutine[Any, Any, A]]:
    name = method.__name__

    @functools.wraps(method)
    async def call(service: S, request: Q, context: Context) -> A:
        start = time.perf_counter()
        try:
            answer = await method(service, request)
        except (Exception, asyncio.CancelledError) as error:
            await _fail(name, start, error, context)
        observe_call(name, "OK", time.perf_counter() - start)
        return answer

    return call


def streaming[S, Q, A](
    method: Callable[[S, Q], AsyncIterator[A]],
) -> Callable[[S, Q, Context], Coroutine[Any, Any, None]]:
    @functools.wraps(method)
    async def send_all(service: S, call: tuple[Q, Context]) -> None:
        request, context = call
        async for answer in method(service, request):
            await context.write(answer)

    observed = unary(send_all)

    async def call(service: S, request: Q, context: Context) -> None:
        await observed(service, (request, context), context)

    return call


def receiving[S, Q, A](
    method: Callable[[S, AsyncIterator[Q]], Awaitable[A]],
) -> Callable[[S, AsyncIterator[Q], Context], Coroutine[Any, Any, A]]:
    observed = unary(method)

    async def call(service: S, requests: AsyncIterator[Q], context: Context) -> A:
        return await observed(service, _whole(requests, context), context)

    return call


async def _whole[Q](requests: AsyncIterator[Q], context: Context) -> AsyncIterator[Q]:
    """A broken stream can end just as a whole one does. Only an attempt to send tells them apart."""
    async for request in requests:
        yield request
    await context.send_initial_metadata(())


async def _fail(
    name: str, start: float, error: Exception | asyncio.CancelledError, context: Context
) -> NoReturn:
    if isinstance(error, asyncio.CancelledError | grpc.aio.BaseError):  # the caller has gone
        observe_call(name, "CANCELLED", time.perf_counter() - start)
        raise error
    code, message = status_of(error)
    observe_call(name, code.name, time.perf_counter() - start)
    await context.abort(code, message)
