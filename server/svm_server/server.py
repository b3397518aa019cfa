"""Puts the parts together, runs them until told to stop, and takes them down in order."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading

from svm_api import svm_pb2
from svm_engine.errors import EngineError
from svm_engine.jobs.pool import Pool
from svm_engine.jobs.queue import Queue
from svm_engine.limits import MB, Limits
from svm_engine.store.models import Models
from svm_engine.store.store import Store, open_store
from svm_engine.threads import usable_cores
from svm_server.access import Tokens, create_tokens
from svm_server.calls import Gate
from svm_server.catalogue import Catalogue
from svm_server.inference import inference_pb2
from svm_server.inference.service import Inference
from svm_server.metrics import EngineCollector, observe_job, serve_metrics
from svm_server.predictions import Predictions
from svm_server.predictor import Predictor
from svm_server.settings import Settings, StartError, check_access, is_local
from svm_server.traffic import Traffic
from svm_server.training import Training
from svm_server.transport import Transport

logger = logging.getLogger(__name__)

_MOST_DEFAULT_WORKERS = 4
"""One job uses every core, so more workers would mostly hold memory."""


async def serve(settings: Settings) -> None:
    stop, limits, cores = _stop_requests(settings.exit_with_stdin), settings.limits, usable_cores()
    traffic = Traffic()
    gate = Gate(_tokens(settings), limits.calls, traffic)
    workers = settings.workers or min(cores, _MOST_DEFAULT_WORKERS)
    with open_store(settings.store, settings.cache_mb * MB) as store:
        pool = Pool(workers, cores, max_bytes=limits.job_memory_mb * MB, cluster=settings.dask)
        queue, predictor = _queue(store, pool, limits), Predictor(store.models, limits, traffic)
        transport = Transport(settings)
        _add_services(transport, gate, store, queue, predictor, limits)
        if settings.metrics:
            collector = EngineCollector(queue, pool, store.models.cache)
            address = serve_metrics(settings.metrics, collector, traffic, limits, lambda: transport.ready)
            logger.info("Metrics are at http://%s/metrics", address)
        await queue.start()
        await transport.start()
        logger.info("Serving %s (workers: %d, cores: %d).", store.location, workers, cores)
        print(f"listening on {transport.address}", flush=True)
        pool.start()
        async with asyncio.TaskGroup() as tasks:
            preparing = tasks.create_task(
                _become_ready(transport, predictor, store.models, settings.cache_mb * MB)
            )
            await stop.wait()
            preparing.cancel()
        logger.info("Stopping.")
        await asyncio.gather(transport.drain(settings.drain_seconds), _stop_training(queue, pool))


def _tokens(settings: Settings) -> Tokens | None:
    check_access(settings)
    if not settings.tokens:
        return None
    if settings.create_tokens:
        create_tokens(settings.tokens)
    tokens = Tokens(settings.tokens)
    if not (settings.tls_cert or is_local(settings.listen)):
        logger.warning("Without --tls-cert, tokens and data reach %s unencrypted.", settings.listen)

    def reload() -> None:
        try:
            tokens.reload()
            logger.info("The tokens were read again.")
        except StartError as error:
            logger.error("The earlier tokens stand. %s", error)

    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, reload)
    return tokens


def _queue(store: Store, pool: Pool, limits: Limits) -> Queue:
    return Queue(
        store,
        pool,
        observe_job,
        max_queued=limits.queue,
        max_seconds=limits.job_seconds,
        check=limits.check_training,
    )


def _add_services(
    transport: Transport, gate: Gate, store: Store, queue: Queue, predictor: Predictor, limits: Limits
) -> None:
    models = store.models
    [ours], [theirs] = (pb.DESCRIPTOR.services_by_name.values() for pb in (svm_pb2, inference_pb2))
    parts = Predictions(predictor, limits), Training(store, queue, limits), Catalogue(models, limits)
    transport.add(ours.full_name, gate.handlers(ours, *parts))
    inference = Inference(models, predictor, limits, lambda: transport.ready)
    transport.add(theirs.full_name, gate.handlers(theirs, inference))


async def _become_ready(transport: Transport, predictor: Predictor, models: Models, room: int) -> None:
    """Ready means that no caller of a released version waits for the compiler or the store."""
    await predictor.warm_up()
    await asyncio.to_thread(_load_released, models, room)
    gc.freeze()  # or each full collection walks all that was imported, while calls wait
    await transport.report(ready=True)
    logger.info("Ready.")


def _load_released(models: Models, room: int) -> None:
    for newest in models.newest_versions():
        try:
            for version in filter(models.aliases_of, models.versions(newest.name)):
                if models.cache.nbytes < room / 2:
                    models.load(version)
        except EngineError as error:
            logger.error("%s", error, extra={"model": newest.name})


async def _stop_training(queue: Queue, pool: Pool) -> None:
    await queue.close()
    await pool.close()


def _stop_requests(exit_with_stdin: bool) -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)

    def watch_stdin() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            pass
        loop.call_soon_threadsafe(stop.set)

    if exit_with_stdin:
        threading.Thread(target=watch_stdin, name="stdin", daemon=True).start()
    return stop
