"""How much of the processor the engine uses, and how it fares when compiled for AVX2 alone."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import datasets, report
from benchmarks.kernel import CASES
from benchmarks.timing import best_run
from svm_engine.control import Control
from svm_engine.data import Dataset
from svm_engine.kernels.function import Kernel
from svm_engine.kernels.gram import RowGram
from svm_engine.kernels.jit import compiled
from svm_engine.kernels.points import Embedding
from svm_engine.kernels.simd import REGISTER_BYTES, STRIP_BYTES, fma, largest, splat, zero_strip
from svm_engine.training.options import Options
from svm_engine.training.train import train
from svm_engine.training.warm_up import warm_up

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
WIDTHS = 10, 100, 784, 5000
STEPS = 10_000_000


@compiled
def multiply_adds(like: Any, steps: int) -> Any:
    """Six independent chains that never leave the registers."""
    x = splat(zero_strip(like), like[0])
    a, b, c = splat(x, like[1]), splat(x, like[2]), splat(x, like[3])
    d, e, f = splat(x, like[4]), splat(x, like[5]), splat(x, like[6])
    for _ in range(steps):
        a, b, c, d, e, f = fma(a, x, x), fma(b, x, x), fma(c, x, x), fma(d, x, x), fma(e, x, x), fma(f, x, x)
    return largest(a + b + c + d + e + f)


def peak_flops() -> float:
    like = np.linspace(0.5, 0.9, 7, dtype=np.float32)
    multiply_adds(like, 1)
    return 2 * 6 * (STRIP_BYTES // 4) * STEPS / best_run(lambda: multiply_adds(like, STEPS)).seconds


def product_flops(width: int) -> float:
    """Of the dot products alone: the exponentials are done but not counted."""
    X = np.random.default_rng(0).normal(size=(8000, width))
    operator = RowGram(Embedding(Kernel("rbf", 1 / width), X, centred=True), X).fast
    rows, centres = np.arange(len(X)), np.arange(1000)
    run = best_run(lambda: operator.product(rows, centres, np.ones(len(centres)), np.zeros(len(rows)), 1))
    return 2 * width * len(rows) * len(centres) / run.seconds


def case_seconds(folder: Path, case: str) -> tuple[float, float]:
    name, C = case.split(":")
    split = datasets.load(folder, name)
    options = Options(C=float(C), scale="none", task="regress" if split.is_regression else "classify")
    fit = best_run(lambda: train(Dataset(split.X_train, split.y_train), options, Control()))
    return fit.seconds, best_run(lambda: fit.result.predict(split.X_test)).seconds


def avx2_row(folder: Path, case: str, avx2: ProcessPoolExecutor) -> dict[str, str]:
    own, narrow = case_seconds(folder, case), avx2.submit(case_seconds, folder, case).result()
    training, prediction = (f"{ours / theirs:.0%}" for ours, theirs in zip(own, narrow, strict=True))
    return {"Set : C": case, "Training": training, "Prediction": prediction}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=datasets.DEFAULT_FOLDER, help="the folder of the sets")
    folder = parser.parse_args().data
    warm_up()
    peak = peak_flops()
    print(f"One core's peak is {peak / 1e9:.0f} GFLOPS in float32. The RBF product's share of it:\n")
    print(report.table([{"Features": str(w), "Share": f"{product_flops(w) / peak:.0%}"} for w in WIDTHS]))
    if REGISTER_BYTES == 64:
        print("\nSpeed when compiled for AVX2, as a share of that with AVX-512:\n")
        os.environ.update(AVX2)  # numba reads its target once, so that takes another process
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), warm_up) as avx2:
            print(report.table([avx2_row(folder, case, avx2) for case in CASES]))
    print(f"\n{report.machine()}")


if __name__ == "__main__":
    main()
