"""What a Dask cluster costs and gains, with a scheduler and one-thread workers on loopback.

python -m benchmarks.cluster [--rows N ...]

Each job searches a grid on 5 folds, and is timed from its dataset to its model, the final fit on one thread
here included. The time on one thread here has no Dask in it.
"""

import argparse
import operator
import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from sklearn.datasets import make_classification

from benchmarks import report
from benchmarks.loopback_cluster import LoopbackCluster
from svm_engine.control import Control
from svm_engine.data import Dataset
from svm_engine.jobs.cluster import connect
from svm_engine.training.options import Options
from svm_engine.training.train import train
from svm_engine.training.warm_up import warm_up

GRIDS = {
    "3 × 4": {"C": [0.3, 1.0, 3.0], "gamma": [0.01, 0.03, 0.1, 0.3]},
    "5 × 5": {"C": [0.1, 0.3, 1.0, 3.0, 10.0], "gamma": [0.003, 0.01, 0.03, 0.1, 0.3]},
}
ONE_THREAD = Control(threads=lambda: 1)


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def search(dataset: Dataset, grid: str, address: str | None) -> None:
    options = Options.parse({"tune": GRIDS[grid], "cv": 5})
    if address is None:
        train(dataset, options, ONE_THREAD)
        return
    with connect(address) as cluster:
        train(dataset, options, Control(ONE_THREAD.threads, spread=cluster.spread))


def dataset_of(rows: int) -> Dataset:
    return Dataset(*make_classification(rows, 20, n_informative=10, flip_y=0.05, random_state=0))


def overheads(address: str) -> dict[str, str]:
    """Of work that does nothing, on one worker."""

    def empty_job() -> None:
        with connect(address) as cluster:
            cluster.run(operator.attrgetter("deadline"), ONE_THREAD)

    def empty_pieces(count: int) -> float:
        pieces = partial(cluster.spread, lambda shared, piece, control: piece, None, range(count), ONE_THREAD)
        return seconds_of(pieces, 5) / count

    with connect(address) as cluster:
        alone, among_many = empty_pieces(1), empty_pieces(100)
    return {
        "A whole job": report.milliseconds(seconds_of(empty_job, 5)),
        "A piece on its own": report.milliseconds(alone),
        "Each of 100 pieces": f"{among_many * 1000:.1f} ms",
    }


def comparison(rows: int, grid: str, addresses: list[str]) -> dict[str, str]:
    dataset, repeats = dataset_of(rows), 3 if rows <= 2000 else 1
    here, one, two = (
        seconds_of(partial(search, dataset, grid, each), repeats) for each in (None, *addresses)
    )
    return {
        "Rows": f"{rows:,}",
        "Grid": grid,
        "One thread here, s": report.seconds(here),
        "One worker, s": report.seconds(one),
        "Two workers, s": report.seconds(two),
        "Two against one": f"{one / two:.2f}x",
        "Two against here": f"{here / two:.2f}x",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 2000, 6000, 16_000])
    sizes, addresses = parser.parse_args().rows, []
    warm_up()
    with ExitStack() as stack:
        for workers in 1, 2:
            cluster = stack.enter_context(closing(LoopbackCluster()))
            cluster.add_workers(workers)
            for _ in range(2):  # each worker loads the compiled solvers
                search(dataset_of(1500), "3 × 4", cluster.address)
            addresses.append(cluster.address)
        costs = overheads(addresses[0])
        searches = [comparison(rows, grid, addresses) for rows in sizes for grid in GRIDS]
    print(report.machine(), report.table([costs]), report.table(searches), sep="\n\n")


if __name__ == "__main__":
    main()
