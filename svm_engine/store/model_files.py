"""Model files, and the models that are loaded from them."""

import threading

from svm_engine.model import file
from svm_engine.model.model import Model
from svm_engine.store.blobs import Blobs
from svm_engine.store.cache import ModelCache

_SUFFIX = ".safetensors"


class ModelFiles:
    def __init__(self, blobs: Blobs, cache: ModelCache) -> None:
        self._blobs, self._cache = blobs, cache
        self._loading = [threading.Lock() for _ in range(16)]

    def add(self, job_id: str, model_file: bytes) -> Model:
        """Stores a file that loads. If an earlier attempt stored one, that stands."""
        model = file.loads(model_file)
        if self._blobs.create(key_of(job_id), model_file):
            self._cache.put(job_id, model)
            return model
        return self.load(job_id)

    def load(self, job_id: str) -> Model:
        with self._loading[hash(job_id) % len(self._loading)]:  # a rush of callers reads the file once
            if (model := self._cache.get(job_id)) is None:
                model = file.loads(self.read(job_id))
                self._cache.put(job_id, model)
            return model

    def read(self, job_id: str) -> bytes:
        return self._blobs.read(key_of(job_id))

    def delete(self, job_id: str) -> None:
        self._cache.drop(job_id)
        self._blobs.delete(key_of(job_id))

    def job_ids(self) -> list[str]:
        return [name.removesuffix(_SUFFIX) for name in self._blobs.names("models") if name.endswith(_SUFFIX)]

    def age(self, job_id: str) -> float:
        return self._blobs.age(key_of(job_id))


def key_of(job_id: str) -> str:
    return f"models/{job_id}{_SUFFIX}"
