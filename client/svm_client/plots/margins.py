"""Margins and support vectors.

Decision values may be votes or log-odds, and Describe withholds the support vectors, so these come from
the downloaded model. For a caller who cannot download it, they come from the decision values where those
are the machines' own.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_client.errors import SvmError
from svm_client.plots.subject import Floats, Subject

_ON_THE_MARGIN = 0.01  # in margins, or in standard deviations of a target
_NEAR_THE_MARGIN = 0.1


@dataclass(frozen=True)
class Marked:
    rows: NDArray[Any]
    label: str


class Margins:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._model: Any
        try:
            self._model = subject.svm.download(subject.info.ref).model
        except SvmError:  # no engine is installed, or the caller may only read
            self._model = None
        self.is_calibrated = subject.info.has_probabilities
        self.is_voted = len(subject.classes) > 2 and subject.info.params.get("multiclass") == "ovo"

    @property
    def are_known(self) -> bool:
        return self._model is not None or not (self.is_calibrated or self.is_voted)

    def depths(self, features: Any, decisions: Floats) -> Floats:
        """Classes by rows: the least value of the machines that know the class, each signed in its favour.

        It is 1 along the class's margin, and no more than 1 for a support vector of that class.
        """
        if self.is_calibrated or self.is_voted:
            values = self._model.machines(self._model.transform.apply(features))
        else:
            values = np.atleast_2d(decisions.T)
        return np.array([(side[side != 0, None] * values[side != 0]).min(axis=0) for side in self._sides()])

    def _sides(self) -> Floats:
        """Classes by machines: 1 on the positive side, −1 on the negative, and 0 for no part in it."""
        own = np.eye(len(self._subject.classes))
        if len(own) > 2 and not self.is_voted:
            return 2 * own - 1
        return np.column_stack([second - first for first, second in itertools.combinations(own, 2)])

    def support(self, count: int) -> NDArray[np.int64] | None:
        """The support vectors' rows in the training data, if `count` rows could be that."""
        if self._model is None or self._model.support.max(initial=0) >= count:
            return None
        return np.asarray(self._model.support)

    def marked(self, excess: Floats, otherwise: str) -> Marked:
        """`excess` is how far each row has crossed its margin.

        The model knows its support vectors by their place in the training data. They are named as such if
        the rows in those places are the ones that reach the margin; other rows have no support vectors.
        """
        support = self.support(len(excess))
        if support is not None:
            others = np.delete(excess, support)
            if not ((excess[support] < -_NEAR_THE_MARGIN).any() or (others > _NEAR_THE_MARGIN).any()):
                return Marked(support, "support vectors")
        return Marked(np.flatnonzero(excess >= -_ON_THE_MARGIN), otherwise)
