"""Kernel machines at prediction: f(x) = Σ weight · K(support vector, x), for all of them in one pass."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine.kernels import sweeps
from svm_engine.kernels.centres import TILE_CENTRES, Centres, centres_of
from svm_engine.kernels.function import Kernel
from svm_engine.kernels.gram import double_points, single_points
from svm_engine.kernels.panels import Panels
from svm_engine.kernels.points import Embedding, Points, terms
from svm_engine.kernels.rows import Rows, as_dense, without_repeats
from svm_engine.kernels.simd import VECTOR_BYTES
from svm_engine.kernels.tile import TERMS_AT_ONCE

_FEWEST_FOR_SINGLE = 64  # support vectors; with fewer, a row in float64 takes a fraction of a microsecond
_SPARSEST_IN_PANELS = 1 / 8  # which hold the zeros too


class Expansion:
    def __init__(
        self, kernel: Kernel, vectors: Rows, weights: "sparse.csr_array[Any]", tolerance: float
    ) -> None:
        """`weights` is machines by vectors. Rounding stays within about `tolerance`."""
        vectors, weights = without_repeats(vectors, weights)
        self._embedding = Embedding(kernel, vectors, centred=kernel.name == "rbf")
        self._points, self.noise_in_single = precise_enough(self._embedding, vectors, weights, tolerance)
        self._weights, self._dtype = weights, self._points.values.dtype
        self.is_single = self._dtype == np.float32
        self._lanes = VECTOR_BYTES // self._dtype.itemsize
        self.few = _most_for_panels(self._points, weights.shape[0])
        """Up to so many rows go to `panels`."""

    def __call__(self, rows: Rows) -> NDArray[np.float64]:
        """Machines by rows."""
        count = rows.shape[0]
        if count <= self.few:
            return self.panels(as_dense(rows))
        if count < 4 * self._lanes and 0 < (rest := count % self._lanes) <= self.few:
            return np.hstack([self(rows[:-rest]), self(rows[-rest:])])
        return self._sweep(rows, *self._whole)

    def runs_of(self, machines: NDArray[np.intp]) -> sweeps.Runs:
        """For a `sweep` that gives only these, and skips the support vectors that none of them has."""
        return _cut_into_runs(self._weights[machines], self._dtype)

    def sweep(self, rows: Rows, runs: sweeps.Runs) -> NDArray[np.float64]:
        return self._sweep(rows, centres_of(self._points, runs.used), runs)

    def _sweep(self, rows: Rows, centres: Centres, runs: sweeps.Runs) -> NDArray[np.float64]:
        points, _ = self._embedding.points(rows, self._dtype, by_differences=self._points.steepness != 0)
        return sweeps.expand(points, centres, runs)[:, : rows.shape[0]]

    @cached_property
    def _whole(self) -> tuple[Centres, sweeps.Runs]:
        runs = _cut_into_runs(self._weights, self._dtype)
        return centres_of(self._points, runs.used), runs

    @cached_property
    def panels(self) -> Panels:
        return Panels(self._embedding, self._points, self._weights)


def _most_for_panels(points: Points, machines: int) -> int:
    """Up to so many rows, panels are quicker than a sweep; −1 if they cannot serve."""
    density = min(1.0, terms(points) / points.width)
    if points.steepness or density < _SPARSEST_IN_PANELS:
        return -1
    share = (5 / 8 if points.width <= 32 else 1 / 2) * min(1.0, 2 * density)  # of a vector
    return min(int(share * VECTOR_BYTES / points.values.itemsize), max(1, 1024 // machines))  # sums in cache


def precise_enough(
    embedding: Embedding, vectors: Rows, weights: Any, tolerance: float
) -> tuple[Points, float]:
    """The points, and about how far float32 can move a value, whether or not they are in it."""
    noise, is_large = math.inf, weights.shape[1] >= _FEWEST_FOR_SINGLE
    # Only the RBF kernel's rounding has a bound that holds for rows not yet seen.
    if is_large and embedding.kernel.name == "rbf" and (single := single_points(embedding, vectors)):
        points, sensitivity = single
        noise = math.sqrt((weights.power(2) @ sensitivity**2).max()) * float(np.finfo(np.float32).eps)
        if noise < tolerance and 1e-15 < tolerance < 1e15:
            return points, noise
    return double_points(embedding, vectors)[0], noise


def _cut_into_runs(weights: Any, dtype: np.dtype[Any]) -> sweeps.Runs:
    is_used = np.bincount(weights.indices) > 0
    used, places = np.flatnonzero(is_used), (is_used.cumsum() - 1)[weights.indices]
    tiles, machines = places // TILE_CENTRES, np.arange(weights.shape[0]).repeat(np.diff(weights.indptr))
    order = np.argsort(tiles, kind="stable")
    tiles, machines = tiles[order], machines[order]
    positions, is_first = np.arange(len(order)), np.diff(tiles * weights.shape[0] + machines, prepend=-1) != 0
    starts = np.flatnonzero((positions - np.maximum.accumulate(positions * is_first)) % TERMS_AT_ONCE == 0)
    return sweeps.Runs(
        lines=weights.shape[0],
        used=used,
        weights=weights.data[order].astype(dtype),
        centres=places[order].astype(np.uint32),
        starts=np.append(starts, len(order)),
        machines=machines[starts],
        first_runs=np.searchsorted(tiles[starts], np.arange(len(used) // TILE_CENTRES + 2)),
    )
