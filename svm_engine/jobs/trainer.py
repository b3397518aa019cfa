"""The work of a job, wherever it runs: from a dataset file to a model file."""

import functools
from collections.abc import Callable
from dataclasses import replace

from numba.core import event

from svm_engine.control import Control
from svm_engine.data import Dataset
from svm_engine.errors import DamagedError, NotFoundError
from svm_engine.jobs.messages import Order
from svm_engine.model.file import dumps
from svm_engine.store.dataset_file import unpack
from svm_engine.training import plan
from svm_engine.training.options import Options
from svm_engine.training.train import train
lazy from svm_engine.jobs.cluster import connect

_MOST_BYTES_TO_SHARE = 2**29  # of a file: what its pieces share is larger, and Dask sends 2 GB at most


def carry_out(
    order: Order, threads: Callable[[], int], cancelled: Callable[[], bool], report: Callable[[float], None]
) -> bytes:
    try:
        dataset = unpack(order.dataset)
    except NotFoundError:
        raise DamagedError("The stored training data is gone. Send it again.") from None
    options, control = Options.parse(order.options), Control(threads, cancelled, report)
    if not order.cluster:
        return _model_file(dataset, options, control)
    with connect(order.cluster, options.threads) as cluster:
        if plan.has_pieces(options) and order.dataset.stat().st_size <= _MOST_BYTES_TO_SHARE:
            return _model_file(dataset, options, replace(control, spread=cluster.spread))
        return cluster.run(functools.partial(_model_file, dataset, options), control)


def _model_file(dataset: Dataset, options: Options, control: Control) -> bytes:
    return dumps(train(dataset, options, control))


def on_first_compile(tell: Callable[[], None]) -> None:
    """Calls `tell` once, if this process ever compiles. Loading from the disk cache does not count."""
    tell = functools.cache(tell)

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            tell()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())
