"""What goes into reading a file, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

type Column = NDArray[Any]
"""float64 (NaN is missing), int64, bool, or `str` objects (the empty one is missing)."""
type Features = dict[str, Column] | NDArray[np.float64] | csr_array[np.float64]


@dataclass(frozen=True)
class Reading:
    """What the user said about a file. None leaves a matter to the file itself."""

    target: str | None = None
    weight: str | None = None
    groups: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    index_base: int | None = None


@dataclass(frozen=True)
class Expected:
    """What a trained model takes."""

    n_features: int
    kinds: dict[str, str]
    """The kind of each column by name, in order; empty if the model was trained on a matrix."""
    target: str = ""
    classes: Sequence[Any] = ()
    tags: Mapping[str, str] = field(default_factory=dict)
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def needed(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind != "ignored"]


@dataclass
class Examples:
    features: Features
    targets: Column | None = None
    target_name: str = ""
    weights: Column | None = None
    groups: Column | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """The training options that name columns."""
    tags: dict[str, str] = field(default_factory=dict)
    """What the model should keep of the training file's layout, so that later files are read alike."""
    kept: dict[str, Column] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Choices made in reading that the user should hear of."""
