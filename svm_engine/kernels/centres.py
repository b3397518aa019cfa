"""The centres of a sweep, laid out for the tile.

Dense centres are read where they lie. Sparse ones are copied into *braids*: the non-zeros of three that are
about as long, taken in turn. The processor then has three sums to work on, and mispredicts few loops.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_engine.kernels.jit import compiled, leaf
from svm_engine.kernels.points import Points

type Indices = NDArray[np.intp]

TILE_CENTRES = 72  # a multiple of six, and few enough that the tile stays in the first-level cache
STRANDS = 3


class Centres(NamedTuple):
    points: Points
    rows: Indices
    strands: Indices
    """Positions in `rows`, three for each braid. Each tile has its own, and the last repeats to fill up."""
    starts: Indices
    """Where each braid starts, then the end."""
    columns: NDArray[np.uint32]
    """A strand that has ended goes on in the column after the last, where every point is zero."""
    values: NDArray[Any]


@compiled
def centres_of(points: Points, rows: Indices) -> Centres:
    braids = -(-len(rows) // STRANDS) if len(points.starts) and not points.steepness else 0
    strands, lengths = np.empty(STRANDS * braids, np.intp), np.empty(STRANDS * braids, np.intp)
    _sort_each_tile(points.starts, rows, strands, lengths)
    starts = np.zeros(braids + 1, np.intp)
    for braid in range(braids):
        starts[braid + 1] = starts[braid] + STRANDS * lengths[STRANDS * braid + STRANDS - 1]
    columns, values = np.full(starts[-1], np.uint32(points.width)), np.zeros(starts[-1], points.values.dtype)
    for strand, position in enumerate(strands):
        source, target = points.starts[rows[position]], starts[strand // STRANDS] + strand % STRANDS
        for k in range(lengths[strand]):
            columns[target + STRANDS * k] = points.columns[source + k]
            values[target + STRANDS * k] = points.values[source + k]
    return Centres(points, rows, strands, starts, columns, values)


@leaf
def _sort_each_tile(starts: Indices, rows: Indices, strands: Indices, lengths: Indices) -> None:
    """By length, and by insertion."""
    for strand in range(len(strands)):
        position, at = min(strand, len(rows) - 1), strand
        length, first = starts[rows[position] + 1] - starts[rows[position]], strand - strand % TILE_CENTRES
        while at > first and lengths[at - 1] > length:
            strands[at], lengths[at] = strands[at - 1], lengths[at - 1]
            at -= 1
        strands[at], lengths[at] = position, length
