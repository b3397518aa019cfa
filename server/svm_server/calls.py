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


async def _fail(
    name: str, start: float, error: Exception | asyncio.CancelledError, context: Context
) -> NoReturn:
    if isinstance(error, asyncio.CancelledError | grpc.aio.BaseError):  # the caller has gone
        observe_call(name, "CANCELLED", time.perf_counter() - start)
        raise error
    code, message = status_of(error)
    observe_call(name, code.name, time.perf_counter() - start)
    await context.abort(code, message)
