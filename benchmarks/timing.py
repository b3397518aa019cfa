"""How every contender is timed. The peers' older Python imports this too."""

import multiprocessing
import signal
import time
from collections.abc import Callable
from typing import Any, NamedTuple

MOST_RUNS = 3
BUDGET_SECONDS = 3.0


class Run[T](NamedTuple):
    seconds: float
    result: T


def timed[T](work: Callable[[], T]) -> Run[T]:
    start = time.perf_counter()
    result = work()
    return Run(time.perf_counter() - start, result)


def best_run[T](work: Callable[[], T], first: Run[T] | None = None) -> Run[T]:
    """The fastest of up to three runs, counting `first`. None starts once the budget is spent."""
    runs = [first or timed(work)]
    while len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < BUDGET_SECONDS:
        runs.append(timed(work))
    return min(runs, key=lambda run: run.seconds)


def best_run_or_die[T](work: Callable[[], T], limit: float) -> Run[T]:
    """Ends the process, even in native code, if the first run takes `limit` seconds. 0 is no limit."""
    signal.setitimer(signal.ITIMER_REAL, limit)
    first = timed(work)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return best_run(work, first)


def was_stopped(exit_code: int | None) -> bool:
    """Whether a process ended at the limit of `best_run_or_die`. Any other failure ends the benchmark."""
    if exit_code not in (0, -signal.SIGALRM):
        raise SystemExit(f"A peer failed with exit code {exit_code}; its own message is above.")
    return bool(exit_code)


def best_seconds_elsewhere(work: Callable[[], object], limit: float) -> float | None:
    """In a process of its own, or None if that was stopped."""
    context = multiprocessing.get_context("forkserver")
    seconds = context.Value("d")
    process = context.Process(target=_leave_seconds, args=(work, limit, seconds))
    process.start()
    process.join()
    return None if was_stopped(process.exitcode) else float(seconds.value)


def _leave_seconds(work: Callable[[], object], limit: float, seconds: Any) -> None:
    seconds.value = best_run_or_die(work, limit).seconds
