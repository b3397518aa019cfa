"""An ONNX graph, built one operator at a time."""

import math
from typing import Any, NewType

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

from svm_engine.errors import InvalidInputError, quoted

Value = NewType("Value", str)
"""The name of a tensor in the graph."""

_OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
_MOST_BYTES = 2**31 - 2**24  # protobuf's limit, less room for the rest


class Graph:
    """`graph.Add(x, 1.0)` adds that operator and gives its result. What is not a Value becomes a constant."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self._model = helper.make_model(
            helper.make_graph([], "svm", [], []),
            opset_imports=_OPSETS,
            ir_version=helper.find_min_ir_version_for(_OPSETS),
            producer_name="svm-service",
        )
        self._graph, self._bytes = self._model.graph, 0

    def __getattr__(self, operator: str) -> Any:
        def apply(*operands: Any, unused_outputs: int = 0, **attributes: Any) -> Value:
            inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
            result = Value(f"svm/{operator}{len(self._graph.node)}")
            outputs = [result, *(f"{result}/{number}" for number in range(unused_outputs))]
            self._graph.node.append(helper.make_node(operator, inputs, outputs, **attributes))
            return result

        return apply

    def constant(self, given: Any) -> Value:
        """Real numbers take the graph's precision."""
        array = self.dense(given)
        if array.dtype.kind == "f":
            if np.abs(array).max(initial=0) > np.finfo(self.dtype).max:
                raise InvalidInputError(f"This model's numbers are too large for {self.dtype}.")
            array = array.astype(self.dtype)
        return self.exact(array)

    def exact(self, array: NDArray[Any]) -> Value:
        """A constant of the array's own type."""
        self._bytes += array.nbytes
        name = Value(f"svm/constant{len(self._graph.initializer)}")
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def dense(self, given: Any) -> NDArray[Any]:
        """As an array, if the file has room for it."""
        if self._bytes + math.prod(np.shape(given)) * self.dtype.itemsize > _MOST_BYTES:
            raise InvalidInputError("Written out densely, this model passes the 2 GB of an ONNX file.")
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given)

    def cast(self, value: Value, dtype: DTypeLike | None = None) -> Value:
        """To the graph's precision, unless told."""
        result: Value = self.Cast(value, to=_element_type(dtype or self.dtype))
        return result

    def input(self, name: str, dtype: DTypeLike, *width: int) -> Value:
        self._graph.input.append(_declared(name, dtype, width))
        return Value(name)

    def output(self, name: str, value: Value, dtype: DTypeLike, *width: int) -> None:
        """Inputs and outputs share their names, so a column called "prediction" pushes that output aside."""
        while any(each.name == name for each in self._graph.input):
            name += "_"
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(_declared(name, dtype, width))

    def serialized(self, metadata: dict[str, str]) -> bytes:
        helper.set_model_props(self._model, metadata)
        data: bytes = self._model.SerializeToString()
        try:
            onnx.checker.check_model(data)
        except onnx.checker.ValidationError as error:
            raise InvalidInputError(f"ONNX cannot hold this model: {quoted(str(error))}") from error
        return data


def _declared(name: str, dtype: DTypeLike, width: tuple[int, ...]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), ["rows", *width])


def _element_type(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
