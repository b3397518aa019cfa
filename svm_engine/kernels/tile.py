"""The innermost loops: kernel values between one vector's worth of points and a few others.

The first points lie across the lanes, in a *panel* that holds one vector for each feature. The others,
the *centres*, are read a number at a time. A *tile* holds one vector of arguments for each centre.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from svm_engine.kernels.centres import STRANDS, TILE_CENTRES, Centres, Indices
from svm_engine.kernels.jit import leaf
from svm_engine.kernels.points import EXP2, POWER, Points
from svm_engine.kernels.simd import (
    REGISTER_BYTES,
    Vec,
    exp2,
    fma,
    if_greater,
    item,
    lanes,
    load,
    load_strip,
    splat,
    store,
    transpose,
    zero_strip,
)

TERMS_AT_ONCE = 12
"""That float32 adds up before float64 takes over. A longer sum of one sign rounds more than its terms do."""
_FEATURES_AT_ONCE = 1024  # few enough that their part of the panel stays in the second-level cache
_WIDEST_UNMAPPED = 1024  # sparse features that can each keep a vector of the panel to themselves


class Workspace(NamedTuple):
    panel: NDArray[Any]
    offsets: NDArray[Any]
    tile: NDArray[Any]
    starts: Indices
    """Dense: where each of the panel's points starts."""
    slots: NDArray[np.uint32]
    """Sparse: each feature's vector in the panel. Features that none of its points have share the first.

    Empty where each has its own: in dense points, and in narrow ones. A vector of zeros follows those.
    """
    centre: NDArray[Any]
    """Sparse, by differences: one centre, spread over the slots."""


@register_jitable  # type: ignore[untyped-decorator]
def aligned(size: int, like: NDArray[Any]) -> NDArray[Any]:
    """An uninitialised array that starts on a cache line."""
    raw = np.empty(size + 64, like.dtype)
    skip = -np.intp(raw.ctypes.data) % 64 // raw.itemsize
    return raw[skip : skip + size]


@njit  # type: ignore[untyped-decorator]
def workspace(points: Points, rows: Indices) -> Workspace:
    values, height = points.values, lanes(points.values)
    features, mapped = points.width + REGISTER_BYTES, 0
    if points.steepness or (len(points.starts) and points.width > _WIDEST_UNMAPPED):
        features, mapped = 1 + min(points.width, _most_filled(points.starts, rows, height)), 1 + points.width
    panel = aligned(features * height, values)
    if len(points.starts):
        panel[:] = 0
    offsets, tile = aligned(height, values), aligned(TILE_CENTRES * height, values)
    offsets[:] = 0
    slots, centre = np.zeros(mapped, np.uint32), np.zeros(features, values.dtype)
    return Workspace(panel, offsets, tile, np.zeros(height, np.intp), slots, centre)


@leaf
def _most_filled(starts: Indices, rows: Indices, height: int) -> int:
    most = filled = 0
    for i in range(len(rows)):
        filled = (filled if i % height else 0) + starts[rows[i] + 1] - starts[rows[i]]
        most = max(most, filled)
    return most


@leaf
def pack(points: Points, rows: Indices, space: Workspace) -> None:
    """Lays these points across the lanes. Lanes beyond them hold nothing of use."""
    for i in range(len(rows)):
        space.offsets[i] = item(points.offsets, rows[i])
        space.starts[i] = rows[i] * points.width
    if len(points.starts):
        _pack_sparse(points, rows, space)
        return
    side = REGISTER_BYTES // points.values.itemsize
    for first in range(0, lanes(space.panel), side):
        for column in range(0, points.width, side):
            transpose(points.values, space.starts, first, column, space.panel)


@leaf
def _pack_sparse(points: Points, rows: Indices, space: Workspace) -> None:
    if len(space.slots):
        used = 0
        for row in rows:
            for at in range(points.starts[row], points.starts[row + 1]):
                column = item(points.columns, at)
                slot = space.slots[column]
                used += slot == 0
                space.slots[column] = slot if slot else np.uint32(used)
    _scatter(points, rows, space, 1)


@leaf
def unpack(points: Points, rows: Indices, space: Workspace) -> None:
    """Leaves the workspace ready for the next panel."""
    if len(points.starts):
        _scatter(points, rows, space, 0)
    if len(space.slots):
        for row in rows:
            for at in range(points.starts[row], points.starts[row + 1]):
                space.slots[item(points.columns, at)] = 0


@leaf
def _scatter(points: Points, rows: Indices, space: Workspace, keep: int) -> None:
    height = lanes(space.panel)
    for i in range(len(rows)):
        for at in range(item(points.starts, rows[i]), item(points.starts, rows[i] + 1)):
            place = np.uintp(_slot(space, item(points.columns, at)) * height + i)
            space.panel[place] = item(points.values, at) if keep else 0


@leaf
def _slot(space: Workspace, column: int) -> Any:
    return item(space.slots, column) if len(space.slots) else column


