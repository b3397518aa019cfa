"""What a picture is of: one version of a model, and the rows to draw it on."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_api.codec import Column, Features
from svm_api.codec.errors import quoted
from svm_client.client import Client
from svm_client.errors import InvalidInputError, as_invalid_input
from svm_client.inputs.dataset import Dataset

type Floats = NDArray[np.float64]


class Subject:
    def __init__(self, svm: Client, ref: str, X: Any, y: Any) -> None:
        self.svm, self.info = svm, svm.describe(ref)
        self.classes = self.info.labels
        self.features: Features | None = None
        self.truth: Column | None = None
        self.target = self.info.target or "target"
        self._names = [column.name for column in self.info.columns if column.kind != "ignored"]
        if X is not None:
            with as_invalid_input():
                dataset = Dataset.of(X, y)
            self.features, self.truth = dataset.features, dataset.targets

    @property
    def dimensions(self) -> int | None:
        """The number of features, if each can be an axis."""
        kinds = {column.kind for column in self.info.columns}
        if self.info.params["kernel"] == "precomputed" or not kinds <= {"number", "ignored"}:
            return None
        return len(self._names) or self.info.n_features

    @property
    def axis_names(self) -> list[str]:
        given = list(self.features) if isinstance(self.features, dict) else []
        return self._names or given or [f"feature {j + 1}" for j in range(self.info.n_features)]

    @cached_property
    def decisions(self) -> Floats:
        """Of the rows. A regression's are its predictions."""
        return self.decide(self.features)

    def decide(self, features: Any) -> Floats:
        return self.svm.decision_function(self.info.ref, features)

    @cached_property
    def predicted_codes(self) -> NDArray[np.intp]:
        """Positions in `classes`."""
        decisions = self.decisions
        return (decisions > 0).astype(np.intp) if decisions.ndim == 1 else decisions.argmax(axis=1)

    @cached_property
    def true_codes(self) -> NDArray[np.intp]:
        """Positions in `classes`; −1 for a label that is missing, or that the model never saw."""
        if self.truth is None:
            return np.full(len(self.decisions), -1)
        positions = {label: at for at, label in enumerate(self.classes)}
        codes = np.array([positions.get(label, -1) for label in self.truth.tolist()])
        if (codes < 0).all():
            raise InvalidInputError(
                f"y holds labels such as {quoted(self.truth.item(0))}, "
                f"but none of {self.info.ref}'s: {quoted(self.classes)}"
            )
        return codes

    @cached_property
    def true_values(self) -> Floats:
        """NaN where one is missing."""
        if self.truth is None or self.truth.dtype == object or np.isnan(self.truth).all():
            raise InvalidInputError(f"y must hold numbers, since {self.info.ref} predicts numbers")
        return self.truth.astype(float)

    @cached_property
    def points(self) -> Floats:
        """Rows by axes; NaN where a value is missing."""
        count, features = len(self.decisions), self.features  # the server names any fault in the rows
        if isinstance(features, dict):
            return np.column_stack([_numbers(features, name) for name in self.axis_names])
        matrix: Any = features
        return np.array(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), float).reshape(
            count, -1
        )

    def features_at(self, points: Floats) -> Features:
        """Points as the model takes them."""
        return dict(zip(self._names, points.T, strict=True)) if self._names else points


def _numbers(table: dict[str, Column], name: str) -> Floats:
    """The server has accepted the table, perhaps with the name in another letter case."""
    alike = (column for given, column in table.items() if given.strip().casefold() == name.strip().casefold())
    column = table[name] if name in table else next(alike)
    if column.dtype == object:
        raise InvalidInputError(f"X's column {quoted(name)} holds text; give numbers, to draw along an axis")
    return column.astype(float)
