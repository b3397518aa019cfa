"""Passes of the tile over whole sets of points, on one thread."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_engine.kernels.centres import TILE_CENTRES, Centres, Indices, centres_of
from svm_engine.kernels.jit import compiled
from svm_engine.kernels.points import Points
from svm_engine.kernels.simd import add_to, fma, item, lanes, load, splat, store
from svm_engine.kernels.tile import (
    TERMS_AT_ONCE,
    aligned,
    fill_tile,
    kernel_values,
    pack,
    unpack,
    workspace,
)
from svm_engine.kernels.turns import count_down, tiles_per_turn

type Floats = NDArray[np.float64]


class Runs(NamedTuple):
    """A sparse matrix of weights, machines by centres, cut into short runs of one machine within one tile."""

    lines: int
    """One for each machine."""
    used: Indices
    """The centres that have any weight. `centres` are positions among these."""
    weights: NDArray[Any]
    centres: NDArray[np.uint32]
    starts: Indices
    machines: Indices
    first_runs: Indices
    """For each tile, then the end."""


@compiled
def empty_block(lines: int, length: int, like: NDArray[Any]) -> NDArray[Any]:
    """Each line is padded to whole vectors."""
    stride = -(-length // lanes(like)) * lanes(like)
    return aligned(lines * stride, like).reshape(lines, stride)  # type: ignore[no-any-return]


@compiled
def combine_lines(block: NDArray[Any], lines: Indices, weights: Floats) -> Floats:
    """weights @ block[lines], padding included."""
    stride = block.shape[1]
    out = np.zeros(stride)
    for start in range(0, len(lines), 8):  # as many streams as the processor prefetches well
        for at in range(0, stride, lanes(block)):
            total = splat(block, 0)
            for j in range(start, min(start + 8, len(lines))):
                total = fma(load(block, lines[j] * stride + at), splat(block, weights[j]), total)
            add_to(out, at, total)
    return out


@compiled
def fill_block(points: Points, rows: Indices, centre_rows: Indices, out: NDArray[Any], column: int) -> None:
    """out[j, column + i] = K(centre j, point i). The padding gets finite values of no use."""
    space, height, stride = workspace(points, rows), lanes(points.values), out.shape[1]
    centres = centres_of(points, centre_rows)
    left = turn = tiles_per_turn(points)
    for first in range(0, len(rows), height):
        pack(points, rows[first : first + height], space)
        for start in range(0, len(centre_rows), TILE_CENTRES):
            for j in range(fill_tile(centres, start, space)):
                store(out, (start + j) * stride + column + first, kernel_values(points, space.tile, j))
            left = count_down(left, turn)
        unpack(points, rows[first : first + height], space)


@compiled
def add_product(points: Points, rows: Indices, centre_rows: Indices, weights: Floats, out: Floats) -> None:
    """out[i] += Σⱼ weights[j] · K(centre j, point i), without storing a kernel value."""
    space, height, centres = workspace(points, rows), lanes(points.values), centres_of(points, centre_rows)
    factors, sums = weights.astype(points.values.dtype), np.zeros(height)
    left = turn = tiles_per_turn(points)
    for first in range(0, len(rows), height):
        panel_rows = rows[first : first + height]
        pack(points, panel_rows, space)
        for start in range(0, len(centre_rows), TILE_CENTRES):
            count = fill_tile(centres, start, space)
            for few in range(0, count, TERMS_AT_ONCE):
                total = splat(factors, 0)
                for j in range(few, min(few + TERMS_AT_ONCE, count)):
                    factor = splat(total, item(factors, start + j))
                    total = fma(kernel_values(points, space.tile, j), factor, total)
                store(space.tile, few * height, total)
            for few in range(0, count, TERMS_AT_ONCE):  # in the loop above, this would stall it
                add_to(sums, 0, load(space.tile, few * height))
            left = count_down(left, turn)
        unpack(points, panel_rows, space)
        target = out[first : first + height]
        for i in range(len(panel_rows)):
            target[i] += sums[i]
        sums[:] = 0


@compiled
def expand(points: Points, centres: Centres, runs: Runs) -> Floats:
    """out[m, i] = Σⱼ weight[m, j] · K(centre j, point i), with each kernel value computed once.

    The centres are those that the runs use. Each line is padded to whole vectors.
    """
    rows = np.arange(len(points.offsets))
    space, height = workspace(points, rows), lanes(points.values)
    stride = -(-len(rows) // height) * height
    out, tile = np.zeros((runs.lines, stride)), space.tile
    for first in range(0, len(rows), height):
        pack(points, rows[first : first + height], space)
        for number, start in enumerate(range(0, len(centres.rows), TILE_CENTRES)):
            for j in range(fill_tile(centres, start, space)):
                store(tile, j * height, kernel_values(points, tile, j))
            for run in range(runs.first_runs[number], runs.first_runs[number + 1]):
                total = splat(tile, 0)
                for at in range(runs.starts[run], runs.starts[run + 1]):
                    values = load(tile, (item(runs.centres, at) - start) * height)
                    total = fma(values, splat(tile, item(runs.weights, at)), total)
                add_to(out, runs.machines[run] * stride + first, total)
        unpack(points, rows[first : first + height], space)
    return out