@leaf
def fill_tile(centres: Centres, start: int, space: Workspace) -> int:
    """The kernel's arguments between the panel and one tile's centres, from that one on. Gives how many."""
    points, rows = centres.points, centres.rows[start : start + TILE_CENTRES]
    if points.steepness:
        _differences(points, rows, space)
    elif len(points.starts):
        for strand in range(start, start + len(rows), STRANDS):
            _braid_products(centres, strand, start, space)
    else:
        for first in range(0, points.width, _FEATURES_AT_ONCE):
            for lane in range(0, lanes(space.panel), lanes(zero_strip(space.panel))):
                _dense_products(points, rows, space, lane, first)
    return len(rows)


@leaf
def _dense_products(centres: Points, rows: Indices, space: Workspace, lane: int, first: int) -> None:
    """For one strip of the panel and some features. Six centres at a time, with every sum in a register."""
    values, panel, tile, height = centres.values, space.panel, space.tile, lanes(space.panel)
    for j in range(0, len(rows), 6):
        r0, a = _begin(centres, rows, j, space, lane, first)
        r1, b = _begin(centres, rows, j + 1, space, lane, first)
        r2, c = _begin(centres, rows, j + 2, space, lane, first)
        r3, d = _begin(centres, rows, j + 3, space, lane, first)
        r4, e = _begin(centres, rows, j + 4, space, lane, first)
        r5, f = _begin(centres, rows, j + 5, space, lane, first)
        for k in range(first, min(first + _FEATURES_AT_ONCE, centres.width)):
            x = load_strip(panel, k * height + lane)
            a, b = fma(x, splat(x, item(values, r0 + k)), a), fma(x, splat(x, item(values, r1 + k)), b)
            c, d = fma(x, splat(x, item(values, r2 + k)), c), fma(x, splat(x, item(values, r3 + k)), d)
            e, f = fma(x, splat(x, item(values, r4 + k)), e), fma(x, splat(x, item(values, r5 + k)), f)
        store(tile, j * height + lane, a)
        store(tile, (j + 1) * height + lane, b)
        store(tile, (j + 2) * height + lane, c)
        store(tile, (j + 3) * height + lane, d)
        store(tile, (j + 4) * height + lane, e)
        store(tile, (j + 5) * height + lane, f)


@leaf
def _begin(
    centres: Points, rows: Indices, j: int, space: Workspace, lane: int, feature: int
) -> tuple[int, Vec]:
    """Where a dense centre starts, and its sums before that feature. Past the last centre, it repeats."""
    row = item(rows, min(j, len(rows) - 1))
    if feature:
        return row * centres.width, load_strip(space.tile, j * lanes(space.tile) + lane)
    offsets = load_strip(space.offsets, lane)
    return row * centres.width, offsets + splat(offsets, item(centres.offsets, row))


@leaf
def _braid_products(centres: Centres, strand: int, start: int, space: Workspace) -> None:
    """For the braid that begins with that strand, in the tile that begins with centre `start`."""
    height, braid = lanes(space.panel), strand // STRANDS
    i, a = _begin_strand(centres, strand, space)
    j, b = _begin_strand(centres, strand + 1, space)
    k, c = _begin_strand(centres, strand + 2, space)
    for at in range(item(centres.starts, braid), item(centres.starts, braid + 1), STRANDS):
        a = _add_term(centres, at, space, a)
        b = _add_term(centres, at + 1, space, b)
        c = _add_term(centres, at + 2, space, c)
    store(space.tile, (i - start) * height, a)
    store(space.tile, (j - start) * height, b)
    store(space.tile, (k - start) * height, c)


@leaf
def _begin_strand(centres: Centres, strand: int, space: Workspace) -> tuple[int, Vec]:
    position, offsets = item(centres.strands, strand), load(space.offsets, 0)
    return position, offsets + splat(offsets, item(centres.points.offsets, item(centres.rows, position)))


@leaf
def _add_term(centres: Centres, at: int, space: Workspace, total: Vec) -> Vec:
    x = load(space.panel, _slot(space, item(centres.columns, at)) * lanes(space.panel))
    return fma(x, splat(x, item(centres.values, at)), total)


@leaf
def _differences(centres: Points, rows: Indices, space: Workspace) -> None:
    height, centre = lanes(space.panel), space.centre
    for j in range(len(rows)):
        unshared = 0.0
        for at in range(centres.starts[rows[j]], centres.starts[rows[j] + 1]):
            slot, value = space.slots[centres.columns[at]], centres.values[at]
            centre[slot] = value
            unshared += 0.0 if slot else value * value
        total = splat(centre, unshared)
        for slot in range(1, len(centre)):
            difference = load(space.panel, slot * height) - splat(centre, centre[slot])
            total = fma(difference, difference, total)
            centre[slot] = 0
        store(space.tile, j * height, total * splat(centre, -centres.steepness))


@leaf
def kernel_values(points: Points, tile: NDArray[Any], centre: int) -> Vec:
    """The kernel's curve at one centre's arguments."""
    t = load(tile, centre * lanes(tile))
    if points.curve == EXP2:
        return exp2(t)
    zero, one = splat(t, 0), splat(t, 1)
    if points.curve == POWER:
        power = t
        for _ in range(1, points.degree):
            power = power * t
        return power
    decay = exp2(if_greater(t, zero, t, zero - t) * splat(t, -2 / math.log(2)))
    return if_greater(t, zero, one - decay, decay - one) / (one + decay)
