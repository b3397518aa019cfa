"""Training options, between scikit-learn's spelling and the message's.

Only types are checked here. Defaults and ranges are the engine's.
"""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any
lazy import difflib

import numpy as np
from google.protobuf.descriptor import FieldDescriptor

from svm_api import svm_pb2 as pb
from svm_api.codec.errors import MalformedError, quoted

_FIELDS = pb.TrainOptions.DESCRIPTOR.fields_by_name
_RENAMED = {"c": "C", "gamma_rule": "gamma", "balance_classes": "class_weight", "grid": "tune"}
_OPTION_OF_FIELD = {field: _RENAMED.get(field, field) for field in _FIELDS}
OPTION_NAMES = tuple(dict.fromkeys(_OPTION_OF_FIELD.values()))

_TYPES: dict[int, tuple[type, str]] = {
    FieldDescriptor.TYPE_BOOL: (bool, "True or False"),
    FieldDescriptor.TYPE_DOUBLE: (Real, "a number"),
    FieldDescriptor.TYPE_INT32: (Integral, "a whole number"),
    FieldDescriptor.TYPE_INT64: (Integral, "a whole number"),
    FieldDescriptor.TYPE_STRING: (str, "text"),
}


def encode_options(options: Mapping[str, Any]) -> pb.TrainOptions:
    """An option that is None is left out."""
    message = pb.TrainOptions()
    for name, value in options.items():
        if name not in OPTION_NAMES:
            raise MalformedError(f"{quoted(name)} is not an option; {_suggestion(name)}")
        match name, _plain(value):
            case _, None:
                pass
            case "class_weight", weights:
                _set_class_weight(message, weights)
            case "tune", Mapping() as grid:
                _set_grid(message, grid)
            case "tune", search if not isinstance(search, bool):
                raise MalformedError(
                    f'tune must be True or a grid such as {{"C": [1, 10]}}, not {quoted(search)}'
                )
            case "ignore" | "categorical", columns:
                getattr(message, name).extend(str(column) for column in _listed(columns))
            case "gamma", str(rule):
                message.gamma_rule = rule
            case "C", price:
                _set_scalar(message, "c", price)
            case _, scalar:
                _set_scalar(message, name, scalar)
    return message


def decode_options(message: pb.TrainOptions) -> dict[str, Any]:
    """The options that are set. `class_weight` has labels written as text; `tune` is a flag or a grid."""
    if message.grid and message.HasField("tune") and not message.tune:
        raise MalformedError("options has a grid, but tune is false; leave one of them out")
    if message.balance_classes and message.class_weight:
        raise MalformedError("options has both class_weight and balance_classes; give only one of them")
    options: dict[str, Any] = {}
    for field, value in message.ListFields():
        match field.name:
            case "class_weight":
                options["class_weight"] = dict(sorted(value.items()))
            case "balance_classes":
                if value:
                    options["class_weight"] = "balanced"
            case "grid":
                options["tune"] = {name: row.values[:] for name, row in sorted(value.items())}
            case "ignore" | "categorical" as name:
                options[name] = value[:]
            case name:
                options[_OPTION_OF_FIELD[name]] = value
    return options


def _set_scalar(message: pb.TrainOptions, field: str, value: Any) -> None:
    option = _OPTION_OF_FIELD[field]
    _check_type(option, value, _FIELDS[field].type)
    try:
        setattr(message, field, value)
    except ValueError, OverflowError:
        raise MalformedError(f"{option} is out of range: {quoted(value)}") from None


def _set_class_weight(message: pb.TrainOptions, weights: Any) -> None:
    if isinstance(weights, str) and weights == "balanced":
        message.balance_classes = True
        return
    if not isinstance(weights, Mapping):
        raise MalformedError(
            f'class_weight must be "balanced" or map labels to weights, not {quoted(weights)}'
        )
    for label, weight in weights.items():
        text = str(_plain(label))
        _check_type(f"class_weight[{quoted(text)}]", weight, FieldDescriptor.TYPE_DOUBLE)
        message.class_weight[text] = weight


def _set_grid(message: pb.TrainOptions, grid: Mapping[Any, Any]) -> None:
    if not grid:
        raise MalformedError('tune is an empty grid; give values such as {"C": [1, 10]}, or True')
    for name, values in grid.items():
        row = message.grid[str(name)]
        for value in _listed(values):
            _check_type(f"each value of tune[{quoted(name)}]", value, FieldDescriptor.TYPE_DOUBLE)
            row.values.append(value)


def _listed(values: Any) -> list[Any]:
    """A single value stands for a list of one."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [_plain(value) for value in (values if several else [values])]


def _check_type(option: str, value: Any, field_type: int) -> None:
    wanted, in_words = _TYPES[field_type]
    if not isinstance(value, wanted) or isinstance(value, bool) != (wanted is bool):
        raise MalformedError(f"{option} must be {in_words}, not {quoted(value)}")


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _suggestion(unknown: str) -> str:
    by_lower_case = {name.lower(): name for name in OPTION_NAMES}
    if close := difflib.get_close_matches(unknown.lower(), by_lower_case, n=1):
        return f"did you mean {by_lower_case[close[0]]}?"
    return f"the options are {', '.join(OPTION_NAMES)}"
