"""How long an alias move on one replica takes to reach another.

python -m benchmarks.replicas s3://bucket/prefix [--moves N]

The AWS_* variables say where the bucket is. The models that it trains are left under the prefix.
"""

import argparse
import random
import statistics
import time

from benchmarks import report
from benchmarks.service import start_server
from svm_client import Client


def lag_of_move(mover: Client, follower: Client, version: int) -> float:
    """From the move's acknowledgement until the follower answers with that version."""
    mover.set_alias("iris", "live", version)
    moved = time.perf_counter()
    while follower.describe("iris@live").version != version:
        time.sleep(0.01)
    return time.perf_counter() - moved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("store")
    parser.add_argument("--moves", type=int, default=50)
    arguments, pauses, lags = parser.parse_args(), random.Random(0), []
    flags = "--store", arguments.store, "--workers", "1"
    with start_server(*flags) as mover, start_server(*flags) as follower:  # each trains a version of iris
        lag_of_move(mover.client, follower.client, 2)
        for move in range(arguments.moves):
            time.sleep(pauses.uniform(0, 0.5))  # or the moves would fall into step with the notices
            lags.append(lag_of_move(mover.client, follower.client, 1 + move % 2))
    median, longest = map(report.milliseconds, (statistics.median(lags), max(lags)))
    row = {"Moves": str(len(lags)), "Median lag": median, "Longest": longest}
    print(report.machine(), report.table([row]), sep="\n\n")


if __name__ == "__main__":
    main()
