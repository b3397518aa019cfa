"""SciPy's BLAS and LAPACK, for compiled code. They read a matrix by columns, and so see its transpose."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils

PLAIN, TRANSPOSED, LOWER = map(ord, "NTL")


def _routine(module: str, name: str) -> Callable[..., None]:
    """It takes Fortran's arguments as numbers and contiguous arrays, and passes each by its address.

    Nothing checks that the reals are float64. An int64 serves as a Fortran integer or letter, as its first
    bytes hold the same value on a little-endian processor.
    """
    symbol = f"svm_engine.{name}"  # an address in the code itself could not be cached
    binding.add_symbol(symbol, extending.get_cython_function_address(f"scipy.linalg.{module}", name))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        addresses = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else cgutils.alloca_once_value(builder, value)
            for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, args[0]), strict=True)
        ]
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(addresses))
        function = cgutils.get_or_insert_function(builder.module, kind, symbol)
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t) for address in addresses])

    def typer(_: Any, *arguments: Any) -> Any:
        return types.void(types.StarArgTuple.from_types(arguments)), emit

    return extending.intrinsic(typer)  # type: ignore[no-any-return]


dgemv = _routine("cython_blas", "dgemv")
dsyrk = _routine("cython_blas", "dsyrk")
dposv = _routine("cython_lapack", "dposv")
