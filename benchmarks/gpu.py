"""A GPU beside all the cores of the same machine, in training and prediction, on made-up rows."""

import argparse
from dataclasses import replace

import numpy as np
import torch

from benchmarks import report
from benchmarks.datasets import curved_classes
from benchmarks.report import seconds, times
from benchmarks.timing import best_run, timed
from svm_engine import devices
from svm_engine.control import Control
from svm_engine.data import Dataset
from svm_engine.model.model import Model
from svm_engine.training.options import Options
from svm_engine.training.train import train

CASES = "30000:10", "100000:10", "1000000:10", "100000:100", "1000000:100", "100000:784"
TEST_ROWS = 200_000


def fit(dataset: Dataset, device: str) -> Model:
    return train(dataset, Options.parse({"device": device}), Control())


def measure(case: str) -> dict[str, str]:
    rows, width = map(int, case.split(":"))
    X, y = curved_classes(rows + TEST_ROWS, width)
    dataset, X_test, y_test = Dataset(X[:rows], y[:rows]), X[rows:], y[rows:]
    first = timed(lambda: fit(dataset, "cuda"))
    cpu, gpu = best_run(lambda: fit(dataset, "cpu")), best_run(lambda: fit(dataset, "cuda"))
    moved = replace(gpu.result, machines=replace(gpu.result.machines, device=devices.GPU))
    here, there = best_run(lambda: cpu.result.predict(X_test)), best_run(lambda: moved.predict(X_test))
    return {
        "Rows × features": f"{rows:,} × {width}",
        "Support vectors": f"{len(gpu.result.support):,}",
        "Train: CPU": seconds(cpu.seconds),
        "GPU": seconds(gpu.seconds),
        "Ratio": times(cpu.seconds / gpu.seconds),
        "GPU, first time": seconds(first.seconds),
        "Gaps": " / ".join(f"{run.result.report.duality_gap:.0e}" for run in (cpu, gpu)),
        "Predict: CPU": seconds(here.seconds),
        "on GPU": seconds(there.seconds),
        "Its ratio": times(here.seconds / there.seconds),
        "Scores": " / ".join(f"{np.mean(run.result == y_test):.4f}" for run in (here, there)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="ROWS:FEATURES")
    cases = parser.parse_args().cases
    devices.PREDICTION_WORK = np.inf  # or a large batch would go to the GPU of its own accord
    for width in 10, 100:  # loads the compiled solvers
        fit(Dataset(*curved_classes(5000, width)), "cpu")
    rows = [measure(case) for case in cases]
    print(report.table(rows), f"{report.machine()}, {torch.cuda.get_device_name()}", sep="\n\n")


if __name__ == "__main__":
    main()
