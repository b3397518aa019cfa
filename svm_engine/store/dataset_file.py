"""A dataset as one file whose arrays can be mapped, with no copy and no pickle.

The file holds a JSON header after its size, then each array on a 64-byte boundary, then the SHA-256 of all
that, which is the data's fingerprint, then a CRC-32 of everything before it, which is quicker to check.
"""

import hashlib
import math
import mmap
import os
import zlib
from collections.abc import Buffer, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from svm_engine.data import Dataset, Features
from svm_engine.errors import DamagedError
from svm_engine.record import Record
from svm_engine.store.blobs import explained

type Array = NDArray[Any]

ROW_FIELDS = ("targets", "sample_weight", "groups")
COLUMN = "column:"
_ALIGNMENT = 64
_SIZE_BYTES = _CRC_BYTES = 4
_DIGEST_BYTES = 32
_WORTH_A_THREAD = 1 << 18  # bytes


class Entry(Record):
    dtype: str
    shape: tuple[int, ...]
    texts: list[str] | None = None
    """For a column of text, which is stored as positions in this list."""


class Header(Record):
    format: Literal[1] = 1
    shape: tuple[int, int]
    target_name: str
    arrays: dict[str, Entry]


def pack(header: Header, arrays: Iterable[Iterable[Array]]) -> Iterator[Buffer]:
    """The parts of a file, from the pieces of each of the header's arrays."""
    digest, crc = hashlib.sha256(), 0
    with ThreadPoolExecutor(1) as hasher:  # hashing a large part can take as long as writing it
        for part in _content(header, arrays):
            hashing = None
            if memoryview(part).nbytes < _WORTH_A_THREAD:
                digest.update(part)
            else:
                hashing = hasher.submit(digest.update, part)
            crc = zlib.crc32(part, crc)
            yield part
            if hashing:
                hashing.result()
    yield digest.digest() + zlib.crc32(digest.digest(), crc).to_bytes(_CRC_BYTES)


def unpack(path: Path) -> Dataset:
    """A dataset of read-only arrays that map the file."""
    content = _map(path)
    if not content or zlib.crc32(content[:-_CRC_BYTES]).to_bytes(_CRC_BYTES) != content[-_CRC_BYTES:]:
        raise DamagedError("The stored training data is damaged. Send it again.")
    end = _SIZE_BYTES + int.from_bytes(content[:_SIZE_BYTES])
    try:
        header = Header.model_validate_json(bytes(content[_SIZE_BYTES:end]))
    except ValueError as error:
        raise DamagedError("The stored training data is damaged, or from a newer release.") from error
    arrays: dict[str, Array] = {}
    for key, entry in header.arrays.items():
        start = end + -end % _ALIGNMENT
        array = np.frombuffer(content, entry.dtype, math.prod(entry.shape), start).reshape(entry.shape)
        arrays[key] = array if entry.texts is None else np.array(entry.texts, object)[array]
        end = start + array.nbytes
    targets, weights, groups = (arrays.pop(field, None) for field in ROW_FIELDS)
    return Dataset(_features(arrays, header.shape), targets, weights, groups, header.target_name)


def fingerprint(path: Path) -> str:
    return _map(path)[-_DIGEST_BYTES - _CRC_BYTES : -_CRC_BYTES].hex()


def bytes_of(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _content(header: Header, arrays: Iterable[Iterable[Array]]) -> Iterator[Buffer]:
    text = header.model_dump_json().encode()
    yield len(text).to_bytes(_SIZE_BYTES) + text
    size = _SIZE_BYTES + len(text)
    for pieces in arrays:
        yield bytes(-size % _ALIGNMENT)
        size = 0
        for piece in pieces:
            yield bytes_of(piece)
            size += piece.nbytes


def _map(path: Path) -> memoryview:
    with explained("read"), path.open("rb") as file:
        empty = os.fstat(file.fileno()).st_size == 0  # which mmap refuses
        return memoryview(b"" if empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _features(arrays: dict[str, Array], shape: tuple[int, int]) -> Features:
    if "dense" in arrays:
        return arrays["dense"]
    if "indptr" in arrays:
        return csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
    return {key.removeprefix(COLUMN): column for key, column in arrays.items()}
