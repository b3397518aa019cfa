"""Numbered, immutable model versions."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from svm_engine.errors import DamagedError, NotFoundError
from svm_engine.model import file
from svm_engine.model.model import Model
from svm_engine.store.blobs import Blobs
from svm_engine.store.cache import ModelCache
from svm_engine.store.history import History, Version
from svm_engine.store.log import log_lengths
from svm_engine.store.names import check_name, parse_reference

logger = logging.getLogger(__name__)


class Models:
    """Only `publish`, `load` and `export` wait for storage; the rest answer from memory."""

    def __init__(self, blobs: Blobs, cache_bytes: int) -> None:
        self.cache = ModelCache(cache_bytes)
        self._blobs = blobs
        self._loading = [threading.Lock() for _ in range(16)]
        self._histories = {
            name: History(blobs, name, length) for name, length in log_lengths(blobs, "names").items()
        }
        for history in self._histories.values():
            if history.damage:
                logger.error("The model %s cannot be served. %s", history.name, history.damage)

    def check_publishable(self, name: str) -> None:
        check_name(name)
        self._history(name)

    def publish(self, name: str, job_id: str, model_file: bytes) -> Version:
        """Makes a model the next version of a name. A job publishes once, however often it calls this."""
        self.check_publishable(name)
        self._blobs.create(_key(job_id), model_file)
        report = self._load(job_id).report  # read back: an earlier attempt's file may be the one that stands
        return self._histories.setdefault(name, History(self._blobs, name)).publish(job_id, report)

    def published_by(self, name: str, job_id: str) -> Version | None:
        history = self._histories.get(name)
        return history.published_by(job_id) if history else None

    def find(self, reference: str) -> Version:
        name, number = parse_reference(reference)
        history, newest = self._published(name, "model")
        return newest if number is None else history.version(number)

    def newest_versions(self) -> list[Version]:
        """One for each name, in the order of the names."""
        return [history.newest for _, history in sorted(self._histories.items()) if history.newest]

    def versions(self, name: str) -> list[Version]:
        check_name(name)
        return self._published(name, "name")[0].versions()

    def loaded(self, version: Version) -> Model | None:
        return self.cache.get(version.job_id)

    def load(self, version: Version) -> Model:
        with _naming(version):
            return self._load(version.job_id)

    def export(self, version: Version) -> bytes:
        with _naming(version):
            model_file = self._blobs.read(_key(version.job_id))
            file.loads(model_file)  # never hand out a damaged file
        return model_file

    def _load(self, job_id: str) -> Model:
        with self._loading[hash(job_id) % len(self._loading)]:  # a rush of callers reads the file once
            if (model := self.cache.get(job_id)) is None:
                model = file.loads(self._blobs.read(_key(job_id)))
                self.cache.put(job_id, model)
            return model

    def _history(self, name: str) -> History | None:
        history = self._histories.get(name)
        if history and history.damage:
            raise DamagedError(f"The history of '{name}' cannot be read. {history.damage}")
        return history

    def _published(self, name: str, field: str) -> tuple[History, Version]:
        history = self._history(name)
        if not history or not history.newest:
            raise NotFoundError(f"{field}: there is no model '{name}'. Train it first, or list the models.")
        return history, history.newest


def _key(job_id: str) -> str:
    return f"models/{job_id}.safetensors"


@contextmanager
def _naming(version: Version) -> Iterator[None]:
    try:
        yield
    except (DamagedError, NotFoundError) as error:
        raise DamagedError(
            f"The file of {version.name}:{version.number} is missing or damaged. Restore "
            f"{_key(version.job_id)} from a backup, or use another version. ({error})"
        ) from error
