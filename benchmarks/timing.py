"""How every contender is timed. The peers' older Python imports this too."""

import time
from collections.abc import Callable
from typing import NamedTuple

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
