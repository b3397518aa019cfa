"""Prediction for too few rows to fill a vector: the support vectors lie across the lanes instead.

They are laid out once, and one compiled call does all the rest, since a microsecond counts here.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine.kernels.centres import Indices
from svm_engine.kernels.jit import compiled, summing
from svm_engine.kernels.narrow import narrow, prefer_narrow_registers, spliced
from svm_engine.kernels.points import EXP2, Embedding, Points, dense_values
from svm_engine.kernels.simd import VECTOR_BYTES, fma, item, lanes, load, splat, store
from svm_engine.kernels.sweeps import empty_block
from svm_engine.kernels.tile import TERMS_AT_ONCE, aligned, kernel_values

type Floats = NDArray[np.float64]
type Pass = Callable[[Floats, Floats], bool]
"""Takes rows, fills machines by rows, and tells whether both are finite. Nothing checks their shapes."""

_kernel_values = spliced(kernel_values)


class Panels:
    """Each has a vector of offsets, one for each feature, and one of weights for each machine it serves."""

    def __init__(self, embedding: Embedding, centres: Points, weights: "sparse.csr_array[Any]") -> None:
        machines, count = weights.shape
        height, width, entries = VECTOR_BYTES // centres.values.itemsize, centres.width, weights.tocoo()
        panel, lane = np.divmod(np.arange(count), height)
        runs, run = np.unique(panel[entries.col] * machines + entries.row, return_inverse=True)
        first_runs = np.searchsorted(runs // machines, np.arange(-(-count // height) + 1))
        panels = _zeros((len(first_runs) - 1, 1 + width, height), centres.values)
        panels[panel, 0, lane] = centres.offsets
        panels[panel, 1:, lane] = dense_values(centres)
        factors = _zeros((len(runs), height), centres.values)
        factors[run, lane[entries.col]] = entries.data
        kernel = embedding.kernel
        self._layout = panels.ravel(), factors.ravel(), first_runs, runs % machines
        self._curve = kernel.stretch, float(kernel.coef0), centres.curve, centres.degree
        self._centre, self._machines = embedding.centre, machines
        self._plain = self.fused(0.0, 1.0, np.zeros(machines))

    def __call__(self, rows: NDArray[Any]) -> Floats:
        """Machines by rows."""
        values = np.empty((self._machines, len(rows)))
        self._plain(rows.astype(np.float64, "C"), values)
        return values

    def fused(self, shift: Floats | float, factor: Floats | float, intercepts: Floats) -> Pass:
        """The same for  (rows − shift) · factor,  with each machine's intercept added."""
        scaling = np.array(np.broadcast_arrays(shift, factor, self._centre), np.float64)
        return partial(_expand, *self._layout, *self._curve, scaling, np.array(intercepts, np.float64))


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
    panels: NDArray[Any],
    factors: NDArray[Any],
    first_runs: Indices,
    run_machines: Indices,
    stretch: float,
    coef0: float,
    curve: int,
    degree: int,
    scaling: Floats,
    intercepts: Floats,
    rows: Floats,
    out: Floats,
) -> bool:
    (count, width), height, machines = rows.shape, lanes(panels), len(intercepts)
    points, finite = np.empty((count, 1 + width), panels.dtype), True
    for i in range(count):
        norm = 0.0
        for k in range(width):
            finite &= math.isfinite(rows[i, k])
            shift, factor, centre = scaling[0, k], scaling[1, k], scaling[2, k]
            points[i, 1 + k] = ((rows[i, k] - shift) * factor - centre) * stretch
            norm += np.float64(points[i, 1 + k]) ** 2
        points[i, 0] = -0.5 * norm if curve == EXP2 else 0.5 * coef0
    tile, sums = aligned(height, panels), aligned(machines * count * height, panels)
    shape = _Curve(curve, degree)
    out[:] = 0
    for first in range(0, len(first_runs) - 1, TERMS_AT_ONCE):
        sums[:] = 0
        some = first_runs[first : first + TERMS_AT_ONCE + 1]
        _sweep(panels[first * (1 + width) * height :], factors, some, run_machines, shape, points, tile, sums)
        for machine in range(machines):
            for i in range(count):
                out[machine, i] += _sum(sums, (machine * count + i) * height, height)
    for machine in range(machines):
        for i in range(count):
            out[machine, i] += intercepts[machine]
            finite &= math.isfinite(out[machine, i])
    return finite


@narrow
def _sweep(
    panels: NDArray[Any],
    factors: NDArray[Any],
    first_runs: Indices,
    run_machines: Indices,
    curve: Any,
    points: NDArray[Any],
    tile: NDArray[Any],
    sums: NDArray[Any],
) -> None:
    """Adds to each machine's vector of sums for each point."""
    prefer_narrow_registers()
    (count, length), height = points.shape, lanes(panels)
    for panel in range(len(first_runs) - 1):
        start = panel * length * height
        for i in range(count):
            total = load(panels, start) + splat(panels, item(points, i * length))
            for k in range(1, length):
                x = splat(panels, item(points, i * length + k))
                total = fma(load(panels, start + k * height), x, total)
            store(tile, 0, total)
            values = _kernel_values(curve, tile, 0)
            for run in range(item(first_runs, panel), item(first_runs, panel + 1)):
                at = (item(run_machines, run) * count + i) * height
                store(sums, at, fma(values, load(factors, run * height), load(sums, at)))


@summing
def _sum(values: Floats, start: int, count: int) -> float:
    total = 0.0
    for at in range(start, start + count):
        total += item(values, at)
    return total
