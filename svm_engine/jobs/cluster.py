"""One job's use of a Dask cluster. Dask places the work, and repeats what a lost worker was doing."""

# mypy: disable-error-code="no-untyped-call"

import concurrent.futures
import math
import queue
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker

from svm_engine.control import Control
from svm_engine.errors import ConflictError, EngineError
from svm_engine.jobs.errand import PROGRESS, Errand, Janitor, Shared, on_shared
from svm_engine.jobs.messages import WorkerLostError

_SECONDS_FOR_A_WORKER = 60
_SECONDS_BETWEEN_LOOKS = 0.05
_SECONDS_PAST_DEADLINE = 1.0  # for running pieces to hand in what they have


@contextmanager
def connect(address: str, most_threads: int | None = None) -> Iterator[Cluster]:
    """Leaving, or dying, stops all that the job still has on the cluster, and frees its data."""
    # A whole job's data travels in its task, so that the scheduler can give it to another worker.
    warnings.filterwarnings("ignore", "Sending large graph")
    with _client(address) as client:
        try:
            _wait_for_a_worker(client, address)
            yield Cluster(client, most_threads)
        except KilledWorker as error:
            raise EngineError(
                f"The job was running on each of {error.allowed_failures + 1} Dask workers that died. "
                "They may need more memory."
            ) from None
        except ImportError as error:
            raise ConflictError(
                f"The Dask cluster at {address} lacks {error.name}. Install the server's release of "
                "svm-service on its scheduler and workers."
            ) from None
        except (OSError, concurrent.futures.CancelledError) as error:
            raise WorkerLostError(f"lost touch with the Dask cluster at {address}") from error


def _client(address: str) -> Client:
    try:
        return Client(address, set_as_default=False)
    except OSError as error:
        raise ConflictError(
            f"No Dask scheduler answers at {address} ({error.__cause__ or error}). Start one, or correct the "
            "server's --dask."
        ) from None
    except (TypeError, RuntimeError) as error:  # how Dask refuses an address that its settings do not fit
        raise ConflictError(f"The server's Dask TLS settings do not fit {address}: {error}") from None


def _wait_for_a_worker(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise ConflictError(
            f"The Dask cluster at {address} has had no worker for {_SECONDS_FOR_A_WORKER} seconds. Start one."
        ) from None


class Cluster:
    def __init__(self, client: Client, most_threads: int | None) -> None:
        self._client, self._most_threads = client, most_threads
        self._has_shared = False
        self._progress: dict[str, float] = {}
        client.subscribe_topic(PROGRESS, self._hear)

    def run[R](self, work: Callable[[Control], R], control: Control) -> R:
        """On one worker, with its threads."""
        return self._gather([work], control)[0]

    def spread[S, T, R](
        self, function: Callable[[S, T, Control], R], shared: S, pieces: Sequence[T], control: Control
    ) -> list[R]:
        """As `Control.spread`."""
        self._share(shared)
        works = [partial(on_shared, function, self._client.id, piece) for piece in pieces]
        results = self._gather(works, control)
        # A piece that the cluster had no time for is as late here, so it returns at once.
        return [
            results[at] if at in results else function(shared, piece, control)
            for at, piece in enumerate(pieces)
        ]

    def _share(self, shared: object) -> None:
        if self._has_shared:
            return
        self._client.register_plugin(Janitor())
        self._client.register_plugin(Shared(shared), name=self._client.id)
        self._has_shared = True

    def _gather[R](self, works: Sequence[Callable[[Control], R]], control: Control) -> dict[int, R]:
        """The results that came in time, by position."""
        finished: queue.SimpleQueue[Future[R]] = queue.SimpleQueue()
        futures = self._submit(works, control.deadline, finished.put)
        positions = {future.key: at for at, future in enumerate(futures)}
        results: dict[int, R] = {}
        while len(results) < len(works) and time.monotonic() < control.deadline + _SECONDS_PAST_DEADLINE:
            control.out_of_time()  # raises if the job was cancelled
            with suppress(queue.Empty):
                future = finished.get(timeout=_SECONDS_BETWEEN_LOOKS)
                results[positions[future.key]] = future.result()
                future.release()  # or Dask would repeat it too, should its worker die
                self._progress[str(future.key)] = 1.0
            control.report(sum(self._progress.values()) / len(works))
        self._client.cancel([future for at, future in enumerate(futures) if at not in results])
        return results

    def _submit[R](
        self, works: Sequence[Callable[[Control], R]], deadline: float, when_done: Callable[[Future[R]], None]
    ) -> list[Future[R]]:
        """To be started in this order. Keys of one group make Dask hold each back until a thread is free."""
        if deadline < math.inf:
            deadline += self._client.run_on_scheduler(_now) - time.monotonic()
        group = f"svm-{uuid.uuid4().hex}"
        keys = [(group, at) for at in range(len(works))]
        self._progress = dict.fromkeys(map(str, keys), 0.0)
        futures = [
            self._client.submit(Errand(work, deadline, self._most_threads), key=key, fifo_timeout="0ms")
            for key, work in zip(keys, works, strict=True)
        ]
        for future in futures:
            future.add_done_callback(when_done)
        return futures

    def _hear(self, event: tuple[float, Any]) -> None:
        _, (key, fraction) = event
        if key in (progress := self._progress):
            progress[key] = max(progress[key], fraction)


def _now() -> float:
    return time.time()
