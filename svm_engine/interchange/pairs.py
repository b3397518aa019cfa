"""One-against-one machines as LIBSVM packs them, which scikit-learn does too.

The support vectors are grouped by class, and each has a coefficient against every other class: a matrix of
(classes − 1) by vectors. The machine of the pair (i, j) is positive for i, where ours is positive for j.
"""

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine.model.machines import Floats

type Weights = sparse.csr_array[np.float64]


def pairs_of(classes: int) -> NDArray[np.intp]:
    """The first and the second class of each machine, as two rows."""
    return np.array(list(combinations(range(classes), 2))).T


def unpack(packed: Floats, counts: NDArray[Any], intercepts: Floats, labels: Any) -> tuple[Weights, Floats]:
    """Our machines, for the labels in rising order."""
    first, second = pairs_of(len(counts))
    machine_of = np.zeros((len(counts), len(counts)), np.intp)
    machine_of[first, second] = machine_of[second, first] = np.arange(len(first))
    rows, vectors = np.nonzero(packed)
    own = np.repeat(np.arange(len(counts)), counts)[vectors]
    entries = packed[rows, vectors], (machine_of[own, rows + (rows >= own)], vectors)
    weights = sparse.csr_array(entries, shape=(len(first), packed.shape[1]))

    lower, higher = np.argsort(labels)[pairs_of(len(counts))]
    order, signs = machine_of[lower, higher], np.where(lower < higher, -1.0, 1.0)
    return sparse.csr_array(weights[order] * signs[:, None]), intercepts[order] * signs


def pack(weights: Weights, classes: int) -> tuple[Floats, NDArray[np.intp], NDArray[np.intp]]:
    """The packed matrix, each class's count, and the vector that each column stands for.

    A coefficient is filed under the class that it pulls toward, so a vector that pulls two ways is repeated.
    """
    entries, total = weights.tocoo(), max(1, weights.shape[1])
    first, second = pairs_of(classes)[:, entries.row]
    own, other = np.where(entries.data > 0, (second, first), (first, second))
    places, columns = np.unique(own * total + entries.col, return_inverse=True)
    packed = np.zeros((classes - 1, len(places)))
    packed[other - (other > own), columns] = -entries.data
    return packed, np.bincount(places // total, minlength=classes), places % total
