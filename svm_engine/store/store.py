"""Opens a folder as a store.

svm-store.json              the format of this layout
names/NAME.N.json           event N of a model name
models/JOB.safetensors      the model that a job trained
jobs/JOB.N.json             event N of a job
datasets/ID                 training data
"""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from svm_engine.errors import NotFoundError
from svm_engine.store.blobs import Blobs, StoreError, explained
from svm_engine.store.datasets import Datasets
from svm_engine.store.models import Models

_MARKER = "svm-store.json"
_FORMAT = {"format": 1}


@dataclass(frozen=True)
class Store:
    blobs: Blobs
    models: Models
    datasets: Datasets


@contextmanager
def open_store(folder: Path, cache_bytes: int) -> Iterator[Store]:
    """The store in a folder, which is made if need be, for this process alone."""
    with _locked(folder):
        blobs = Blobs(folder.resolve())
        _check_format(blobs)
        blobs.discard_drafts()
        yield Store(blobs, Models(blobs, cache_bytes), Datasets(blobs))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, so a crash leaves nothing to clear up."""
    with explained(f"use {folder} as"):
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "svm-store.lock").open("a")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(
                f"The store {folder} is in use by another server. Wait for that one to end, or run one "
                "svm-server on the folder and connect every client to it."
            ) from None
        yield


def _check_format(blobs: Blobs) -> None:
    expected = json.dumps(_FORMAT).encode()
    try:
        found = blobs.read(_MARKER)
    except NotFoundError:
        blobs.create(_MARKER, expected)
        return
    if found != expected:
        raise StoreError(
            f"{blobs.path(_MARKER)} should hold {expected.decode()}. "
            "The store is from a newer release, or that file is damaged."
        )
