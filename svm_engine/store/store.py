"""Opens a folder, or a place in an S3 bucket, as a store.

svm-store.json              the format of this layout
names/NAME.N.json           event N of a model name
models/JOB.safetensors      the model that a job trained
jobs/JOB.N.json             event N of a job
datasets/ID                 training data
replicas/ID                 in a bucket: a running server's notice to the others
"""

import json
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from svm_engine.errors import NotFoundError
from svm_engine.store.blobs import Blobs, StoreError
from svm_engine.store.datasets import Datasets
from svm_engine.store.folder import open_folder
from svm_engine.store.models import Models
from svm_engine.store.replicas import Replicas
lazy from svm_engine.store.bucket import open_bucket

_MARKER = "svm-store.json"
_FORMAT = {"format": 1}


@dataclass(frozen=True)
class Store:
    location: str
    server_id: str
    """New at each start. A job's record names the server that is to run it."""
    blobs: Blobs
    models: Models
    datasets: Datasets
    replicas: Replicas | None
    """None for a folder, which has no other server."""


@contextmanager
def open_store(location: str | Path, cache_bytes: int) -> Iterator[Store]:
    """The store at `s3://bucket/prefix`, or in a folder, which is made if need be."""
    location, server_id = str(location), uuid.uuid4().hex[:12]
    blobs: Blobs
    with ExitStack() as stack:
        if location.startswith("s3://"):
            blobs = bucket = stack.enter_context(open_bucket(location))
            replicas = Replicas(bucket, server_id)
        elif "://" in location:
            raise StoreError(f"{location} is not a store. Give a folder, or s3://bucket/prefix.")
        else:
            location = str(Path(location).resolve())
            blobs, replicas = stack.enter_context(open_folder(Path(location))), None
        _check_format(blobs, location)
        if replicas:
            replicas.join()
            stack.callback(replicas.leave)
        yield Store(location, server_id, blobs, Models(blobs, cache_bytes), Datasets(blobs), replicas)


def _check_format(blobs: Blobs, location: str) -> None:
    expected = json.dumps(_FORMAT).encode()
    try:
        found = blobs.read(_MARKER)
    except NotFoundError:
        blobs.create(_MARKER, expected)
        return
    if found != expected:
        raise StoreError(
            f"{location}/{_MARKER} should hold {expected.decode()}. "
            "The store is from a newer release, or that file is damaged."
        )
