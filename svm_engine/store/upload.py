"""Takes an upload chunk by chunk, onto disk, and checks that the chunks make one dataset."""

import os
from collections.abc import Buffer, Callable, Iterable
from typing import IO

import numpy as np

from svm_engine.data import Dataset, shape_of
from svm_engine.errors import InvalidInputError, quoted
from svm_engine.store.blobs import explained
from svm_engine.store.dataset_file import ROW_FIELDS, Array, bytes_of
from svm_engine.store.packer import Packer

_KINDS = {"f": "numbers", "i": "numbers", "b": "flags", "O": "texts"}

type Layout = dict[str | tuple[str], str]
"""What each part is, in words. A column's key is its name in a tuple."""


class Upload:
    """Memory holds one chunk at a time, and the distinct values of text columns."""

    def __init__(self, spool: IO[bytes], store: Callable[[Iterable[Buffer]], str]) -> None:
        self._spool, self._store = spool, store
        self._packer = Packer(self._keep)
        self._count = 0
        self._layout: Layout = {}

    @property
    def rows(self) -> int:
        return self._packer.rows

    def add(self, chunk: Dataset) -> None:
        """Refuses a chunk that does not fit at once, before the rest is sent."""
        self._count += 1
        rows, where = shape_of(chunk.features)[0], f"chunk {self._count}"
        for field in ROW_FIELDS:
            if (column := getattr(chunk, field)) is not None and len(column) != rows:
                raise InvalidInputError(
                    f"{where}: {field} has {len(column)} values for {rows} rows. Give one for each row."
                )
        if rows:  # an empty column has no type to compare
            self._layout = self._layout or _layout(chunk)
            _check_alike(self._layout, _layout(chunk), where)
            self._packer.add(chunk)

    def finish(self) -> str:
        """Stores the dataset, and returns its id."""
        if not self.rows:
            raise InvalidInputError("chunk: the upload has no rows. Send at least one.")
        return self._store(self._packer.parts())

    def _keep(self, array: Array) -> Callable[[], Array]:
        start, size, dtype, shape = self._spool.tell(), array.nbytes, array.dtype, array.shape
        with explained("write to"):
            unwritten = bytes_of(array)
            while unwritten:
                unwritten = unwritten[self._spool.write(unwritten) :]

        def read_back() -> Array:
            return np.frombuffer(os.pread(self._spool.fileno(), size, start), dtype).reshape(shape)

        return read_back


def _layout(chunk: Dataset) -> Layout:
    """What must be the same in every chunk."""
    features = chunk.features
    layout: Layout
    if isinstance(features, dict):
        layout = {"features": f"a table of {len(features)} columns"}
        layout |= {(name,): _KINDS[column.dtype.kind] for name, column in features.items()}
    else:
        form = "dense" if isinstance(features, np.ndarray) else "sparse"
        layout = {"features": f"a {form} matrix of {features.shape[1]} columns"}
    for field in ROW_FIELDS:
        column = getattr(chunk, field)
        layout[field] = "absent" if column is None else _KINDS[column.dtype.kind]
    return layout


def _check_alike(first: Layout, later: Layout, where: str) -> None:
    for part, expected in first.items():
        if (found := later.get(part, "absent")) != expected:
            name = part if isinstance(part, str) else f"column {quoted(part[0])}"
            raise InvalidInputError(
                f"{where}: {name} is {found} here but {expected} in the first chunk. "
                "Send every chunk in the same form."
            )
