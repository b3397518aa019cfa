"""The code that runs inside a Dask cluster. `cluster` sends it there."""

import asyncio
import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from distributed import Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker
from threadpoolctl import threadpool_limits

from svm_engine.control import Control

PROGRESS = "svm-progress"
"""One topic for all jobs, as a scheduler never forgets a topic."""
_PROGRESS_SECONDS = 0.2


@dataclass(frozen=True, repr=False)
class Errand:
    """A Dask task that calls `work` with a control made of what its worker knows."""

    work: Callable[[Control], Any]
    deadline: float
    """On the scheduler's clock, from which every worker knows its own distance."""
    most_threads: int | None

    def __call__(self) -> Any:
        _keep_blas_to_one_thread()
        worker = get_worker()
        task = worker.state.tasks[worker.get_current_task()]
        control = Control(
            threads=lambda: max(1, worker.state.nthreads // max(1, worker.state.executing_count)),
            cancelled=lambda: task.state == "cancelled",  # its client has let go of it, or has died
            report=_reporter(worker, str(task.key)),
            deadline=time.monotonic() + self.deadline - (time.time() + worker.scheduler_delay),
        )
        return self.work(control.limited(None, self.most_threads))


class Shared(WorkerPlugin):
    """What a job's pieces have in common, under the id of the job's client.

    The scheduler gives a plugin to each worker once, also to one that joins later. Scattered data would die
    with its holders, and Dask drops its copies between two rounds of a search.
    """

    def __init__(self, value: Any) -> None:
        self.value = value


def on_shared(function: Callable[[Any, Any, Control], Any], client: str, piece: Any, control: Control) -> Any:
    shared = get_worker().plugins[client]
    assert isinstance(shared, Shared)
    return function(shared.value, piece, control)


class Janitor(SchedulerPlugin):
    """Takes a job's data off the cluster when its client goes, however it goes."""

    name = "svm-janitor"
    idempotent = True

    def __init__(self) -> None:
        self._removals: set[asyncio.Task[Any]] = set()

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client in scheduler.worker_plugins:
            removal = asyncio.create_task(scheduler.unregister_worker_plugin(None, client))
            self._removals.add(removal)
            removal.add_done_callback(self._removals.discard)


@functools.cache
def _keep_blas_to_one_thread() -> None:
    """For good, as tasks overlap: one that put the old limit back would do so under the others."""
    threadpool_limits(1, user_api="blas")


def _reporter(worker: Worker, key: str) -> Callable[[float], None]:
    due = time.monotonic() + _PROGRESS_SECONDS

    def report(fraction: float) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + _PROGRESS_SECONDS
            worker.log_event(PROGRESS, (key, float(fraction)))

    return report
