"""From the machines' values to probabilities."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Floats = NDArray[np.float64]

_SURE = 300.0  # log-odds; the exponentials of larger ones could overflow


@dataclass(frozen=True)
class Calibration:
    """Each machine's value f becomes the log-odds  gains · f + offsets.  With two classes that is all.

    With more, the log-probabilities are  sharpness · `coupled` log-odds + biases,  less what makes the
    probabilities sum to 1.
    """

    gains: Floats
    offsets: Floats
    shifts: Floats
    """For each class, what is added to its log-probability before the label is chosen."""
    sharpness: Floats | None = None
    biases: Floats | None = None

    def log_odds(self, values: NDArray[Any]) -> Floats:
        """Machines by rows, as `values` is."""
        odds: Floats = self.gains[:, None] * values + self.offsets[:, None]
        return odds

    def decide(self, values: NDArray[Any], *, pairwise: bool) -> Floats:
        odds = self.log_odds(values)
        if self.sharpness is None or self.biases is None:
            return odds[0] + (self.shifts[1] - self.shifts[0])  # type: ignore[no-any-return]
        scores = coupled(odds, len(self.shifts), pairwise=pairwise) * self.sharpness + self.biases
        return normalised(scores) + self.shifts

    def log_probabilities(self, decisions: Floats) -> Floats:
        """Rows by classes."""
        scores = np.column_stack([np.zeros(len(decisions)), decisions]) if decisions.ndim == 1 else decisions
        return normalised(scores - self.shifts)


def coupled(odds: Floats, classes: int, *, pairwise: bool) -> Floats:
    """Rows by classes:  −log(1 + Σ odds against the class),  over the machines that it has a side in.

    That is its log-probability, if the machines agree with each other.
    """
    against = np.exp(-odds.clip(-_SURE, _SURE))
    if pairwise:
        firsts, seconds = _sides(classes)
        against = seconds @ against + firsts @ (1 / against)
    return -np.log1p(against).T


def normalised(scores: Floats) -> Floats:
    """Each row, less the constant that makes its exponentials sum to 1."""
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


@functools.lru_cache(16)
def _sides(classes: int) -> list[sparse.csr_array[np.float64]]:
    """Classes by machines: which is the first of each pair, and which the second."""
    identity = sparse.eye_array(classes, format="csc")
    return [identity[:, side].tocsr() for side in np.triu_indices(classes, 1)]
