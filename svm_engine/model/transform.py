"""From the features that a caller sends to the ones that the machines see."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine.data import Features, Matrix, check_finite
from svm_engine.errors import InvalidInputError
from svm_engine.kernels.rows import shifted
from svm_engine.model import tables
from svm_engine.model.columns import ColumnInfo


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
        return math.comb(self.width + self.degree, self.degree) - 1

    def expand(self, features: Features) -> Matrix:
        """Everything but the scaling."""
        if isinstance(features, dict):
            columns = self.columns or [ColumnInfo(name=name, kind="number") for name in features]
            features = tables.encode(features, columns)
        if features.shape[1] != self.width:
            raise InvalidInputError(
                f"features: the model takes {self.width} columns, not {features.shape[1]}."
            )
        check_finite(features)
        return features if self.degree == 1 else _products(features, self.degree)

    def scale(self, matrix: Matrix) -> Matrix:
        if self.shift is None or self.factor is None:
            return matrix
        scaled: Matrix = shifted(matrix, self.shift)
        if isinstance(scaled, np.ndarray):
            scaled *= self.factor
        else:
            scaled.data *= self.factor[scaled.indices]
        return scaled

    def unscale(self, slopes: NDArray[Any], intercepts: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Linear machines as they act on unscaled features."""
        if self.shift is None or self.factor is None:
            return slopes, intercepts
        slopes = slopes * self.factor
        return slopes, intercepts - slopes @ self.shift


def _products(matrix: Any, degree: int) -> Matrix:
    """Every product of up to `degree` columns, in the order of scikit-learn's PolynomialFeatures."""
    is_dense = isinstance(matrix, np.ndarray)
    matrix = matrix.astype(np.float64) if is_dense else matrix.tocsc()
    blocks, lowest = (
        [matrix],
        np.arange(matrix.shape[1]),
    )  # the first column in each product of the last block
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(1, degree):
            lowest, earlier = np.nonzero(np.arange(matrix.shape[1])[:, None] <= lowest)
            blocks.append(matrix[:, lowest] * blocks[-1][:, earlier])
    products: Matrix = np.hstack(blocks) if is_dense else sparse.hstack(blocks, format="csr")
    if not np.isfinite(products if isinstance(products, np.ndarray) else products.data).all():
        raise InvalidInputError("features: their products overflow. Lower polynomial_features.")
    return products
