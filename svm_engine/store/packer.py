"""Joins chunks of rows into one dataset file. However the rows were cut, the file is the same."""

import itertools
from collections import defaultdict
from collections.abc import Buffer, Callable, Iterator
from typing import Any

import numpy as np

from svm_engine.data import Dataset, shape_of
from svm_engine.store.dataset_file import COLUMN, ROW_FIELDS, Array, Entry, Header, pack

type Keep = Callable[[Array], Callable[[], Array]]
"""Puts an array aside, and gives the means to get it back."""

_LOOSE_PIECES, _LOOSE_BYTES = 128, 1 << 14
"""Small pieces are joined before they are put aside, since each that is costs some memory to find again."""


class _Growing:
    """One array of the file."""

    def __init__(self) -> None:
        self.length = 0
        self.dtype: np.dtype[Any] = np.dtype(bool)  # which gives way to any other
        self._width: tuple[int, ...] = ()
        self._positions: dict[str, int] | None = None
        self._pieces: list[Callable[[], Array]] = []
        self._loose: list[Array] = []

    def add(self, piece: Array, keep: Keep) -> None:
        if piece.dtype == object:
            known = self._positions = self._positions or {}
            piece = np.fromiter((known.setdefault(text, len(known)) for text in piece), np.uint32, len(piece))
        self._loose.append(piece)
        if len(self._loose) >= _LOOSE_PIECES or len(self._loose) * piece.nbytes >= _LOOSE_BYTES:
            loose, self._loose = self._loose, []
            self._pieces.append(keep(np.concatenate(loose) if len(loose) > 1 else piece))
        self.length += len(piece)
        self.dtype, self._width = np.result_type(self.dtype, piece.dtype), piece.shape[1:]

    def entry(self) -> Entry:
        texts = None if self._positions is None else list(self._positions)
        return Entry(dtype=self.dtype.str, shape=(self.length, *self._width), texts=texts)

    def pieces(self) -> Iterator[Array]:
        for piece in itertools.chain((get() for get in self._pieces), self._loose):
            yield piece.astype(self.dtype, copy=False)


class Packer:
    def __init__(self, keep: Keep = lambda array: lambda: array) -> None:
        self.rows = 0
        self._width, self._target_name = 0, ""
        self._keep = keep
        self._arrays = defaultdict[str, _Growing](_Growing)

    def add(self, chunk: Dataset) -> None:
        """The chunk must have the form of those before it."""
        for key, piece in self._pieces(chunk):
            self._arrays[key].add(piece, self._keep)
        rows, self._width = shape_of(chunk.features)
        self._target_name = self._target_name or chunk.target_name
        self.rows += rows

    def parts(self) -> Iterator[Buffer]:
        arrays = self._arrays
        if "indptr" in arrays:  # one type for both, or SciPy would copy them
            largest = max(arrays["data"].length, self.rows, self._width)
            arrays["indices"].dtype = arrays["indptr"].dtype = np.dtype("<i4" if largest < 2**31 else "<i8")
        entries = {key: array.entry() for key, array in arrays.items()}
        header = Header(shape=(self.rows, self._width), target_name=self._target_name, arrays=entries)
        return pack(header, (array.pieces() for array in arrays.values()))

    def _pieces(self, chunk: Dataset) -> Iterator[tuple[str, Array]]:
        features = chunk.features
        if isinstance(features, dict):
            yield from ((COLUMN + name, column) for name, column in features.items())
        elif isinstance(features, np.ndarray):
            yield "dense", features
        else:
            starts = features.indptr[1 if self.rows else 0 :].astype(np.int64) + self._arrays["data"].length
            yield from (("data", features.data), ("indices", features.indices), ("indptr", starts))
        for field in ROW_FIELDS:
            if (column := getattr(chunk, field)) is not None:
                yield field, column
