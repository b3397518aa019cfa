"""Damages a valid model file. Most get a fresh checksum, so that the damage reaches the checks behind it."""

import json
from random import Random
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from benchmarks.malformed.messages import REAL, TEXT, WHOLE, damaged_bytes
from svm_engine.model.file import Tensors, _checksum

_DTYPES = ("f2", "f4", "f8", "i1", "i4", "i8", "u1", "u4", "u8", "?", "c8")


def damaged_file(valid: bytes, random: Random) -> bytes:
    if random.random() < 0.2:
        return damaged_bytes(valid, random)
    tensors = dict(sorted(safetensors.numpy.load(valid).items()))
    del tensors["checksum"]
    if random.random() < 0.5:
        header = _damaged_json(json.loads(tensors["header"].tobytes()), random)
        tensors["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    else:
        _damage_tensors(tensors, random)
    tensors["checksum"] = np.frombuffer(_checksum(tensors), np.uint8)
    return safetensors.numpy.save(tensors)


def _damaged_json(value: Any, random: Random) -> Any:
    if not (isinstance(value, dict | list) and value) or random.random() < 0.05:
        alike: dict[type, tuple[Any, ...]] = {int: WHOLE, float: REAL, str: TEXT}
        others: Any = random.choice(
            (WHOLE, REAL, TEXT, (None, True, [], {}, [1], [10**30, 1], ["a", "a"], "\ud800"))
        )
        return random.choice(alike.get(type(value), others) if random.random() < 0.7 else others)
    keys: list[Any] = list(value) if isinstance(value, dict) else list(range(len(value)))
    [key] = random.choices(keys, [5 if isinstance(value[key], dict | list) else 1 for key in keys])
    if random.random() < 0.1:
        del value[key]
    else:
        value[key] = _damaged_json(value[key], random)
    return value


def _damage_tensors(tensors: Tensors, random: Random) -> None:
    name, other = random.sample(list(tensors), 2)
    if (choice := random.random()) < 0.1:
        del tensors[name]
    elif choice < 0.2:
        tensors[random.choice((other, "slopes", "vectors", "shift", "gains", "vectors.data"))] = tensors[name]
    else:
        with np.errstate(all="ignore"):
            tensors[name] = np.array(_damaged_array(tensors[name].copy(), random), order="C")


def _damaged_array(array: NDArray[Any], random: Random) -> NDArray[Any]:
    if array.size and random.random() < 0.5:
        value = random.choice(REAL if array.dtype.kind == "f" else WHOLE)
        array.flat[random.randrange(array.size)] = np.array(value).astype(array.dtype)
        return array
    shapes = array[:-1], array[:0], array[::-1], array.T, array[None], array.ravel(), np.asarray(array.sum())
    return random.choice(shapes) if random.random() < 0.6 else array.astype(random.choice(_DTYPES))
