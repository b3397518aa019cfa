"""NumPy arrays into repeated number fields.

Protobuf copies such a field out to NumPy in one go (`np.array(field)`), but takes values in one Python
object at a time. Its parser has no such cost, so a long array is laid out as the wire format and parsed.
See https://protobuf.dev/programming-guides/encoding/#packed.
"""

from typing import Any

import numpy as np
from google.protobuf.message import Message
from numpy.typing import NDArray

_SHORT = 200
"""Up to about this many values, a list is as quick."""
_LENGTH_DELIMITED = 2


def fill_numbers(message: Message, field: str, values: NDArray[Any]) -> None:
    """Appends a vector to a repeated double, integer or bool field, whose range the values must fit."""
    if len(values) <= _SHORT:
        getattr(message, field).extend(values.tolist())
        return
    descriptor = message.DESCRIPTOR.fields_by_name[field]
    is_double = descriptor.type == descriptor.TYPE_DOUBLE
    payload = np.ascontiguousarray(values, "<f8") if is_double else _varints(values)
    header = _varint(descriptor.number << 3 | _LENGTH_DELIMITED) + _varint(payload.nbytes)
    message.MergeFromString(b"".join((header, payload.data)))


def _varint(number: int) -> bytes:
    return _varints(np.array([number])).tobytes()


def _varints(values: NDArray[Any]) -> NDArray[np.uint8]:
    """One row of bytes for each value. All are padded to the longest, which protobuf drops on sending."""
    unsigned = values.astype(np.uint64)
    width = max(1, -(-int(unsigned.max()).bit_length() // 7))
    groups = np.empty((len(values), width), np.uint8)
    for place in range(width - 1):
        groups[:, place] = unsigned.astype(np.uint8) | 0x80
        unsigned >>= 7
    groups[:, -1] = unsigned
    return groups
