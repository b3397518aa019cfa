"""Blobs in a folder that one server has to itself."""

import fcntl
import os
import time
import uuid
from collections.abc import Buffer, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from svm_engine.store.blobs import Blobs, StoreError, explained


class Folder(Blobs):
    def __init__(self, root: Path) -> None:
        self.shared = False
        self.scratch = root / ".svm-drafts"
        self._root = root
        self._folders: set[Path] = set()
        with explained("open"):
            self._make_folder(self.scratch)

    def create(self, key: str, content: bytes) -> bool:
        return self._create(key, [content])

    def stream(self, key: str, parts: Iterable[Buffer]) -> None:
        self._create(key, parts)

    def read(self, key: str) -> bytes:
        with explained("read"):
            return self.path(key).read_bytes()

    def names(self, kind: str) -> list[str]:
        folder = self._root / kind
        with explained("read"):
            return sorted(entry.name for entry in os.scandir(folder)) if folder.exists() else []

    def age(self, key: str) -> float:
        with explained("read"):
            return time.time() - self.path(key).stat().st_mtime

    def delete(self, key: str) -> None:
        with explained("write to"):
            self.path(key).unlink(missing_ok=True)

    def path(self, key: str) -> Path:
        return self._root / key

    def fetch(self, key: str) -> None:
        """It is there already."""

    def drop_copies(self, keep: Collection[str]) -> None:
        """There are none."""

    def _create(self, key: str, parts: Iterable[Buffer]) -> bool:
        path = self.path(key)
        with explained("write to"):
            self._make_folder(path.parent)
            return create_file(path, parts, drafts=self.scratch)

    def _make_folder(self, folder: Path) -> None:
        if folder not in self._folders:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # blobs hold users' training rows
            _sync_folder(folder.parent)
            self._folders.add(folder)


@contextmanager
def open_folder(root: Path) -> Iterator[Folder]:
    """The system frees the lock when its process ends, so a crash never leaves the folder shut."""
    with explained(f"use {root} as"):
        _make_durably(root)
        lock = (root / "svm-store.lock").open("a")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(
                f"The store {root} is in use by another server. Wait for that one to end, or run one "
                "svm-server on the folder and connect every client to it."
            ) from None
        folder = Folder(root)
        with explained("write to"):
            for interrupted in folder.scratch.iterdir():
                interrupted.unlink()
        yield folder


def create_file(path: Path, parts: Iterable[Buffer], *, drafts: Path, mode: int = 0o666) -> bool:
    """False if it exists. It is whole or absent after a kill, which may leave a draft in that folder."""
    draft = drafts / f".draft-{uuid.uuid4().hex}"
    try:
        _write(draft, parts, mode)
        created = _link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)  # the loser too: it may go on to acknowledge the winner's file
    return created


def _make_durably(folder: Path) -> None:
    if not folder.is_dir():
        _make_durably(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _write(path: Path, parts: Iterable[Buffer], mode: int) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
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
