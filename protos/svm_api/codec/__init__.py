"""Arrays and options to messages and back, for both sides of the wire.

Decoders trust nothing: what they return is safe to hand to compiled code.
"""

from svm_api.codec.columns import Column, count_values, decode_column, encode_column, fill_column
from svm_api.codec.errors import MalformedError
from svm_api.codec.features import (
    Features,
    Table,
    check_table,
    declared_shape,
    decode_features,
    encode_features,
    fill_features,
    fill_row,
)
from svm_api.codec.options import OPTION_NAMES, decode_options, encode_options
from svm_api.codec.packed import fill_numbers

__all__ = [
    "OPTION_NAMES",
    "Column",
    "Features",
    "MalformedError",
    "Table",
    "check_table",
    "count_values",
    "declared_shape",
    "decode_column",
    "decode_features",
    "decode_options",
    "encode_column",
    "encode_features",
    "encode_options",
    "fill_column",
    "fill_features",
    "fill_numbers",
    "fill_row",
]
