"""Puts the parts together, runs them until told to stop, and takes them down in order."""

import asyncio
import logging
import os
import signal
import sys
import threading

from svm_engine.jobs.pool import Pool
from svm_engine.jobs.queue import Queue
from svm_engine.store.store import open_store
from svm_engine.threads import usable_cores
from svm_server.metrics import EngineCollector, observe_job, serve_metrics
from svm_server.predictor import Predictor
from svm_server.service import Service
from svm_server.settings import Settings
from svm_server.transport import Transport

logger = logging.getLogger(__name__)

_MOST_DEFAULT_WORKERS = 4
"""One job uses every core, so more workers would mostly hold memory."""


async def serve(settings: Settings) -> None:
    stop = _stop_requests(settings.exit_with_stdin)
    cores = usable_cores()
    workers = settings.workers or min(cores, _MOST_DEFAULT_WORKERS)
    with open_store(settings.store, settings.cache_mb << 20) as store:
        pool = Pool(workers, cores)
        queue, predictor = Queue(store, pool, observe_job), Predictor(store.models)
        transport = Transport(settings, Service(store, queue, predictor))
        if settings.metrics:
            collector = EngineCollector(queue, pool, store.models.cache)
            logger.info("Metrics are at http://%s/metrics", serve_metrics(settings.metrics, collector))
        await queue.start()
        await transport.start()
        logger.info("Serving %s (workers: %d, cores: %d).", store.location, workers, cores)
        print(f"listening on {transport.address}", flush=True)
        pool.start()
        predictor.start()

        await stop.wait()
        logger.info("Stopping.")
        await asyncio.gather(transport.drain(settings.drain_seconds), _stop_training(queue, pool))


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
