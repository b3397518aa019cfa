"""Blobs in an S3 bucket that any number of servers share."""

import fcntl
import logging
import os
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Buffer, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from obstore import exceptions
from obstore.store import S3Store

from svm_engine.errors import NotFoundError, UnavailableError
from svm_engine.store.blobs import Blobs, StoreError, explained

logger = logging.getLogger(__name__)

_LARGE_BYTES = 1 << 20
_SCRATCH_PREFIX = "svm-scratch-"
_SECONDS_IN_USE = 60
"""A scratch file this fresh may be about to be opened, or a scratch folder to be locked."""


class Bucket(Blobs):
    def __init__(self, url: str, scratch: Path) -> None:
        self.shared = True
        self.scratch = scratch
        self._created: dict[str, float] = {}
        self._created_lock = threading.Lock()
        self._s3 = _client(url, silence="30s")
        self._patient_s3 = _client(url, silence="1h")  # the time to send a blob counts as silence

    def create(self, key: str, content: bytes) -> bool:
        s3 = self._s3 if len(content) < _LARGE_BYTES else self._patient_s3
        with _explained():
            try:
                s3.put(key, content, mode="create")
            except exceptions.AlreadyExistsError:
                return False
            finally:  # even a write that seems to fail may have arrived
                with self._created_lock:
                    self._created[key] = time.monotonic()
        return True

    def stream(self, key: str, parts: Iterable[Buffer]) -> None:
        with self._copying(key, parts) as draft, _explained():
            self._patient_s3.put(key, draft)

    def overwrite(self, key: str, content: bytes) -> None:
        with _explained():
            self._s3.put(key, content)

    def read(self, key: str) -> bytes:
        with _explained():
            return bytes(self._s3.get(key).bytes())

    def names(self, kind: str) -> list[str]:
        with _explained():
            return sorted(blob["path"].removeprefix(f"{kind}/") for blob in self._s3.list(kind).collect())

    def age(self, key: str) -> float:
        with _explained():
            return time.time() - self._s3.head(key)["last_modified"].timestamp()

    def delete(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)
        with suppress(NotFoundError), _explained():
            self._s3.delete(key)

    def path(self, key: str) -> Path:
        return self.scratch / key.replace("/", "-")

    def fetch(self, key: str) -> None:
        try:
            os.utime(self.path(key))
        except FileNotFoundError:
            with self._copying(key, self._download(key)):
                pass

    def drop_copies(self, keep: Collection[str]) -> None:
        for copy in set(self.scratch.glob("*-*")) - set(map(self.path, keep)):
            with suppress(FileNotFoundError):
                if time.time() - copy.stat().st_mtime > _SECONDS_IN_USE:
                    copy.unlink()

    def created_within(self, seconds: float) -> list[str]:
        """The keys that this server has lately tried to create. It forgets earlier ones."""
        since = time.monotonic() - seconds
        with self._created_lock:
            self._created = {key: moment for key, moment in self._created.items() if moment > since}
            return list(self._created)

    def _download(self, key: str) -> Iterator[Buffer]:
        with _explained():
            yield from self._s3.get(key).stream()

    @contextmanager
    def _copying(self, key: str, parts: Iterable[Buffer]) -> Iterator[Path]:
        """Gives a file of the parts, which becomes the key's local copy if all goes well."""
        draft = self.scratch / uuid.uuid4().hex
        try:
            with explained("keep a copy of"), draft.open("xb") as file:
                file.writelines(parts)
            yield draft
            draft.touch()
            draft.replace(self.path(key))
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def open_bucket(url: str) -> Iterator[Bucket]:
    with _scratch_folder() as scratch:
        try:
            bucket = Bucket(url, scratch)
            safe = _honours_create_if_absent(bucket)
        except (exceptions.BaseError, ValueError, StoreError, UnavailableError, NotFoundError) as error:
            raise StoreError(
                f"Cannot use {url} as the store. Check that the bucket exists, and the AWS_* settings. "
                f"({_first_line(error.__cause__ or error)})"
            ) from error
        if not safe:
            raise StoreError(
                f"{url} ignores conditional writes (If-None-Match), so servers would overwrite each other's "
                "versions. Use an object store that honours them, or a folder."
            )
        yield bucket


def _honours_create_if_absent(bucket: Bucket) -> bool:
    key = f"probes/{uuid.uuid4().hex}"
    bucket.create(key, b"first")
    honoured = not bucket.create(key, b"second") and bucket.read(key) == b"first"
    bucket.delete(key)
    return honoured


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    """Its lock tells it from those that killed servers left, which are removed."""
    for folder in Path(tempfile.gettempdir()).glob(_SCRATCH_PREFIX + "*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _SECONDS_IN_USE:
                with _locked(folder):
                    shutil.rmtree(folder)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX) as name, _locked(Path(name)):
        yield Path(name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _explained() -> Iterator[None]:
    """The details hold the store's address, so they go to the log and not to the caller."""
    try:
        yield
    except (FileNotFoundError, exceptions.NotFoundError) as error:
        raise NotFoundError("The object store has no such blob.") from error
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
        logger.error("The object store refused a request. %s", _first_line(error))
        raise StoreError("The object store refuses this server's credentials.") from error
    except exceptions.BaseError as error:
        logger.warning("A request to the object store failed. %s", _first_line(error))
        raise UnavailableError("The object store does not answer. Try again.") from error


def _client(url: str, silence: str) -> S3Store:
    """The library's defaults would retry for minutes, and cut off any transfer after 30 s.

    Plain HTTP is used only where the operator's endpoint says http://.
    """
    return S3Store.from_url(
        url,
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=5)},
        client_options={"timeout": "1h", "read_timeout": silence, "allow_http": True},
    )


def _first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]
