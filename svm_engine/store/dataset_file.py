"""A dataset as one file whose arrays can be mapped, with no copy and no pickle.

The file holds a JSON header after its size, then each array on a 64-byte boundary, then a CRC-32 of it all.
"""

import math
import zlib
from collections.abc import Buffer, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from svm_engine.data import Dataset, Features, shape_of
from svm_engine.errors import DamagedError
from svm_engine.model.report import Record
from svm_engine.store.blobs import map_file

type Array = NDArray[Any]

_ALIGNMENT = 64
_SIZE_BYTES = _CRC_BYTES = 4
_SPARSE_PARTS = ("data", "indices", "indptr")
_ROW_FIELDS = ("targets", "sample_weight", "groups")
_COLUMN = "column:"


class _Entry(Record):
    dtype: str
    shape: tuple[int, ...]
    texts: list[str] | None = None
    """For a column of text, which is stored as positions in this list."""


class _Header(Record):
    format: Literal[1] = 1
    shape: tuple[int, int]
    target_name: str
    arrays: dict[str, _Entry]


def pack(dataset: Dataset) -> list[Buffer]:
    """The file's parts, most of them views of the dataset's own memory."""
    stored = {key: _as_numbers(array) for key, array in _arrays(dataset)}
    header = _Header(
        shape=shape_of(dataset.features),
        target_name=dataset.target_name,
        arrays={key: entry for key, (entry, _) in stored.items()},
    )
    text = header.model_dump_json().encode()
    sections = [memoryview(len(text).to_bytes(_SIZE_BYTES) + text)]
    sections += [array.reshape(-1).view(np.uint8).data for _, array in stored.values()]
    parts: list[Buffer] = [part for section in sections for part in (section, bytes(_padding(len(section))))]
    return [*parts, _checksum(parts)]


def unpack(path: Path) -> Dataset:
    """A dataset of read-only arrays that map the file."""
    content = map_file(path)
    if _checksum([content[:-_CRC_BYTES]]) != content[-_CRC_BYTES:]:
        raise DamagedError("The stored training data is damaged. Send it again.")
    end = _SIZE_BYTES + int.from_bytes(content[:_SIZE_BYTES])
    header = _Header.model_validate_json(bytes(content[_SIZE_BYTES:end]))
    arrays: dict[str, Array] = {}
    for key, entry in header.arrays.items():
        start = end + _padding(end)
        array = np.frombuffer(content, entry.dtype, math.prod(entry.shape), start).reshape(entry.shape)
        arrays[key] = array if entry.texts is None else np.array(entry.texts, object)[array]
        end = start + array.nbytes
    targets, weights, groups = (arrays.pop(field, None) for field in _ROW_FIELDS)
    return Dataset(_features(arrays, header.shape), targets, weights, groups, header.target_name)


def _arrays(dataset: Dataset) -> Iterator[tuple[str, Array]]:
    features = dataset.features
    if isinstance(features, dict):
        yield from ((_COLUMN + name, column) for name, column in features.items())
    elif isinstance(features, np.ndarray):
        yield "dense", features
    else:
        yield from ((part, getattr(features, part)) for part in _SPARSE_PARTS)
    yield from ((field, array) for field in _ROW_FIELDS if (array := getattr(dataset, field)) is not None)


def _features(arrays: dict[str, Array], shape: tuple[int, int]) -> Features:
    if "dense" in arrays:
        return arrays["dense"]
    if "indptr" in arrays:
        return csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
    return {key.removeprefix(_COLUMN): column for key, column in arrays.items()}


def _as_numbers(array: Array) -> tuple[_Entry, Array]:
    texts = None
    if array.dtype == object:
        texts = list(dict.fromkeys(array))
        positions = {text: position for position, text in enumerate(texts)}
        array = np.fromiter(map(positions.__getitem__, array), np.uint32, len(array))
    return _Entry(dtype=array.dtype.str, shape=array.shape, texts=texts), np.ascontiguousarray(array)


def _padding(size: int) -> int:
    return -size % _ALIGNMENT


def _checksum(parts: list[Buffer]) -> bytes:
    crc = 0
    for part in parts:
        crc = zlib.crc32(part, crc)
    return crc.to_bytes(_CRC_BYTES)
