"""From the features that a caller sends to the ones that the machines see."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.data import Features, Matrix, check_finite
from svm_engine.errors import InvalidInputError
from svm_engine.model import tables
from svm_engine.model.columns import ColumnInfo
from svm_engine.model.products import count_products, products
lazy from svm_engine.model import affine

_COMPILED_FROM = 2**12  # values; NumPy scales fewer sooner


@dataclass(frozen=True)
class Transform:
    """Encodes a table, expands to products, then scales:  (x − shift) · factor."""

    width: int
    """Of the matrix before it is expanded."""
    columns: list[ColumnInfo] = field(default_factory=list)
    degree: int = 1
    shift: NDArray[np.float64] | None = None
    factor: NDArray[np.float64] | None = None

    @property
    def output_width(self) -> int:
        return count_products(self.width, self.degree)

    def apply(self, features: Features, first_row: int = 0) -> Matrix:
        """`first_row` is where these rows stand in the caller's data, for messages."""
        return self.scale(self.expand(features, first_row))

    def expand(self, features: Features, first_row: int = 0) -> Matrix:
        """Everything but the scaling."""
        matrix = self.encode(features, first_row)
        return matrix if self.degree == 1 else products(matrix, self.degree)

    def encode(self, features: Features, first_row: int = 0) -> Matrix:
        """Finite numbers, `width` to a row."""
        if self.columns:
            table = features if isinstance(features, dict) else self._encoder.named(features)
            return self._encoder(table, first_row)
        matrix = tables.in_order(features, first_row) if isinstance(features, dict) else features
        if matrix.shape[1] != self.width:
            raise InvalidInputError(f"features: the model takes {self.width} columns, not {matrix.shape[1]}.")
        check_finite(matrix, first_row)
        return matrix

    def scale(self, matrix: Matrix, threads: int = 1) -> Matrix:
        if self.shift is None or self.factor is None:
            return matrix
        if isinstance(matrix, np.ndarray) and matrix.size < _COMPILED_FROM:
            return (matrix - self.shift) * self.factor
        return affine.scaled(matrix, self.shift, self.factor, threads)

    def unscale(self, slopes: NDArray[Any], intercepts: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Linear machines as they act on unscaled features."""
        if self.shift is None or self.factor is None:
            return slopes, intercepts
        slopes = slopes * self.factor
        return slopes, intercepts - slopes @ self.shift

    @cached_property
    def _encoder(self) -> tables.Encoder:
        return tables.Encoder(self.columns)
