"""A GPU's kernel product in one pass: each tile of values is summed while it is still in registers."""

import threading

import torch
import triton
import triton.language as tl

from svm_engine.kernels import points
from svm_engine.kernels.points import Points

_ROWS, _CENTRES = 128, 64  # a tile
_RUN = tl.constexpr(1024)  # centres whose sum is short enough for float32
_EXP2, _POWER = tl.constexpr(points.EXP2), tl.constexpr(points.POWER)
_compiling = threading.Lock()


def require_driver() -> None:
    """Triton builds its driver on first use, with the machine's C compiler."""
    triton.runtime.driver.active.get_current_target()


def weighted_sum(
    form: Points,
    rows: tuple[torch.Tensor, torch.Tensor],
    centres: tuple[torch.Tensor, torch.Tensor],
    weights: torch.Tensor,
) -> torch.Tensor:
    """weights @ K(centres, rows), in float64. Each is its values, a multiple of 16 wide, and its offsets."""
    (count, width), is_single = rows[0].shape, weights.dtype == torch.float32
    sums, height = weights.new_empty(count, dtype=torch.float64), _ROWS if is_single else _ROWS // 2
    with _compiling:
        _weighted_sum[(triton.cdiv(count, height),)](
            *rows,
            *centres,
            weights,
            sums,
            count,
            len(weights),
            WIDTH=width,
            CURVE=form.curve,
            DEGREE=form.degree,
            # Each float32 is split in two TF32s for the matrix units, so no digit that counts is lost.
            PRECISION="tf32x3" if is_single else "ieee",
            ROWS=height,
            CENTRES=_CENTRES,
            FEATURES=32 if is_single and width % 32 == 0 else 16,
            enable_fp_fusion=True,
        )
    return sums


@triton.jit(do_not_specialize=["row_count", "centre_count"])  # type: ignore[untyped-decorator]
def _weighted_sum(
    rows: tl.tensor,
    row_offsets: tl.tensor,
    centres: tl.tensor,
    centre_offsets: tl.tensor,
    weights: tl.tensor,
    sums: tl.tensor,
    row_count: int,
    centre_count: int,
    WIDTH: tl.constexpr,
    CURVE: tl.constexpr,
    DEGREE: tl.constexpr,
    PRECISION: tl.constexpr,
    ROWS: tl.constexpr,
    CENTRES: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    """A tile that overhangs repeats the last row or centre, whose values are then dropped."""
    places = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    i = tl.minimum(places, row_count - 1).to(tl.int64)
    own, total = tl.load(row_offsets + i), tl.zeros([ROWS], tl.float64)
    for start in range(0, centre_count, _RUN):
        run = tl.zeros([ROWS], own.dtype)
        for first in range(start, tl.minimum(start + _RUN, centre_count), CENTRES):
            others = first + tl.arange(0, CENTRES)
            j = tl.minimum(others, centre_count - 1).to(tl.int64)
            t = tl.zeros([ROWS, CENTRES], own.dtype)
            for feature in range(0, WIDTH, FEATURES):
                k = feature + tl.arange(0, FEATURES)
                u, v = tl.load(rows + i[:, None] * WIDTH + k), tl.load(centres + j[:, None] * WIDTH + k)
                t = tl.dot(u, tl.trans(v), t, input_precision=PRECISION, out_dtype=own.dtype)
            values = _curve(t + own[:, None] + tl.load(centre_offsets + j), CURVE, DEGREE)
            run += tl.sum(values * tl.load(weights + others, others < centre_count, 0), axis=1)
        total += run.to(tl.float64)
    tl.store(sums + places, total, places < row_count)


@triton.jit  # type: ignore[untyped-decorator]
def _curve(t: tl.tensor, CURVE: tl.constexpr, DEGREE: tl.constexpr) -> tl.tensor:
    if CURVE == _EXP2:
        values = tl.exp2(tl.maximum(t, -2000))  # which also drops a NaN
    elif CURVE == _POWER:
        values = t
        for _ in tl.static_range(1, DEGREE):
            values *= t
    else:
        decay = tl.exp(-2 * tl.abs(t))
        values = tl.where(t > 0, 1 - decay, decay - 1) / (1 + decay)
    return values
