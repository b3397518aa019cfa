"""The kernel operations in PyTorch, for a GPU.

The points stay on the device. Only indices and weights go there, and only blocks and sums come back.
"""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from svm_engine.kernels.expansion import precise_enough
from svm_engine.kernels.function import Kernel
from svm_engine.kernels.gram import Floats, Indices, PointOperator
from svm_engine.kernels.points import EXP2, POWER, Embedding, Points, dense_values
from svm_engine.kernels.rows import Rows, without_repeats
from svm_engine.kernels.simd import VECTOR_BYTES

TILE_ROWS, TILE_CENTRES = 2**15, 2**10  # 256 MB in float64
_SPEED_UP = 100  # over one core, roughly


class DevicePoints:
    """Dense on the device, whatever they were on the host."""

    def __init__(self, points: Points, values: torch.Tensor, offsets: torch.Tensor) -> None:
        self._form, self.values, self.offsets = points, values, offsets

    @classmethod
    def of(cls, points: Points, device: str) -> Self:
        torch.backends.cuda.matmul.fp32_precision = "ieee"  # TF32 keeps ten bits, which voids the certificate
        arrays = dense_values(points), points.offsets
        return cls(points, *(torch.as_tensor(array, device=device) for array in arrays))

    def __getitem__(self, index: torch.Tensor | slice) -> Self:
        return type(self)(self._form, self.values[index], self.offsets[index])

    def __len__(self) -> int:
        return len(self.offsets)

    def against(self, centres: Self) -> torch.Tensor:
        """Kernel values, centres by points."""
        form = self._form
        if form.steepness:
            distances = torch.cdist(centres.values, self.values, compute_mode="donot_use_mm_for_euclid_dist")
            return distances.square_().mul_(-form.steepness).exp2_()
        t = torch.addmm(self.offsets, centres.values, self.values.T).add_(centres.offsets[:, None])
        if form.curve == EXP2:
            return t.nan_to_num_(-math.inf).exp2_()  # NaN is ∞ − ∞, from a row beyond all reach
        return t.pow_(form.degree) if form.curve == POWER else t.tanh_()

    def weighted_sums(self, centres: Self, weights: torch.Tensor) -> Floats:
        """weights @ K(centres, these points), a tile at a time, summed in float64."""
        sums = torch.zeros((len(weights), len(self)), dtype=torch.float64, device=weights.device)
        for some in _slices(len(self), TILE_ROWS):
            for few in _slices(len(centres), TILE_CENTRES):
                sums[:, some] += weights[:, few] @ self[some].against(centres[few]).double()
        return _fetched(sums)


class TorchOperator(PointOperator):
    def __init__(self, points: Points, sensitivity: Floats, device: str) -> None:
        super().__init__(points, sensitivity)
        self._points, self._device = DevicePoints.of(points, device), device
        self.work_per_entry /= _SPEED_UP

    def block(self, rows: Indices, threads: int = 1) -> NDArray[Any]:
        lanes = VECTOR_BYTES // self._points.values.itemsize
        padded = self._take(np.concatenate([rows, rows[:1].repeat(-len(rows) % lanes)]))
        return _fetched(padded.against(padded[: len(rows)]))

    def product(self, rows: Indices, centres: Indices, weights: Floats, out: Floats, threads: int) -> None:
        factors, others = torch.tensor(weights[None], device=self._device), self._take(centres)
        for some in _slices(len(rows), TILE_ROWS):
            out[some] += self._take(rows[some]).weighted_sums(others, factors)[0]

    def _take(self, rows: Indices) -> DevicePoints:
        return self._points[torch.as_tensor(rows).to(self._device, non_blocking=True)]


class TorchExpansion:
    """As `Expansion`."""

    def __init__(self, kernel: Kernel, vectors: Rows, weights: Any, tolerance: float, device: str) -> None:
        vectors, weights = without_repeats(vectors, weights)
        self._embedding, self._device = Embedding(kernel, vectors, centred=kernel.name == "rbf"), device
        centres, _ = precise_enough(self._embedding, vectors, weights, tolerance)
        self._dtype, self._by_differences = centres.values.dtype, centres.steepness != 0
        self._centres = DevicePoints.of(centres, device)
        self._weights = torch.tensor(weights.toarray(), dtype=torch.float64, device=device)

    def __call__(self, rows: Rows) -> Floats:
        points, _ = self._embedding.points(rows, self._dtype, by_differences=self._by_differences)
        return DevicePoints.of(points, self._device).weighted_sums(self._centres, self._weights)


def _fetched(tensor: torch.Tensor) -> NDArray[Any]:
    """Into pinned memory, which PyTorch reuses, and which a GPU fills several times faster."""
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=tensor.is_cuda).copy_(tensor).numpy()


def _slices(count: int, step: int) -> Iterator[slice]:
    return (slice(at, at + step) for at in range(0, count, step))
