"""One value for each row: numbers, integers, flags or texts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_api import svm_pb2 as pb
from svm_api.codec.errors import MalformedError, quoted
from svm_api.codec.packed import fill_numbers

type Column = NDArray[Any]
"""float64 (NaN is missing), int64, bool, or `str` objects (the empty one is missing)."""

_FIELD_OF_KIND = {"f": "numbers", "i": "integers", "u": "integers", "b": "flags"}
_DTYPE_OF_FIELD = {"numbers": np.float64, "integers": np.int64, "flags": np.bool_, "texts": object}
_ENTRIES = pb.Column.DESCRIPTOR.fields_by_name
_NAME = _ENTRIES["name"]
_DTYPE_OF_ENTRY: dict[Any, type] = {_ENTRIES[field]: dtype for field, dtype in _DTYPE_OF_FIELD.items()}
_FEW = 30
"""Up to about this many numbers, a list reaches NumPy sooner than protobuf's own copy."""
_TEXT_KINDS = "OUT"
_LARGEST_INTEGER = np.iinfo(np.int64).max


def encode_column(values: Column, name: str = "", *, compact: bool = False) -> pb.Column:
    """`compact` sends repeated text once. It is for requests: answers list the text of every row."""
    message = pb.Column(name=name)
    fill_column(message, values, compact=compact)
    return message


def fill_column(message: pb.Column, values: Column, *, compact: bool) -> None:
    kind = values.dtype.kind
    if values.ndim != 1:
        raise MalformedError(f"{_title(message.name)} has shape {values.shape}; give one value for each row")
    if kind == "u" and values.max(initial=0) > _LARGEST_INTEGER:
        raise MalformedError(
            f"{_title(message.name)} holds {values.max()}, past 64 signed bits; give it as text"
        )
    if kind in _FIELD_OF_KIND:
        fill_numbers(message, _FIELD_OF_KIND[kind], values)
    elif kind in _TEXT_KINDS:
        _fill_texts(message, values.tolist(), compact)
    else:
        raise MalformedError(
            f"{_title(message.name)} holds {values.dtype} values; give numbers, text or booleans"
        )


def _fill_texts(message: pb.Column, texts: list[str], compact: bool) -> None:
    try:
        if compact and len(texts) > 1 and 2 * len(distinct := dict.fromkeys(texts)) <= len(texts):
            code_of = {text: code for code, text in enumerate(distinct)}
            fill_numbers(
                message, "codes", np.fromiter(map(code_of.__getitem__, texts), np.uint32, len(texts))
            )
            texts = list(distinct)
        message.texts.extend(texts)
    except (TypeError, ValueError) as error:
        raise MalformedError(f"{_title(message.name)} must hold only Unicode text: {error}") from None


def decode_column(message: pb.Column, field: str = "column") -> Column:
    """`field` is what an error calls the column. One without values is an empty float64 array."""
    fields = message.ListFields()  # in the order of their numbers: the name, then the values, then the codes
    if len(fields) == 1 or (len(fields) == 2 and fields[0][0] is _NAME):
        entry, values = fields[-1]
        if len(values) <= _FEW and (dtype := _DTYPE_OF_ENTRY.get(entry)):
            return np.array(values[:], dtype)  # the usual case of a row to predict or its answer, quickly
    filled = [(entry.name, values) for entry, values in fields if entry.name in _DTYPE_OF_FIELD]
    if len(filled) > 1:
        names = " and ".join(name for name, _ in filled)
        raise MalformedError(f"{_title(message.name, field)} has {names}; fill only one of them")
    if message.codes:
        return _look_up(np.array(message.codes), message, field)
    if not filled:
        return np.empty(0)
    [(name, values)] = filled
    return np.array(values[:] if name == "texts" or len(values) <= _FEW else values, _DTYPE_OF_FIELD[name])


def count_values(message: pb.Column) -> int:
    return len(message.codes or message.numbers or message.integers or message.texts or message.flags)


def _look_up(codes: NDArray[np.uint32], message: pb.Column, field: str) -> Column:
    if codes.max() >= len(message.texts):
        raise MalformedError(
            f"{_title(message.name, field)} has the code {codes.max()} but {len(message.texts)} texts; "
            "each code is a position in texts, counted from 0"
        )
    return np.array(message.texts[:], dtype=object)[codes]


def _title(name: str, field: str = "column") -> str:
    return f"{field} {quoted(name)}" if name else field
