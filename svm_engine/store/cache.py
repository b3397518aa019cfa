"""The models that are in memory."""

import threading
from collections import OrderedDict

from svm_engine.model.model import Model


class ModelCache:
    """Drops the least recently used past a size, but always keeps the newest, however large."""

    def __init__(self, max_bytes: int) -> None:
        self.nbytes = 0
        self._max_bytes = max_bytes
        self._models: OrderedDict[str, Model] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._models)

    def get(self, key: str) -> Model | None:
        with self._lock:
            if (model := self._models.get(key)) is not None:
                self._models.move_to_end(key)
            return model

    def put(self, key: str, model: Model) -> None:
        with self._lock:
            if key not in self._models:
                self._models[key] = model
                self.nbytes += model.nbytes
            while self.nbytes > self._max_bytes and len(self._models) > 1:
                self.nbytes -= self._models.popitem(last=False)[1].nbytes

    def drop(self, key: str) -> None:
        with self._lock:
            if (model := self._models.pop(key, None)) is not None:
                self.nbytes -= model.nbytes
