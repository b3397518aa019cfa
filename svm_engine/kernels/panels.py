"""Prediction for too few rows to fill a vector: the support vectors lie across the lanes instead.

They are laid out once, and a call takes plain arrays, since a microsecond counts here.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine.kernels.jit import compiled, summing
from svm_engine.kernels.points import EXP2, Embedding, Points
from svm_engine.kernels.simd import VECTOR_BYTES, add_to, fma, item, lanes, load, splat, store
from svm_engine.kernels.sweeps import empty_block
from svm_engine.kernels.tile import Indices, aligned, kernel_values

type Floats = NDArray[np.float64]


class Panels:
    """Each has a vector of offsets, one for each feature, and one of weights for each machine it serves."""

    def __init__(self, embedding: Embedding, centres: Points, weights: "sparse.csr_array[Any]") -> None:
        """`centres` must be dense."""
        machines, count = weights.shape
        height, width, entries = VECTOR_BYTES // centres.values.itemsize, centres.width, weights.tocoo()
        panel, lane = np.divmod(np.arange(count), height)
        runs, run = np.unique(panel[entries.col] * machines + entries.row, return_inverse=True)
        first_runs = np.searchsorted(runs // machines, np.arange(-(-count // height) + 1))
        panels = _zeros((len(first_runs) - 1, 1 + width, height), centres.values)
        panels[panel, 0, lane] = centres.offsets
        panels[panel, 1:, lane] = centres.values[: count * width].reshape(count, width)
        factors = _zeros((len(runs), height), centres.values)
        factors[run, lane[entries.col]] = entries.data
        kernel = embedding.kernel
        self._arguments = (
            *(panels.ravel(), factors.ravel(), first_runs, runs % machines, machines),
            *(embedding.centre, kernel.stretch, float(kernel.coef0), centres.curve, centres.degree),
        )

    def __call__(self, rows: NDArray[Any]) -> Floats:
        """Machines by rows."""
        return _expand(rows.astype(np.float64, "C"), *self._arguments)


def _zeros(shape: tuple[int, ...], like: NDArray[Any]) -> NDArray[Any]:
    """They start on a cache line."""
    zeros = empty_block(math.prod(shape[:-1]), shape[-1], like)
    zeros[:] = 0
    return zeros.reshape(shape)


class _Curve(NamedTuple):
    curve: int
    degree: int


@compiled
def _expand(
    rows: Floats,
    panels: NDArray[Any],
    factors: NDArray[Any],
    first_runs: Indices,
    run_machines: Indices,
    machines: int,
    centre: Floats,
    stretch: float,
    coef0: float,
    curve: int,
    degree: int,
) -> Floats:
    (count, width), height = rows.shape, lanes(panels)
    points = np.empty((count, 1 + width), panels.dtype)
    for i in range(count):
        norm = 0.0
        for k in range(width):
            points[i, 1 + k] = (rows[i, k] - centre[k]) * stretch
            norm += np.float64(points[i, 1 + k]) ** 2
        points[i, 0] = -0.5 * norm if curve == EXP2 else 0.5 * coef0
    tile, sums = aligned(height, panels), np.zeros((machines, count, height))
    shape: Any = _Curve(curve, degree)
    for panel in range(len(first_runs) - 1):
        start = panel * (1 + width) * height
        for i in range(count):
            total = load(panels, start) + splat(panels, item(points, i * (1 + width)))
            for k in range(1, 1 + width):
                x = splat(panels, item(points, i * (1 + width) + k))
                total = fma(load(panels, start + k * height), x, total)
            store(tile, 0, total)
            values = kernel_values(shape, tile, 0)
            for run in range(item(first_runs, panel), item(first_runs, panel + 1)):
                at = (item(run_machines, run) * count + i) * height
                add_to(sums, at, values * load(factors, run * height))
    out = np.empty((machines, count))
    for machine in range(machines):
        for i in range(count):
            out[machine, i] = _sum(sums, (machine * count + i) * height, height)
    return out


@summing
def _sum(values: Floats, start: int, count: int) -> float:
    total = 0.0
    for at in range(start, start + count):
        total += item(values, at)
    return total
