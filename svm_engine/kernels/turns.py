"""Training's long loops offer their core to a waiting thread, a few thousand times a second.

A low priority is not enough: once Linux has picked a worker, a prediction waits for the next tick, 4 ms away.
"""

from numba import types

from svm_engine.kernels.jit import leaf
from svm_engine.kernels.points import Points
from svm_engine.kernels.tile import TILE_CENTRES

give_way = types.ExternalFunction("sched_yield", types.intc())

_VECTOR_STEPS_PER_TURN = 400_000


@leaf
def tiles_per_turn(points: Points) -> int:
    """A centre takes a step for each of its values, and about eight for the curve."""
    steps = 8 + len(points.values) // max(1, len(points.offsets))
    return 1 + _VECTOR_STEPS_PER_TURN // (TILE_CENTRES * steps)


@leaf
def count_down(left: int, turn: int) -> int:
    """Gives way when nothing is left of this turn, and starts the next."""
    if left > 1:
        return left - 1
    give_way()
    return turn
