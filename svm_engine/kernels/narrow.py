"""Compiled code that keeps to 256-bit registers, on processors for which LLVM prefers those.

A Xeon lowers its clock after a 512-bit instruction, for far longer than a few rows take. Every other part
of a small call would pay for that.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import extending, njit, types


def narrow[F: Callable[..., Any]](function: F) -> F:
    """For a leaf that calls `prefer_narrow_registers`. Leaves that it calls must be `spliced`."""
    return cast(F, njit(function, error_model="numpy", _nrt=False))


def spliced[F: Callable[..., Any]](leaf: F) -> F:
    """A copy that numba inlines. If LLVM did, it would drop the caller's preference."""
    return cast(F, njit(cast(Any, leaf).py_func, inline="always"))


@extending.intrinsic  # type: ignore[untyped-decorator]
def prefer_narrow_registers(_: Any) -> Any:
    def emit(context: Any, builder: Any, *_: Any) -> None:
        attributes = "noinline", '"min-legal-vector-width"="256"'
        set.update(builder.function.attributes, attributes)  # llvmlite's `add` takes only those that it knows

    return types.void(), emit
