"""A dataset as one file whose arrays can be mapped, with no copy and no pickle.

The file holds a JSON header after its size, then each array on a 64-byte boundary, then a CRC-32 of it all.
"""

import itertools
import math
import zlib
from collections.abc import Buffer, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array, vstack

from svm_engine.data import Dataset, Features, shape_of
from svm_engine.errors import DamagedError
from svm_engine.record import Record
from svm_engine.store.blobs import map_file

type Array = NDArray[Any]

ROW_FIELDS = ("targets", "sample_weight", "groups")
_ALIGNMENT = 64
_SIZE_BYTES = _CRC_BYTES = 4
_SPARSE_PARTS = ("data", "indices", "indptr")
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


def pack(chunks: Sequence[Dataset]) -> list[Buffer]:
    """The parts of a file of all the chunks' rows. Most are views of the chunks' own memory."""
    stored = {key: _as_numbers(pieces) for key, pieces in _arrays(chunks)}
    header = _Header(
        shape=(sum(shape_of(chunk.features)[0] for chunk in chunks), shape_of(chunks[0].features)[1]),
        target_name=chunks[0].target_name,
        arrays={key: entry for key, (entry, _) in stored.items()},
    )
    text = header.model_dump_json().encode()
    parts = _padded([memoryview(len(text).to_bytes(_SIZE_BYTES) + text)])
    for _, pieces in stored.values():
        parts += _padded([piece.reshape(-1).view(np.uint8).data for piece in pieces])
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
    targets, weights, groups = (arrays.pop(field, None) for field in ROW_FIELDS)
    return Dataset(_features(arrays, header.shape), targets, weights, groups, header.target_name)


def _arrays(chunks: Sequence[Dataset]) -> Iterator[tuple[str, list[Array]]]:
    """Each array of the file, in pieces."""
    features: list[Any] = [chunk.features for chunk in chunks]
    if isinstance(features[0], dict):
        yield from ((_COLUMN + name, [table[name] for table in features]) for name in features[0])
    elif isinstance(features[0], np.ndarray):
        yield "dense", features
    else:
        whole = vstack(features, format="csr")
        yield from ((part, [getattr(whole, part)]) for part in _SPARSE_PARTS)
    for field in ROW_FIELDS:
        if getattr(chunks[0], field) is not None:
            yield field, [getattr(chunk, field) for chunk in chunks]


def _features(arrays: dict[str, Array], shape: tuple[int, int]) -> Features:
    if "dense" in arrays:
        return arrays["dense"]
    if "indptr" in arrays:
        return csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
    return {key.removeprefix(_COLUMN): column for key, column in arrays.items()}


def _as_numbers(pieces: list[Array]) -> tuple[_Entry, list[Array]]:
    texts = None
    if pieces[0].dtype == object:
        texts = list(dict.fromkeys(itertools.chain(*pieces)))
        positions = {text: position for position, text in enumerate(texts)}
        pieces = [np.fromiter(map(positions.__getitem__, piece), np.uint32, len(piece)) for piece in pieces]
    dtype = np.result_type(*{piece.dtype for piece in pieces})
    entry = _Entry(dtype=dtype.str, shape=(sum(map(len, pieces)), *pieces[0].shape[1:]), texts=texts)
    return entry, [np.ascontiguousarray(piece, dtype) for piece in pieces]


def _padded(views: list[memoryview]) -> list[Buffer]:
    return [*views, bytes(_padding(sum(map(len, views))))]


def _padding(size: int) -> int:
    return -size % _ALIGNMENT


def _checksum(parts: list[Buffer]) -> bytes:
    crc = 0
    for part in parts:
        crc = zlib.crc32(part, crc)
    return crc.to_bytes(_CRC_BYTES)
