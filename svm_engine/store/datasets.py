"""Training data, kept from its arrival until no job needs it."""

import re
import tempfile
import time
import uuid
from collections.abc import Buffer, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from svm_engine.data import Dataset
from svm_engine.errors import NotFoundError, quoted
from svm_engine.store import dataset_file
from svm_engine.store.blobs import Blobs, explained
from svm_engine.store.packer import Packer
from svm_engine.store.upload import Upload

UPLOAD_SECONDS = 3600
"""How long new jobs can use an upload."""

_ID = re.compile("[0-9a-f]{12}7[0-9a-f]{3}[89ab][0-9a-f]{15}")  # a UUID of version 7, which tells its age


class Datasets:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def save(self, dataset: Dataset) -> str:
        """Stores a dataset, and returns its id."""
        packer = Packer()
        packer.add(dataset)
        return self._store(packer.parts())

    @contextmanager
    def upload(self) -> Iterator[Upload]:
        """One that is not finished leaves nothing behind."""
        with ExitStack() as stack:
            with explained("write to"):
                spool = stack.enter_context(tempfile.TemporaryFile(dir=self._blobs.scratch, buffering=0))
            yield Upload(spool, self._store)

    def open(self, dataset_id: str) -> Dataset:
        """An upload, for a new job."""
        if not _ID.fullmatch(dataset_id) or _age(dataset_id) > UPLOAD_SECONDS:
            raise _not_found(dataset_id)
        try:
            self.fetch(dataset_id)
            return dataset_file.unpack(self.path(dataset_id))
        except NotFoundError:
            raise _not_found(dataset_id) from None

    def fetch(self, dataset_id: str) -> None:
        self._blobs.fetch(_key(dataset_id))

    def path(self, dataset_id: str) -> Path:
        """Its file, once it has been saved, opened or fetched here."""
        return self._blobs.path(_key(dataset_id))

    def fingerprint(self, dataset_id: str) -> str:
        return dataset_file.fingerprint(self.path(dataset_id))

    def delete(self, dataset_id: str) -> None:
        self._blobs.delete(_key(dataset_id))

    def drop_copies(self, keep: Collection[str]) -> None:
        self._blobs.drop_copies([_key(dataset_id) for dataset_id in keep])

    def ages(self) -> dict[str, float]:
        """Each dataset's age in seconds."""
        return {name: _age(name) for name in self._blobs.names("datasets") if _ID.fullmatch(name)}

    def _store(self, parts: Iterable[Buffer]) -> str:
        dataset_id = uuid.uuid7().hex
        self._blobs.stream(_key(dataset_id), parts)
        return dataset_id


def _key(dataset_id: str) -> str:
    return f"datasets/{dataset_id}"


def _age(dataset_id: str) -> float:
    return time.time() - uuid.UUID(dataset_id).time / 1000


def _not_found(dataset_id: str) -> NotFoundError:
    return NotFoundError(
        f"dataset_id: there is no dataset {quoted(dataset_id)}. It may have expired: upload it again."
    )
