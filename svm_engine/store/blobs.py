"""Immutable blobs in a folder. A key is `kind/name`."""

import errno
import mmap
import os
import shutil
import uuid
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from pathlib import Path

from svm_engine.errors import EngineError, NotFoundError


class StoreError(EngineError):
    """The store cannot be used until its operator steps in."""


class StoreFullError(StoreError):
    """There is no room left."""


class Blobs:
    """A blob is whole or absent, whenever the process or the power stops."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._drafts = root / ".svm-drafts"
        self._folders: set[Path] = set()
        with explained("open"):
            self._make_folder(self._drafts)

    def create(self, key: str, *parts: Buffer) -> bool:
        """Writes a blob durably, unless the key is taken. Of several racing writers, one gets True."""
        path, draft = self.path(key), self._drafts / uuid.uuid4().hex
        with explained("write to"):
            self._make_folder(path.parent)
            try:
                _write(draft, parts)
                created = _link(draft, path)
            finally:
                draft.unlink(missing_ok=True)
            _sync_folder(path.parent)  # the loser too: it may go on to acknowledge the winner's blob
        return created

    def read(self, key: str) -> bytes:
        with explained("read"):
            return self.path(key).read_bytes()

    def names(self, kind: str) -> list[str]:
        folder = self.root / kind
        with explained("read"):
            return sorted(entry.name for entry in os.scandir(folder)) if folder.exists() else []

    def delete(self, key: str) -> None:
        with explained("write to"):
            self.path(key).unlink(missing_ok=True)

    def path(self, key: str) -> Path:
        """A file that holds the blob, for another process to map."""
        return self.root / key

    def discard_drafts(self) -> None:
        """Removes what interrupted writes left. Only for a process that has the folder to itself."""
        with explained("write to"):
            shutil.rmtree(self._drafts)
            self._drafts.mkdir(mode=0o700)

    def _make_folder(self, folder: Path) -> None:
        if folder not in self._folders:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # blobs hold users' training rows
            _sync_folder(folder.parent)
            self._folders.add(folder)


def map_file(path: Path) -> memoryview:
    with explained("read"), path.open("rb") as file:
        empty = os.fstat(file.fileno()).st_size == 0  # which mmap refuses
        return memoryview(b"" if empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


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


def _write(path: Path, parts: tuple[Buffer, ...]) -> None:
    with path.open("xb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())


def _link(draft: Path, path: Path) -> bool:
    try:
        path.hardlink_to(draft)  # unlike a rename, this never replaces
    except FileExistsError:
        return False
    return True


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
