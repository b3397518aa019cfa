"""The protocol's tensors, to arrays and back."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_api.codec import fill_numbers
from svm_engine.errors import InvalidInputError, quoted
from svm_server.inference import inference_pb2 as pb

type Array = NDArray[Any]
type Input = pb.ModelInferRequest.InferInputTensor

# Each datatype's layout as raw bytes, and its field of InferTensorContents if it has one.
_DATATYPES = {
    "BOOL": ("u1", "bool_contents"),
    "UINT8": ("u1", "uint_contents"),
    "UINT16": ("<u2", "uint_contents"),
    "UINT32": ("<u4", "uint_contents"),
    "UINT64": ("<u8", "uint64_contents"),
    "INT8": ("i1", "int_contents"),
    "INT16": ("<i2", "int_contents"),
    "INT32": ("<i4", "int_contents"),
    "INT64": ("<i8", "int64_contents"),
    "FP16": ("<f2", None),
    "BF16": ("<u2", None),
    "FP32": ("<f4", "fp32_contents"),
    "FP64": ("<f8", "fp64_contents"),
    "BYTES": ("O", "bytes_contents"),
}
_DATATYPE_OF_KIND = {"b": "BOOL", "i": "INT64", "f": "FP64", "O": "BYTES"}
_LENGTH_BYTES = 4  # raw text is each value's length, then its bytes


def datatype_of(array: Array) -> str:
    return _DATATYPE_OF_KIND[array.dtype.kind]


def shape_of_input(tensor: Input) -> tuple[int, ...]:
    shape = tuple(tensor.shape[:3])
    if not 1 <= len(shape) <= 2 or min(shape) < 0:
        raise _refusal(tensor, f"has the shape {quoted(tensor.shape[:11])}. Give [rows, columns] or [rows]")
    return shape


def decode(tensor: Input, raw: bytes | None) -> Array:
    """Text becomes `str` objects."""
    if (datatype := tensor.datatype) not in _DATATYPES:
        raise _refusal(tensor, f"has the datatype {quoted(datatype)}. Give one of {', '.join(_DATATYPES)}")
    shape = shape_of_input(tensor)
    values = _from_contents(tensor) if raw is None else _from_raw(tensor, raw, math.prod(shape))
    if len(values) != math.prod(shape):
        raise _refusal(
            tensor, f"has {len(values)} {datatype} values, which do not fill the shape {list(shape)}"
        )
    return values.reshape(shape)


def _from_contents(tensor: Input) -> Array:
    if (field := _DATATYPES[tensor.datatype][1]) is None:
        raise _refusal(tensor, f"is {tensor.datatype}, which must be sent in raw_input_contents")
    values = getattr(tensor.contents, field)
    return _texts(tensor, values) if tensor.datatype == "BYTES" else np.array(values)


def _from_raw(tensor: Input, raw: bytes, count: int) -> Array:
    if (datatype := tensor.datatype) == "BYTES":
        return _texts(tensor, _split(tensor, raw, count))
    layout = np.dtype(_DATATYPES[datatype][0])
    if len(raw) % layout.itemsize:
        raise _refusal(tensor, f"has {len(raw)} bytes, which is no whole number of {datatype} values")
    values = np.frombuffer(raw, layout)
    if datatype == "BF16":  # the upper half of a float32
        return (values.astype(np.uint32) << 16).view(np.float32)
    return values != 0 if datatype == "BOOL" else values


def _split(tensor: Input, raw: bytes, count: int) -> list[bytes]:
    values: list[bytes] = []
    end = 0
    while end < len(raw) and len(values) < count:
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(raw[end:start], "little")
        values.append(raw[start:end])
    if end != len(raw):
        raise _refusal(tensor, f"is not {count} BYTES values, each after its length in 4 little-endian bytes")
    return values


def _texts(tensor: Input, values: list[bytes]) -> Array:
    try:
        return np.array([value.decode() for value in values], object)
    except UnicodeDecodeError:
        raise _refusal(tensor, "holds bytes that are not text. Send UTF-8") from None


def _refusal(tensor: Input, what: str) -> InvalidInputError:
    return InvalidInputError(f"inputs: {quoted(tensor.name)} {what}.")


def add_output(response: pb.ModelInferResponse, name: str, array: Array, *, raw: bool) -> None:
    """A vector becomes one column."""
    datatype, values = datatype_of(array), array.ravel()
    shape = array.shape if array.ndim == 2 else (len(array), 1)
    tensor = response.outputs.add(name=name, datatype=datatype, shape=shape)
    layout, field = _DATATYPES[datatype]
    if datatype == "BYTES":
        texts = [text.encode() for text in values]
        if raw:
            parts = (len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in texts)
            response.raw_output_contents.append(b"".join(parts))
        else:
            tensor.contents.bytes_contents.extend(texts)
    elif raw:
        response.raw_output_contents.append(values.astype(layout, copy=False).tobytes())
    else:
        fill_numbers(tensor.contents, str(field), values)
