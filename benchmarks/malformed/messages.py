"""Damages a valid message, by its fields or by its bytes."""

import math
from random import Random
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

WHOLE = (0, 1, 2, 3, 7, 100, 101, 2**16, 2**31 - 1, 2**32 - 1, 2**63 - 1, -1, -(2**31), -(2**63))
REAL = (
    0.0,
    0.5,
    1.0,
    -1.0,
    2.0,
    1e-320,
    1e-30,
    1e9,
    1e39,
    1e155,
    1.7e308,
    -1e300,
    math.inf,
    -math.inf,
    math.nan,
)
TEXT = (
    *(
        "",
        " ",
        "\0",
        "\n",
        "../x",
        "A",
        "é" * 300,
        "x" * 5000,
        "%s{}",
        "٣",
        "nan",
        "1e999",
        "-1",
        "0",
        "1",
        "NA",
    ),
    *("scratch", "scratch:1", "scratch:99999999999", "scratch@live", "live", "size", "colour", "after-"),
    *(
        "classify",
        "regress",
        "one_class",
        "linear",
        "poly",
        "sigmoid",
        "precomputed",
        "smo",
        "newton",
        "coordinate",
    ),
    *(
        "squared_hinge",
        "epsilon_insensitive",
        "ovr",
        "ovo",
        "none",
        "minmax",
        "auto",
        "scale",
        "C",
        "gamma",
        "nu",
    ),
    *("degree", "f1", "roc_auc", "mae", "number", "category", "ignored"),
    *("BOOL", "UINT64", "INT8", "FP16", "BF16", "FP32", "BYTES", "predict_proba"),
)


def damaged_message(valid: Message, random: Random) -> bytes:
    if random.random() < 0.2:
        return damaged_bytes(valid.SerializeToString(deterministic=True), random)
    message = valid.__deepcopy__()
    for _ in range(random.choice((1, 1, 2, 3))):
        _damage(message, random)
    return message.SerializeToString()


def damaged_bytes(data: bytes, random: Random) -> bytes:
    at, length = random.randrange(len(data) + 1), random.choice((1, 1, 2, 4, 8, 64))
    noise = random.choice((random.randbytes(length), b"\xff" * length, bytes(length)))
    head, tail = data[:at], data[at + length :]
    return random.choice((head, head + tail, head + noise + data[at:], *[head + noise + tail] * 3))


def _damage(message: Message, random: Random) -> None:
    """Mostly follows the fields that are set, so that the damage reaches deep."""
    filled: list[Any] = [field for field, _ in message.ListFields()]
    follow = filled and message.DESCRIPTOR.name != "TrainOptions" and random.random() < 0.8
    fields: list[Any] = filled if follow else list(message.DESCRIPTOR.fields)
    if not fields:
        return
    field = random.choices(fields, [3 if field.message_type else 1 for field in fields])[0]
    try:
        if random.random() < 0.05:
            message.ClearField(field.name)
        elif field.message_type and field.message_type.GetOptions().map_entry:
            _damage_map(getattr(message, field.name), field.message_type.fields_by_name["value"], random)
        elif field.is_repeated:
            _damage_list(getattr(message, field.name), field, random)
        elif field.message_type:
            _damage(getattr(message, field.name), random)
        else:
            setattr(message, field.name, _value(field, getattr(message, field.name), random))
    except ValueError:  # the number does not fit the field
        _damage(message, random)


def _damage_map(entries: Any, value: FieldDescriptor, random: Random) -> None:
    key = random.choice((*sorted(entries), random.choice(TEXT)))
    if value.message_type:
        _damage(entries[key], random)
    else:
        entries[key] = _value(value, None, random)


def _damage_list(items: Any, field: FieldDescriptor, random: Random) -> None:
    at, choice = random.randrange(len(items) + 1), random.random()
    if choice < 0.15:
        del items[at:]
    elif choice < 0.25:
        items.extend(items[at:])
    elif field.message_type:
        _damage(items[at] if at < len(items) else items.add(), random)
    elif at == len(items):
        items.append(_value(field, b"", random))
    else:
        items[at] = _value(field, items[at], random)


def _value(field: FieldDescriptor, old: Any, random: Random) -> Any:
    match field.type:
        case field.TYPE_STRING:
            return random.choice(TEXT)
        case field.TYPE_BYTES:
            return damaged_bytes(old, random)
        case field.TYPE_BOOL:
            return not old
        case field.TYPE_DOUBLE | field.TYPE_FLOAT:
            return random.choice(REAL)
    return random.choice(WHOLE)
