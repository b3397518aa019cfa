"""Users' data as the engine takes it, and the checks that it must pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

type Column = NDArray[Any]
"""float64 (NaN is missing), int64, bool, or `str` objects (the empty one is missing)."""
type Table = dict[str, Column]
type Matrix = NDArray[np.floating] | csr_array[np.floating]
type Features = Matrix | Table


@dataclass(frozen=True)
class Dataset:
    """The arrays may be read-only maps of a file; the engine never writes to them."""

    features: Features
    targets: Column | None = None
    sample_weight: NDArray[np.float64] | None = None
    groups: Column | None = None
    target_name: str = ""


def shape_of(features: Features) -> tuple[int, int]:
    if isinstance(features, dict):
        return len(next(iter(features.values()), ())), len(features)
    rows, columns = features.shape
    return rows, columns
