"""Training data, kept from its arrival until no job needs it."""

import re
import time
import uuid
from pathlib import Path

from svm_engine.data import Dataset
from svm_engine.errors import NotFoundError, quoted
from svm_engine.store import dataset_file
from svm_engine.store.blobs import Blobs

_ID = re.compile("[0-9a-f]{12}7[0-9a-f]{3}[89ab][0-9a-f]{15}")  # a UUID of version 7, which tells its age


class Datasets:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def save(self, *chunks: Dataset) -> str:
        """Stores chunks that fit together as one dataset, and returns its id."""
        dataset_id = uuid.uuid7().hex
        self._blobs.create(_key(dataset_id), *dataset_file.pack(chunks))
        return dataset_id

    def open(self, dataset_id: str) -> Dataset:
        try:
            return dataset_file.unpack(self.path(dataset_id))
        except NotFoundError:
            raise _not_found(dataset_id) from None

    def path(self, dataset_id: str) -> Path:
        return self._blobs.path(_key(dataset_id))

    def delete(self, dataset_id: str) -> None:
        self._blobs.delete(_key(dataset_id))

    def ages(self) -> dict[str, float]:
        """Each dataset's age in seconds."""
        ids = filter(_ID.fullmatch, self._blobs.names("datasets"))
        return {dataset_id: time.time() - uuid.UUID(dataset_id).time / 1000 for dataset_id in ids}


def _key(dataset_id: str) -> str:
    if not _ID.fullmatch(dataset_id):
        raise _not_found(dataset_id)
    return f"datasets/{dataset_id}"


def _not_found(dataset_id: str) -> NotFoundError:
    return NotFoundError(
        f"dataset_id: there is no dataset {quoted(dataset_id)}. It may have expired: upload it again."
    )
