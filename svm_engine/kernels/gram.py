"""The kernel matrix of some training rows, as the two operations that solvers need of it."""

import math
import threading
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from svm_engine.control import Control
from svm_engine.kernels import sweeps
from svm_engine.kernels.centres import TILE_CENTRES
from svm_engine.kernels.function import Kernel
from svm_engine.kernels.jit import compiled
from svm_engine.kernels.points import EXP2, Embedding, Points, terms, work_per_entry
from svm_engine.kernels.rows import Rows, first_copies
from svm_engine.threads import map_threads

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]

_FEWEST_FOR_SINGLE = 1000  # rows; with fewer, float64 costs nothing that anyone would notice
_WORK_PER_THREAD = 3e6  # multiply-adds that repay waking a thread
_WORK_PER_BURST = 2e9  # between two looks for a cancellation


class Operator(Protocol):
    """The matrix in one precision. Results do not depend on the number of threads."""

    is_single: bool
    is_radial: bool
    """Whether its values are those of the RBF kernel, and so tell how near two rows are."""
    work_per_entry: float
    """About how many multiply-adds one kernel value costs."""

    def block(self, rows: Indices, threads: int = 1) -> NDArray[Any]:
        """K[rows, rows], in its own precision. Lines are padded to whole vectors, with finite values."""

    def product(self, rows: Indices, centres: Indices, weights: Floats, out: Floats, threads: int) -> None:
        """out += K[rows, centres] @ weights."""

    def noise(self, centres: Indices, weights: Floats) -> float:
        """About how far rounding can move an entry of that product."""


class Gram(Protocol):
    @property
    def first_copies(self) -> Indices:
        """For each row, the first that equals it; empty if there are too few repeats to matter."""

    @property
    def fast(self) -> Operator:
        """In float32 where that is of any use; otherwise `exact` itself."""

    @property
    def exact(self) -> Operator:
        """In float64."""


class PointOperator:
    """What the back ends that work on `Points` have in common."""

    def __init__(self, points: Points, sensitivity: Floats) -> None:
        self.is_single = points.values.dtype == np.float32
        self.is_radial = points.curve == EXP2
        self.work_per_entry = work_per_entry(points)
        self.errors = sensitivity * float(np.finfo(points.values.dtype).eps)
        """For each point, about how far its kernel values are off."""

    def noise(self, centres: Indices, weights: Floats) -> float:
        return weighted_norm(self.errors, centres, weights)


@compiled
def weighted_norm(values: Floats, index: Indices, weights: Floats) -> float:
    total = 0.0
    for j in range(len(index)):
        total += (values[index[j]] * weights[j]) ** 2
    return math.sqrt(total)


class TiledOperator(PointOperator):
    def __init__(self, points: Points, sensitivity: Floats) -> None:
        super().__init__(points, sensitivity)
        self.points = points

    def block(self, rows: Indices, threads: int = 1) -> NDArray[Any]:
        out = sweeps.empty_block(len(rows), len(rows), self.points.values)
        self.fill(rows, rows, out, threads)
        return out

    def fill(self, rows: Indices, centres: Indices, out: NDArray[Any], threads: int) -> None:
        """out[j, i] = K[centres[j], rows[i]]."""
        points = self.points
        self._share(
            lambda part: sweeps.fill_block(points, rows[part], centres, out, part.start),
            rows,
            centres,
            threads,
        )

    def product(self, rows: Indices, centres: Indices, weights: Floats, out: Floats, threads: int) -> None:
        points = self.points
        self._share(
            lambda part: sweeps.add_product(points, rows[part], centres, weights, out[part]),
            rows,
            centres,
            threads,
        )

    def _share(self, sweep: Callable[[slice], None], rows: Indices, centres: Indices, threads: int) -> None:
        """In more pieces than threads, so that one that starts late does not hold up the rest."""
        worth = int(len(rows) * len(centres) * self.work_per_entry / _WORK_PER_THREAD)
        step = 64 * (1 + len(rows) // (64 * (max(1, min(4 * threads, worth)) if threads > 1 else 1)))
        map_threads(sweep, [slice(at, at + step) for at in range(0, len(rows), step)], threads)


class RowGram:
    """Computes every value from the rows. `operator` is the back end, by default explicit SIMD."""

    def __init__(
        self,
        embedding: Embedding,
        rows: Rows,
        threads: int = 1,
        operator: Callable[[Points, Floats], Operator] = TiledOperator,
    ) -> None:
        self._make_exact: Callable[[], Operator] = lambda: operator(*double_points(embedding, rows, threads))
        self._exact: Operator | None = None
        self._lock = threading.Lock()
        is_large = rows.shape[0] >= _FEWEST_FOR_SINGLE
        self.first_copies = first_copies(rows) if is_large else np.empty(0, np.intp)
        single = single_points(embedding, rows, threads) if is_large else None
        self.fast = operator(*single) if single else self.exact

    @property
    def exact(self) -> Operator:
        with self._lock:
            self._exact = self._exact or self._make_exact()
            return self._exact


def long_product(
    operator: Operator, rows: Indices, centres: Indices, weights: Floats, control: Control
) -> Floats:
    """K[rows, centres] @ weights. A cancellation ends it; a deadline has to wait for it."""
    out = np.zeros(len(rows))
    burst = 8 * TILE_CENTRES + int(_WORK_PER_BURST / (1 + len(rows) * operator.work_per_entry))
    for at in range(0, len(centres), burst):
        control.out_of_time()
        operator.product(rows, centres[at : at + burst], weights[at : at + burst], out, control.threads())
    return out


def _sensitivity(kernel: Kernel, points: Points, norms: Floats) -> Floats:
    """A long dot product rounds at every term, and those errors add up like a random walk."""
    return kernel.sensitivity(norms) * math.sqrt(max(1.0, terms(points) / 64))


def single_points(embedding: Embedding, rows: Rows, threads: int = 1) -> tuple[Points, Floats] | None:
    """The points in float32 and their sensitivity, unless float32 could not even come close."""
    points, norms = embedding.points(rows, np.float32, threads=threads)
    if not norms.max(initial=0.0) < 1e30:
        return None
    sensitivity = _sensitivity(embedding.kernel, points, norms)
    return (points, sensitivity) if _fits_single(embedding.kernel, sensitivity.max(initial=1.0)) else None


def _fits_single(kernel: Kernel, sensitivity: float) -> bool:
    return sensitivity < 1e4 if kernel.name in ("rbf", "sigmoid") else 1e-9 < sensitivity < 1e9


def double_points(embedding: Embedding, rows: Rows, threads: int = 1) -> tuple[Points, Floats]:
    """The points in float64 and their sensitivity; by differences where the expanded square would cancel."""
    points, norms = embedding.points(rows, np.float64, threads=threads)
    sensitivity = _sensitivity(embedding.kernel, points, norms)
    if embedding.kernel.name == "rbf" and not sensitivity.max(initial=0.0) < 1e6:
        return embedding.points(rows, np.float64, by_differences=True)[0], np.ones(len(norms))
    return points, sensitivity
