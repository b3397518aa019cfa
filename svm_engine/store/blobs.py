"""What a store needs of the place that holds it: immutable blobs, each under a key `kind/name`."""

import errno
from collections.abc import Buffer, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from svm_engine.errors import EngineError, NotFoundError


class StoreError(EngineError):
    """The store cannot be used until its operator steps in."""


class StoreFullError(StoreError):
    """There is no room left."""


class Blobs(Protocol):
    """A blob is whole or absent, whenever the process or the power stops. A write is durable on return."""

    shared: bool
    """Whether other servers may be writing too."""
    scratch: Path
    """A private folder for files that need not outlive this process."""

    def create(self, key: str, content: bytes) -> bool:
        """Writes a blob, unless the key is taken. Of several racing writers, at most one gets True."""

    def stream(self, key: str, parts: Iterable[Buffer]) -> None:
        """Writes a blob of any size, under a key that nobody else will choose."""

    def read(self, key: str) -> bytes:
        """Raises NotFoundError if it is absent."""

    def names(self, kind: str) -> list[str]:
        """In alphabetical order."""

    def age(self, key: str) -> float:
        """Seconds since it was written."""

    def delete(self, key: str) -> None:
        """It need not exist."""

    def path(self, key: str) -> Path:
        """A file on this machine that holds the blob once it has been streamed or fetched."""

    def fetch(self, key: str) -> None:
        """Brings the blob to its path."""

    def drop_copies(self, keep: Collection[str]) -> None:
        """Frees the room that fetching took, but for these keys."""


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Puts the system's errors in the engine's terms, without the paths, which are not a caller's concern."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError from error
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StoreFullError(f"The store's disk is full ({error.strerror}). Free some space.") from error
        kind = NotFoundError if action == "read" and error.errno == errno.ENOENT else StoreError
        raise kind(f"Cannot {action} the store: {error.strerror}.") from error
