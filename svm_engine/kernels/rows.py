"""Small things to do with a matrix, whether it is dense or sparse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Rows = NDArray[Any] | sparse.csr_array[Any]


def as_dense(rows: Rows) -> NDArray[Any]:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def csr_of(
    data: NDArray[Any], columns: NDArray[Any], starts: NDArray[Any], width: int
) -> "sparse.csr_array[Any]":
    starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts  # or SciPy widens the columns
    return sparse.csr_array((data, columns, starts), shape=(len(starts) - 1, width))


def shifted(rows: Any, centre: NDArray[np.float64]) -> Any:
    """A new matrix, rows − centre. A sparse one fills only where the centre is not zero."""
    if isinstance(rows, np.ndarray):
        return rows - centre
    if not centre.any():
        return rows.copy()
    repeated = sparse.csr_array(centre[None])[np.zeros(rows.shape[0], np.intp)]
    return rows - repeated


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """numba compiles anew for each layout and for read-only arrays, so hand it only one kind."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def first_copies(rows: Any, fewest: float = 0.05) -> NDArray[np.intp]:
    """For each row, the first that equals it; empty unless over that share of them are repeats."""
    count, width = rows.shape
    with np.errstate(all="ignore"):
        keys = rows @ np.random.default_rng(0).random(width).astype(rows.dtype)
    in_order = np.sort(keys)
    is_new = np.append(True, in_order[1:] != in_order[:-1])
    if is_new.mean() >= 1 - fewest:
        return np.empty(0, np.intp)
    order, first = np.argsort(keys), np.empty(count, np.intp)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(is_new))[is_new.cumsum() - 1]
    repeats = np.flatnonzero(first != np.arange(count))
    for some in np.array_split(repeats, 1 + rows.size // 2**18):
        differing = some[(rows[some] != rows[first[some]]).nonzero()[0]]  # equal keys can be chance
        first[differing] = differing
    return first


def without_repeats(rows: Rows, weights: Any) -> tuple[Rows, Any]:
    """Equal rows as one, with the sum of their columns of `weights`. Apart, their rounding would add up."""
    if not len(first := first_copies(rows, fewest=0.0)):
        return rows, weights
    kept, places = np.unique(first, return_inverse=True)
    merging = sparse.csr_array((np.ones(len(places)), places, np.arange(len(places) + 1)))
    return rows[kept], (weights @ merging).sorted_indices()
