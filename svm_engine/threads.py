"""How many cores there are, and how work is spread over them."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext

from joblib import cpu_count
from threadpoolctl import ThreadpoolController


@functools.cache
def usable_cores() -> int:
    """The cores that this process may use, after its affinity and its container's CPU quota."""
    return int(cpu_count())


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def blas_on_one_thread() -> AbstractContextManager[object]:
    is_already = all(library.num_threads == 1 for library in _blas().lib_controllers)
    return nullcontext() if is_already else _blas().limit(limits=1)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores(), thread_name_prefix="svm")


os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits the pool but not its threads


def map_threads[T, R](function: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """`function` of each item, in order. The caller works too, so a busy pool cannot hold it up."""
    results: dict[int, R] = {}
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for position in waiting:
                results[position] = function(items[position])
        finally:
            list(waiting)  # after a failure, leave nothing for the others to start

    helpers = [_pool().submit(work) for _ in range(min(threads, len(items)) - 1)]
    try:
        work()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[position] for position in range(len(items))]
