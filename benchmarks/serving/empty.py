"""A grpcio server that does nothing: the limit for a Python service. It ends when its input closes."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import uvloop

PATH = "/empty/Call"
_OPTIONS = [("grpc.enable_channelz", 0)]  # as svm-server has it


def _handlers(call: Any) -> list[Any]:
    return [
        grpc.method_handlers_generic_handler("empty", {"Call": grpc.unary_unary_rpc_method_handler(call)})
    ]


def on_threads() -> None:
    server = grpc.server(ThreadPoolExecutor(4), _handlers(lambda request, context: b""), options=_OPTIONS)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    sys.stdin.read()
    server.stop(0).wait()


async def on_uvloop() -> None:
    async def call(request: bytes, context: object) -> bytes:
        return b""

    server = grpc.aio.server(handlers=_handlers(call), options=_OPTIONS)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await server.stop(0)


if __name__ == "__main__":
    on_threads() if sys.argv[1] == "threads" else uvloop.run(on_uvloop())
