"""One-against-one: from the value of each pair's machine to a score for each class."""

import numpy as np
from numpy.typing import NDArray

from svm_engine.kernels.jit import compiled


@compiled
def count_votes(values: NDArray[np.float64], classes: int) -> NDArray[np.float64]:
    """Rows by classes: the votes, plus less than a third of a vote from the values, which breaks ties.

    The machines are for the pairs (0, 1), (0, 2) … (1, 2) …, and each is positive for its second class.
    """
    count = values.shape[1]
    votes, sums = np.zeros((classes, count)), np.zeros((classes, count))
    machine = 0
    for first in range(classes):
        for second in range(first + 1, classes):
            for i in range(count):
                votes[first, i] += values[machine, i] <= 0
                sums[first, i] -= values[machine, i]
            for i in range(count):
                votes[second, i] += values[machine, i] > 0
                sums[second, i] += values[machine, i]
            machine += 1
    scores = np.empty((count, classes))
    for i in range(count):
        for c in range(classes):
            scores[i, c] = votes[c, i] + sums[c, i] / (3 * (abs(sums[c, i]) + 1))
    return scores
