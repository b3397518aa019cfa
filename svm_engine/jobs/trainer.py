"""The work of a job, wherever it runs: from a dataset file to a model file."""

import functools
from collections.abc import Callable

from numba.core import event

from svm_engine.control import Control
from svm_engine.errors import DamagedError, NotFoundError
from svm_engine.jobs.messages import Order
from svm_engine.model.file import dumps
from svm_engine.store.dataset_file import unpack
from svm_engine.training.options import Options
from svm_engine.training.train import train, warm_up

__all__ = ["carry_out", "on_first_compile", "warm_up"]


def carry_out(
    order: Order, threads: Callable[[], int], cancelled: Callable[[], bool], report: Callable[[float], None]
) -> bytes:
    try:
        dataset = unpack(order.dataset)
    except NotFoundError:
        raise DamagedError("The stored training data is gone. Send it again.") from None
    return dumps(train(dataset, Options.parse(order.options), Control(threads, cancelled, report)))


def on_first_compile(tell: Callable[[], None]) -> None:
    """Calls `tell` once, if this process ever compiles. Loading from the disk cache does not count."""
    tell = functools.cache(tell)

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            tell()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())
