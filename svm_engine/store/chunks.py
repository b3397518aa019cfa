"""Collects the chunks of an upload, and checks that they make one dataset."""

import numpy as np

from svm_engine.data import Dataset, shape_of
from svm_engine.errors import InvalidInputError, quoted
from svm_engine.store.dataset_file import ROW_FIELDS

_KINDS = {"f": "numbers", "i": "numbers", "b": "flags", "O": "texts"}


class Chunks:
    def __init__(self) -> None:
        self.rows = 0
        self._chunks: list[Dataset] = []

    def add(self, chunk: Dataset) -> None:
        """Refuses a chunk that does not fit at once, before the rest is sent."""
        rows = shape_of(chunk.features)[0]
        where = f"chunk {len(self._chunks) + 1}"
        for field in ROW_FIELDS:
            if (column := getattr(chunk, field)) is not None and len(column) != rows:
                raise InvalidInputError(
                    f"{where}: {field} has {len(column)} values for {rows} rows. Give one for each row."
                )
        if not rows:
            return  # an empty column has no type to compare
        if self._chunks:
            _check_alike(_layout(self._chunks[0]), _layout(chunk), where)
        self._chunks.append(chunk)
        self.rows += rows

    def complete(self) -> list[Dataset]:
        if not self._chunks:
            raise InvalidInputError("chunk: the upload has no rows. Send at least one.")
        return self._chunks


def _layout(chunk: Dataset) -> dict[str, str]:
    """What must be the same in every chunk, in words."""
    features = chunk.features
    if isinstance(features, dict):
        layout = {"features": f"a table of {len(features)} columns"}
        layout |= {f"column {quoted(name)}": _KINDS[column.dtype.kind] for name, column in features.items()}
    else:
        form = "dense" if isinstance(features, np.ndarray) else "sparse"
        layout = {"features": f"a {form} matrix of {features.shape[1]} columns"}
    for field in ROW_FIELDS:
        column = getattr(chunk, field)
        layout[field] = "absent" if column is None else _KINDS[column.dtype.kind]
    return layout


def _check_alike(first: dict[str, str], later: dict[str, str], where: str) -> None:
    for part, expected in first.items():
        if (found := later.get(part, "absent")) != expected:
            raise InvalidInputError(
                f"{where}: {part} is {found} here but {expected} in the first chunk. "
                "Send every chunk in the same form."
            )
