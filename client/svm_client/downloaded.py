"""A model in the caller's own process."""

from collections.abc import Callable
from importlib.util import find_spec
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_api.codec import MalformedError
from svm_client.errors import InvalidInputError, ServerError, SvmError
from svm_client.inputs.features import as_features
lazy from svm_engine import errors as engine_errors
lazy from svm_engine.interchange import from_scikit_learn
lazy from svm_engine.model.file import dumps, loads
lazy from svm_engine.model.model import Model


class DownloadedModel:
    """Takes the same inputs and raises the same errors as a client, with no server.

    Every other attribute is that of the engine's model: `support_vectors`, `dual_coef`, `coef`, `intercept`
    and `report`.
    """

    def __init__(self, data: bytes) -> None:
        require_engine()
        try:
            self.model = loads(data)
        except engine_errors.EngineError as error:
            raise ServerError(str(error)) from None

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's label or value."""
        return _apply(self.model.predict, X)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Two classes: (n,), positive for the second. More: (n, classes)."""
        return _apply(self.model.decision_function, X)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """(n, classes), from a model that was trained with `probability`."""
        return _apply(self.model.predict_proba, X)

    def __getattr__(self, name: str) -> Any:
        if name == "model" or name.startswith("_"):  # as asked by copy and pickle, before there is a model
            raise AttributeError(name)
        return getattr(self.model, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(name for name in dir(self.model) if not name.startswith("_"))})


def require_engine() -> None:
    if find_spec("svm_engine") is None:
        raise SvmError(
            "a model in this process needs the svm-service package, and only svm-client is installed; "
            "`predict` uses the model on the server, and `export` gives its file"
        )


def as_model_file(model: Any) -> bytes:
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if isinstance(model, str | PathLike):
        raise InvalidInputError("model is a path; give the file's content, as from Path(...).read_bytes()")
    require_engine()
    model = getattr(model, "model_", model)  # one of our estimators
    if isinstance(model, DownloadedModel):
        model = model.model
    try:
        return dumps(model if isinstance(model, Model) else from_scikit_learn(model))
    except engine_errors.InvalidInputError as error:
        raise InvalidInputError(str(error)) from None


def _apply(method: Callable[[Any], NDArray[Any]], X: Any) -> NDArray[Any]:
    try:
        return method(X if type(X) is np.ndarray else as_features(X))
    except (engine_errors.InvalidInputError, MalformedError) as error:
        raise InvalidInputError(str(error)) from None
