"""The gRPC server: its options, its services and its port."""

import asyncio
import socket
from types import CoroutineType
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from svm_engine.limits import MB
from svm_server.settings import Settings, StartError, split_address
from svm_server.tls import credentials

_HEALTH = health_pb2.HealthCheckResponse
_OPTIONS = {
    "grpc.so_reuseport": 0,  # or a second server would silently take half of the calls
    "grpc.max_send_message_length": -1,
    "grpc.enable_channelz": 0,  # it keeps statistics on every call, which nothing here serves
    # Pings keep a quiet watch alive behind a proxy, and find callers who have vanished.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    # Callers may ping too, with or without a call. By default, more than one in 5 minutes gets them dropped.
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.min_ping_interval_without_data_ms": 4_000,
}


class Transport:
    def __init__(self, settings: Settings) -> None:
        """Takes the port, but answers nothing until `start`."""
        options = _OPTIONS | {"grpc.max_receive_message_length": settings.limits.message_mb * MB}
        self.ready = False
        self._server = grpc.aio.server(options=list(options.items()))
        self._health = health.aio.HealthServicer()
        self._services: list[str] = []
        self.address = self._bind(settings.listen, credentials(settings))

    def add(self, service: str, handlers: dict[str, Any]) -> None:
        self._services.append(service)
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])

    async def start(self) -> None:
        """Answers calls, but does not yet report that it is ready. Health and reflection need no token."""
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [*self._services, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        await self.report(ready=False)
        asyncio.get_running_loop().set_task_factory(_create_task)
        await self._server.start()

    async def report(self, *, ready: bool) -> None:
        self.ready = ready
        for name in (health.OVERALL_HEALTH, *self._services):
            await self._health.set(name, _HEALTH.SERVING if ready else _HEALTH.NOT_SERVING)

    async def drain(self, seconds: float) -> None:
        """Reports that it is not serving, refuses new calls, and lets those in flight finish."""
        await self.report(ready=False)
        await self._server.stop(seconds)

    def _bind(self, address: str, tls: grpc.ServerCredentials | None) -> str:
        taken = StartError(
            f"Cannot listen on {address}: it is in use, or not available here. Choose another --listen."
        )
        on_path = address.startswith("unix:")
        if on_path and _answers(address.removeprefix("unix:")):
            raise taken  # gRPC would replace the other server's socket
        try:
            port = (
                self._server.add_secure_port(address, tls) if tls else self._server.add_insecure_port(address)
            )
        except RuntimeError:
            raise taken from None
        return address if on_path else f"{split_address(address)[0]}:{port}"


def _create_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    """gRPC's own tasks start at once, which spares every call some turns of the loop.

    They are told by their compiled coroutines. Ours count on starting only once their creator waits.
    """
    options["eager_start"] = type(coroutine) is not CoroutineType
    return asyncio.Task(coroutine, loop=loop, **options)


def _answers(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(path)
        except OSError:
            return False
    return True
