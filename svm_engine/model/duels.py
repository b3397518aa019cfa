"""Labels from a one-against-one model, with only some of its machines.

A class that wins each of its own pairs has the most votes, whatever the other machines say, and those
pairs need a fraction of the support vectors. So each row tries a likely class, then the class that beat
it by most. Only a row that no class wins outright takes every machine.
"""

import itertools
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_engine.data import Matrix
from svm_engine.kernels.rows import as_dense
from svm_engine.model.machines import Floats, Machines
from svm_engine.model.voting import count_votes

_TRIES = 3
_LARGEST_SHARE = 0.5  # of the support vectors in one class's pairs, on average


class Duels:
    def __init__(self, machines: Machines, classes: int) -> None:
        assert machines.expansion
        self._machines, self._expansion, self._classes = machines, machines.expansion, classes
        self._pairs = pairs = np.array(list(itertools.combinations(range(classes), 2)))
        self._own = [np.flatnonzero((pairs == code).any(axis=1)) for code in range(classes)]
        """Each class's machines, in the order of its rivals."""
        self._runs = [machines.expansion.runs_of(own) for own in self._own]
        self.pays = np.mean([len(runs.used) for runs in self._runs]) < _LARGEST_SHARE * len(machines.support)

    @cached_property
    def _means(self) -> Floats:
        """Of each class's support vectors."""
        entries, vectors = self._machines.dual_coef.tocoo(), self._machines.vectors
        assert vectors is not None
        owners = np.zeros(vectors.shape[0], np.intp)
        owners[entries.col] = self._pairs[entries.row, (entries.data > 0).astype(np.intp)]
        shares = 1 / np.bincount(owners)[owners], (owners, np.arange(len(owners)))
        return as_dense(sparse.csr_array(shares, (self._classes, len(owners))) @ vectors)

    def __call__(self, matrix: Matrix) -> Floats:
        """Rows by classes: scores that are right only in which is highest."""
        scores = np.zeros((matrix.shape[0], self._classes))
        guesses, unsure = self._nearest_means(matrix), np.arange(matrix.shape[0])
        for _ in range(_TRIES):
            tried = guesses[unsure]
            for code in np.unique(tried):
                rows = unsure[tried == code]
                guesses[rows] = self._winners(matrix[rows], code)
            won = guesses[unsure] == tried
            scores[unsure[won], tried[won]], unsure = 1.0, unsure[~won]
        if len(unsure):
            scores[unsure] = count_votes(self._machines(matrix[unsure]), self._classes)
        return scores

    def _nearest_means(self, matrix: Matrix) -> NDArray[np.intp]:
        if isinstance(matrix, np.ndarray):
            products = np.vecdot(matrix[:, None], self._means)  # `@` would leave BLAS's threads spinning
        else:
            products = matrix @ self._means.T
        return np.argmax(products - (self._means**2).sum(axis=1) / 2, axis=1)

    def _winners(self, matrix: Matrix, code: int) -> NDArray[np.intp]:
        """That class where it wins all its pairs by more than rounding; elsewhere its strongest rival."""
        leads = self._expansion.sweep(matrix, self._runs[code])
        leads += self._machines.intercepts[self._own[code], None]
        leads[code:] *= -1
        rivals = leads.argmin(axis=0)
        return np.where(leads.min(axis=0) > self._machines.tolerance, code, rivals + (rivals >= code))
