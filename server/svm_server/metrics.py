"""Prometheus metrics. No label holds anything that a caller chose."""

import collections
from collections.abc import Callable, Iterable, Iterator
from typing import get_args
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import (
    REGISTRY,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    make_wsgi_app,
    start_http_server,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from svm_engine.jobs.job import Job, State
from svm_engine.jobs.pool import Pool
from svm_engine.jobs.queue import Queue
from svm_engine.limits import Limits
from svm_engine.store.cache import ModelCache
from svm_server.settings import StartError, split_address
from svm_server.traffic import Traffic

_STATES: tuple[State, ...] = get_args(State.__value__)

_READY = Gauge("svm_ready", "1 from when the server is ready until it begins to stop.")
_LIMITS = Gauge("svm_limit", "The limits in force, each in the unit of its flag.", ["limit"])
_ENDED_JOBS = Counter("svm_jobs_ended", "Jobs that have ended since the server started.", ["state"])
_TRAINING_SECONDS = Histogram(
    "svm_training_duration_seconds",
    "Time from a worker taking a job to its published version.",
    buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3600),
)


def observe_job(job: Job) -> None:
    _ENDED_JOBS.labels(job.state).inc()
    if job.state == "succeeded" and job.ending and job.start_time:
        _TRAINING_SECONDS.observe((job.ending.time - job.start_time).total_seconds())


class EngineCollector(Collector):
    """Reads the engine's state when it is scraped."""

    def __init__(self, queue: Queue, pool: Pool, cache: ModelCache) -> None:
        self._queue, self._pool, self._cache = queue, pool, cache

    def collect(self) -> Iterator[Metric]:
        jobs = collections.Counter[str](job.state for job in self._queue.jobs())
        workers = collections.Counter[str](worker.state for worker in list(self._pool.workers))
        yield _by_state("svm_jobs", "Jobs in the store.", _STATES, jobs)
        yield GaugeMetricFamily("svm_queue_depth", "Jobs that wait for a worker.", jobs["queued"])
        yield _by_state("svm_workers", "Worker processes.", ("starting", "idle", "busy"), workers)
        yield CounterMetricFamily("svm_worker_restarts", "Workers that were replaced.", self._pool.replaced)
        yield GaugeMetricFamily("svm_loaded_models", "Model versions in memory.", len(self._cache))
        yield GaugeMetricFamily("svm_loaded_model_bytes", "The size of those versions.", self._cache.nbytes)


def _by_state(name: str, about: str, states: tuple[str, ...], counts: collections.Counter[str]) -> Metric:
    gauge = GaugeMetricFamily(name, about, labels=["state"])
    for state in states:
        gauge.add_metric([state], counts[state])
    return gauge


def serve_metrics(
    address: str, engine: EngineCollector, traffic: Traffic, limits: Limits, is_ready: Callable[[], bool]
) -> str:
    """Starts the HTTP endpoint, and returns its address with the real port."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    REGISTRY.register(engine)
    REGISTRY.register(traffic)
    for state in ("succeeded", "failed", "cancelled"):
        _ENDED_JOBS.labels(state)  # a series must start at 0 for its first rise to show
    for name, value in vars(limits).items():
        _LIMITS.labels(name).set(value)
    _READY.set_function(is_ready)
    host, port = split_address(address)
    try:
        endpoint, _ = start_http_server(port, host.strip("[]"))
    except OSError as error:
        raise StartError(
            f"Cannot serve metrics on {address}: {error.strerror}. Choose another --metrics address, or off."
        ) from error
    endpoint.set_app(_with_readiness(make_wsgi_app(), is_ready))
    return f"{host}:{endpoint.server_port}"


def _with_readiness(metrics: WSGIApplication, is_ready: Callable[[], bool]) -> WSGIApplication:
    """Adds /ready, for probes that cannot pass the gRPC port's TLS."""

    def app(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if request["PATH_INFO"] != "/ready":
            return metrics(request, respond)
        respond("200 OK" if is_ready() else "503 Service Unavailable", [])
        return []

    return app
