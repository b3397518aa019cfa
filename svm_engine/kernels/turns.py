"""Training's long loops offer their core to a waiting thread, a few thousand times a second.

A low priority is not enough: once Linux has picked a worker, a prediction waits for the next tick, 4 ms away.
"""

from numba import types

from svm_engine.kernels.centres import TILE_CENTRES
from svm_engine.kernels.jit import leaf
from svm_engine.kernels.points import Points, work_per_entry
from svm_engine.kernels.simd import VECTOR_BYTES, lanes

give_way = types.ExternalFunction("sched_yield", types.intc())

_WORK_PER_TURN = 100_000 * VECTOR_BYTES  # multiply-adds; wider vectors do more in the same time


@leaf
def tiles_per_turn(points: Points) -> int:
    return 1 + int(_WORK_PER_TURN / (TILE_CENTRES * lanes(points.values) * work_per_entry(points)))


@leaf
def count_down(left: int, turn: int) -> int:
    """Gives way when nothing is left of this turn, and starts the next."""
    if left > 1:
        return left - 1
    give_way()
    return turn
