"""Small things to do with a matrix, whether it is dense or sparse."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Rows = NDArray[Any] | sparse.csr_array[Any]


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
