"""What happens around every call: it is admitted, read, answered or given a status, counted and logged.

To gRPC, every method is one that streams raw bytes in. So nothing is read from a caller who has not been
admitted, and bytes that do not parse get a status of our choosing. An interceptor could do neither, and
would add to the cost of every call.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from svm_engine.errors import InvalidInputError, LimitError
from svm_server.access import Role, Tokens, role_for
from svm_server.logs import REQUEST_ID, Ration
from svm_server.status import status_of
from svm_server.traffic import Durations, Traffic

logger = logging.getLogger(__name__)

type Context = grpc.aio.ServicerContext[bytes, bytes]

_REQUEST_ID_KEY = "x-request-id"
_UNLOGGED = ("Get", "List", "Watch")  # when they succeed: they change nothing, and are polled
_END: Any = grpc.aio.EOF


class Call:
    """What a method may know of its call, beside the request."""

    actor = ""
    """The name of the caller's token."""
    bytes_read = 0


class Gate:
    def __init__(self, tokens: Tokens | None, most_calls: int, traffic: Traffic) -> None:
        self._tokens, self._most_calls, self._traffic = tokens, most_calls, traffic
        self._failure_lines = Ration(per_second=20)

    def handlers(self, service: ServiceDescriptor, *servicers: object) -> dict[str, Any]:
        """One of the servicers has each of the service's methods, which takes the request and a `Call`."""
        methods = {name: getattr(servicer, name) for servicer in servicers for name in dir(servicer)}
        return {method.name: self._handler(method, methods[method.name]) for method in service.methods}

    def _handler(self, method: MethodDescriptor, serve: Callable[[Any, Call], Any]) -> Any:
        name, role = method.name, role_for(method.containing_service.full_name, method.name)
        logged = role is Role.WRITE and not name.startswith(_UNLOGGED)
        exchange = _exchange(method, serve)
        traffic = self._traffic
        ended = traffic.add_method(name)

        async def handle(_: object, context: Context) -> Any:
            start, call = time.perf_counter(), Call()
            traffic.in_flight += 1
            try:
                if logged:
                    _identify(context)
                self._admit(call, role, context)
                answer = await exchange(call, context)
            except (Exception, asyncio.CancelledError) as error:
                await self._fail(name, ended, call, time.perf_counter() - start, error, context)
            finally:
                traffic.in_flight -= 1
            ended["OK"].observe(seconds := time.perf_counter() - start)
            if logged:
                _log(name, call, "OK", seconds)
            return answer

        if method.server_streaming:
            return grpc.stream_stream_rpc_method_handler(handle)
        return grpc.stream_unary_rpc_method_handler(handle)

    def _admit(self, call: Call, role: Role, context: Context) -> None:
        if self._tokens:
            call.actor = self._tokens.admit(context.invocation_metadata() or (), role)
        if self._traffic.in_flight > self._most_calls:
            raise LimitError(
                f"The server has {self._most_calls:,} calls in flight, which is its limit. "
                "Try again later, or raise --max-calls."
            )

    async def _fail(
        self,
        name: str,
        ended: Mapping[str, Durations],
        call: Call,
        seconds: float,
        error: Exception | asyncio.CancelledError,
        context: Context,
    ) -> NoReturn:
        if isinstance(error, asyncio.CancelledError | grpc.aio.BaseError):  # the caller has gone
            ended["CANCELLED"].observe(seconds)
            raise error
        if not REQUEST_ID.get():
            _identify(context)
        code, message = status_of(error)
        ended[code.name].observe(seconds)
        if self._failure_lines.take():
            _log(name, call, code.name, seconds)  # without the message, which may quote a user's data
        await context.abort(code, message)


def _exchange(
    method: MethodDescriptor, serve: Callable[[Any, Call], Any]
) -> Callable[[Call, Context], Awaitable[bytes | None]]:
    """Reads what the method takes, and sends or returns what it gives."""
    kind = GetMessageClass(method.input_type)
    streams_in, streams_out = method.client_streaming, method.server_streaming

    async def requests(call: Call, context: Context) -> AsyncIterator[Message]:
        while (raw := await context.read()) is not _END:
            yield _parse(kind, call, raw)
        if not streams_out:
            # A broken upload can end just as a whole one does. Only an attempt to send tells them apart.
            await context.send_initial_metadata(())

    async def exchange(call: Call, context: Context) -> bytes | None:
        given = requests(call, context) if streams_in else _parse(kind, call, await context.read())
        if not streams_out:
            answer: Message = await serve(given, call)
            return answer.SerializeToString()
        async with aclosing(serve(given, call)) as answers:
            async for answer in answers:
                await context.write(answer.SerializeToString())
        return None

    return exchange


def _parse(kind: type[Message], call: Call, raw: bytes) -> Message:
    if raw is _END:
        raise InvalidInputError(f"The call has no request. Send one {kind.DESCRIPTOR.full_name}.")
    call.bytes_read += len(raw)
    try:
        return kind.FromString(raw)
    except DecodeError:
        raise InvalidInputError(
            f"The request is not a {kind.DESCRIPTOR.full_name}. Build it from the server's .proto, "
            "with text in UTF-8."
        ) from None


def _identify(context: Context) -> None:
    """Takes the caller's own id for the request, or makes one, and has it sent back."""
    given = (value for key, value in context.invocation_metadata() or () if key == _REQUEST_ID_KEY)
    text = str(next(given, ""))[:128]
    request_id = text if text and text.isascii() and text.isprintable() else secrets.token_hex(8)
    REQUEST_ID.set(request_id)
    context.set_trailing_metadata(((_REQUEST_ID_KEY, request_id),))


def _log(method: str, call: Call, code: str, seconds: float) -> None:
    fields = {"method": method, "actor": call.actor, "code": code, "seconds": round(seconds, 6)}
    logger.info("A call ended.", extra=fields)
