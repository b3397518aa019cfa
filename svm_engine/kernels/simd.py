"""An explicit vector type for numba, several registers wide so that every operation is unrolled.

Arrays are C-contiguous and addressed by flat offsets, which nothing checks.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, extending, types
from numba.core import cgutils

type Vec = Any
"""What a `Vector` is called in annotations."""


def _register_file() -> tuple[int, int]:
    """The bytes in a register and the registers in a strip, such that six strips leave some to spare."""
    features = (
        binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
    )
    for feature, shape in ("+avx512f", (64, 4)), ("+avx", (32, 2)), ("+neon", (16, 4)):
        if feature in features.split(","):
            return shape
    return 16, 2


REGISTER_BYTES, _STRIP_REGISTERS = _register_file()
VECTOR_BYTES = 4 * REGISTER_BYTES  # with fewer registers, each operation waits for the one before
STRIP_BYTES = _STRIP_REGISTERS * REGISTER_BYTES
"""A part of a vector, for a loop that has to keep many of them in registers."""


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, size: int = VECTOR_BYTES) -> None:
        self.dtype, self.lanes = dtype, 8 * size // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.lanes})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _vector_like(like: Any) -> Vector:
    """A vector or strip's own type, or that of a whole vector of an array's numbers."""
    return like if isinstance(like, Vector) else Vector(like.dtype)


def _intrinsic(typer: Callable[..., tuple[Any, Callable[..., Any]]]) -> Callable[..., Any]:
    """`typer` maps argument types to a signature and to a function that emits the instructions."""
    return extending.intrinsic(typer)  # type: ignore[no-any-return]


def _call(builder: Any, name: str, *args: Any, reduces: bool = False) -> Any:
    vector = args[0].type
    signature = ir.FunctionType(vector.element if reduces else vector, [arg.type for arg in args])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, args, fastmath=("reassoc", "nnan", "nsz") if reduces else ())


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, lanes: int = 0) -> Any:
    address = builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])
    element = context.get_value_type(array_type.dtype)
    return builder.bitcast(address, ir.VectorType(element, lanes).as_pointer()) if lanes else address


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    )


@_intrinsic
def lanes(_: Any, like: Any) -> Any:
    """How many numbers a vector like this holds."""
    return types.intp(like), lambda c, b, s, a: c.get_constant(types.intp, _vector_like(like).lanes)


@_intrinsic
def zero_strip(_: Any, like: Any) -> Any:
    strip = Vector(like.dtype, STRIP_BYTES)
    return strip(like), lambda c, b, s, a: c.get_constant_null(strip)


@_intrinsic
def item(_: Any, array: Any, offset: Any) -> Any:
    """One number, without the test for a negative index."""
    return array.dtype(array, types.intp), lambda c, b, s, a: b.load(_address(c, b, array, *a))


@_intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    return _loading(Vector(array.dtype), array)


@_intrinsic
def load_strip(_: Any, array: Any, offset: Any) -> Any:
    return _loading(Vector(array.dtype, STRIP_BYTES), array)


def _loading(vector: Vector, array: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], vector.lanes), align=4)

    return vector(array, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], value.lanes), align=4)

    return types.void(array, types.intp, value), emit


@_intrinsic
def add_to(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Adds a vector of either precision to as many numbers of a float64 array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], value.lanes)
        wide = builder.fpext(args[2], ir.VectorType(ir.DoubleType(), value.lanes))
        builder.store(builder.fadd(builder.load(address, align=8), wide), address, align=8)

    return types.void(array, types.intp, value), emit


@_intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane."""
    vector = _vector_like(like)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
        number = context.cast(builder, args[1], value, like.dtype)
        return _shuffle(
            builder, builder.insert_element(empty, number, ir.IntType(32)(0)), empty, [0] * vector.lanes
        )

    return vector(like, value), emit


@_intrinsic
def fma(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x·y + z."""
    return x(x, y, z), lambda c, b, s, a: _call(b, "fmuladd", *a)


@_intrinsic
def if_greater(_: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    return x(x, y, then, otherwise), lambda c, b, s, a: b.select(b.fcmp_ordered(">", a[0], a[1]), a[2], a[3])


@_intrinsic
def largest(_: Any, x: Any) -> Any:
    return x.dtype(x), lambda c, b, s, a: _call(b, "vector.reduce.fmax", a[0], reduces=True)


@_intrinsic
def exp2(_: Any, x: Any) -> Any:
    """2**x for x up to a little over 0. Far below, and for NaN, it is tiny but never denormal."""
    bits = x.dtype.bitwidth
    mantissa, degree, floor = (23, 4, -60.0) if bits == 32 else (52, 11, -500.0)
    # 2**f = 1 + f·p(f) on [−½, ½]; Chebyshev nodes make p nearly the best of its degree.
    nodes = np.polynomial.chebyshev.chebpts1(2 * degree + 2) / 2
    terms = [*np.polyfit(nodes, np.expm1(nodes * math.log(2)) / nodes, degree), 1.0]

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        floats, ints = args[0].type, ir.VectorType(ir.IntType(bits), x.lanes)
        lowest, rounder, power, *rest = (
            floats([float(c)] * x.lanes) for c in (floor, 1.5 * 2**mantissa, *terms)
        )
        value = builder.select(builder.fcmp_ordered(">", args[0], lowest), args[0], lowest)
        whole = builder.fadd(value, rounder)  # leaves the nearest integer in the lowest bits
        fraction = builder.fsub(value, builder.fsub(whole, rounder))
        for term in rest:
            power = _call(builder, "fmuladd", power, fraction, term)
        exponent = builder.shl(builder.bitcast(whole, ints), ints([mantissa] * x.lanes))
        return builder.bitcast(builder.add(builder.bitcast(power, ints), exponent), floats)

    return x(x), emit


@_intrinsic
def transpose(_: Any, source: Any, starts: Any, first: Any, column: Any, panel: Any) -> Any:
    """panel[column + k, first + i] = source[starts[first + i] + column + k], i and k within a register."""
    side, height = 8 * REGISTER_BYTES // source.dtype.bitwidth, Vector(source.dtype).lanes
    low = [i // 2 + side * (i % 2) for i in range(side)]
    high = [i + side // 2 for i in low]

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        first, column = args[2:4]
        square = []
        for i in range(side):
            start = builder.load(
                _address(context, builder, starts, args[1], builder.add(first, first.type(i)))
            )
            row = _address(context, builder, source, args[0], builder.add(start, column), side)
            square.append(builder.load(row, align=4))
        for _stage in range(side.bit_length() - 1):  # log₂ perfect shuffles make a transpose
            pairs = zip(square[: side // 2], square[side // 2 :], strict=True)
            square = [_shuffle(builder, a, b, order) for a, b in pairs for order in (low, high)]
        corner = builder.add(builder.mul(column, column.type(height)), first)
        for k, values in enumerate(square):
            offset = builder.add(corner, corner.type(k * height))
            builder.store(values, _address(context, builder, panel, args[4], offset, side), align=4)

    return types.void(source, starts, types.intp, types.intp, panel), emit


def _define(python_operator: Any, instruction: str) -> None:
    def typer(x: Any, y: Any) -> Any:
        return x if isinstance(x, Vector) and x == y else None

    extending.type_callable(python_operator)(lambda context: typer)
    extending.lower_builtin(python_operator, Vector, Vector)(lambda c, b, s, a: getattr(b, instruction)(*a))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
