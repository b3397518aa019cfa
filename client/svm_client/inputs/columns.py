"""Any sequence or series as a column of numbers, integers, booleans or text."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any
lazy from datetime import UTC, date, datetime, time, timedelta
lazy from decimal import Decimal

import numpy as np
lazy import narwhals as nw

from svm_api.codec import Column
from svm_client.errors import InvalidInputError

_DTYPE_OF_TYPE: dict[type, type] = {float: np.float64, int: np.int64, bool: np.bool_, str: object}
_EXACT_IN_FLOAT = 2**53
_NULL_TYPES = ("NoneType", "NAType", "NaTType")  # by name, so as not to import pandas


def as_column(values: Any, title: str, *, labels: bool = False) -> Column:
    """Missing values become NaN or the empty text. `title` is what an error calls the column.

    `labels` must come back as they went in, so they are never turned into another kind of value. In features,
    categories and mixed values become text, and dates become seconds.
    """
    if isinstance(values, (list, tuple)) and (plain := _of_one_type(values)) is not None:
        return plain
    array = _as_array(values, labels)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim == 0:
        raise InvalidInputError(f"{title} is not a list of values; give one for each row, as in [1.5]")
    if array.ndim != 1:
        raise InvalidInputError(f"{title} has shape {array.shape}; give one value for each row")
    match array.dtype.kind:
        case "f" | "i" | "b":
            return array
        case "u" if array.max(initial=0) < 2**63:
            return array
        case "O" | "U" | "T" | "u":
            return _from_objects(array.tolist(), title, labels)
        case "M" if not labels:
            return _seconds(array - np.datetime64(0, "s"))
        case "m" if not labels:
            return _seconds(array)
    raise InvalidInputError(f"{title} holds {array.dtype} values; give numbers, text or booleans")


def _as_array(values: Any, labels: bool) -> Column:
    if isinstance(values, (list, tuple)):
        # NumPy would turn a mix such as ["a", nan] into text, and long integers into floats.
        return np.array(values, object)
    if isinstance(values, np.ndarray):
        return without_mask(values)
    series = nw.from_native(values, allow_series=True, pass_through=True)
    if isinstance(series, nw.Series):
        return _from_series(series, labels)
    return np.array(values.to_pylist(), object) if hasattr(values, "to_pylist") else np.asarray(values)


def without_mask(array: Column) -> Column:
    """The masked entries of a masked array become None, and not whatever lies under the mask."""
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        return np.array(array.tolist(), object)
    return np.asarray(array)


def _from_series(series: nw.Series[Any], labels: bool) -> Column:
    dtype = series.dtype
    if dtype.is_float() or dtype in (nw.Datetime, nw.Duration):
        return series.to_numpy()
    if (dtype.is_integer() or dtype == nw.Boolean) and not series.null_count():
        return series.to_numpy()
    values = series.to_list()
    if dtype in (nw.Categorical, nw.Enum) and not labels and set(map(type, values)) != {str}:
        values = as_texts(values)
    return np.fromiter(values, object, len(values))


def _of_one_type(values: Sequence[Any]) -> Column | None:
    """The usual case, quickly: all are built-in floats, integers, booleans or texts."""
    types = set(map(type, values))
    if len(types) != 1 or (dtype := _DTYPE_OF_TYPE.get(types.pop())) is None:
        return None
    try:
        return np.array(values, dtype)
    except OverflowError:
        return None


def _from_objects(values: list[Any], title: str, labels: bool) -> Column:
    if (plain := _of_one_type(values)) is not None:
        return plain
    present = [value for value in values if not _is_missing(value)]
    kinds = {_kind_of(kind, title, labels) for kind in set(map(type, present))}
    if labels:
        _check_labels(present, kinds, title, complete=len(present) == len(values))
    if "text" in kinds:
        return np.array(as_texts(values), object)
    if len(present) == len(values) and kinds == {"booleans"}:
        return np.array(values, bool)
    if len(present) == len(values) and kinds == {"integers"} and max(abs(int(v)) for v in values) < 2**63:
        return np.array(values, np.int64)
    number = _time_as_seconds if "times" in kinds else float
    return np.array([np.nan if _is_missing(value) else number(value) for value in values])


def _kind_of(kind: type, title: str, labels: bool) -> str:
    if issubclass(kind, str):
        return "text"
    if issubclass(kind, bool | np.bool_):
        return "booleans"
    if issubclass(kind, date | timedelta | np.datetime64 | np.timedelta64):
        if not labels:
            return "times"
    elif issubclass(kind, Integral):
        return "integers"
    elif issubclass(kind, Real | Decimal):
        return "numbers"
    raise InvalidInputError(f"{title} holds {kind.__name__} values; give numbers, text or booleans")


def _check_labels(present: list[Any], kinds: set[str], title: str, *, complete: bool) -> None:
    if "text" in kinds and len(kinds) > 1:
        raise InvalidInputError(f"{title} mixes {' and '.join(sorted(kinds))}; give values of one type")
    if kinds == {"integers"} and max(abs(int(v)) for v in present) >= (
        2**63 if complete else _EXACT_IN_FLOAT
    ):
        raise InvalidInputError(f"{title} holds integers too long to send exactly; give them as text")


def _is_missing(value: Any) -> bool:
    return type(value).__name__ in _NULL_TYPES or (isinstance(value, float | np.floating) and value != value)


def as_texts(values: list[Any]) -> list[str]:
    return ["" if _is_missing(value) else str(value) for value in values]


def _seconds(durations: Column) -> Column:
    return np.asarray(durations / np.timedelta64(1, "s"))


def _time_as_seconds(value: Any) -> float:
    """Since 1970, taking a time without a zone as UTC, as NumPy does."""
    match value:
        case datetime():
            return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
        case date():
            return datetime.combine(value, time(), UTC).timestamp()
        case timedelta():
            return value.total_seconds()
    return float(as_column(np.array([value]), "a time")[0])
