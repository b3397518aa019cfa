"""A few rows to their machines' values in one compiled call, which scales and checks them too.

Step by step that takes ten NumPy calls, and they cost more than the kernel.
"""

from functools import cached_property

import numpy as np

from svm_engine.data import Features
from svm_engine.kernels.rows import as_dense
from svm_engine.model.machines import Floats, Machines
from svm_engine.model.transform import Transform
lazy from svm_engine.kernels.panels import Pass


class Shortcut:
    def __init__(self, transform: Transform, machines: Machines) -> None:
        self._transform, self._machines = transform, machines
        self._plain_width = None if transform.columns or transform.degree > 1 else transform.width
        """Of a matrix that needs nothing but scaling."""
        self.most_rows = machines.expansion.few if machines.expansion else -1

    def values(self, features: Features) -> Floats | None:
        """Machines by rows. None if a number is not finite: the long way says which."""
        if type(features) is not np.ndarray or features.shape[1] != self._plain_width:
            features = as_dense(self._transform.expand(features))
        values = np.empty((len(self._machines.intercepts), len(features)))
        return values if self._pass(features.astype(np.float64, "C"), values) else None

    @cached_property
    def _pass(self) -> Pass:
        shift, factor, machines = self._transform.shift, self._transform.factor, self._machines
        assert machines.expansion
        if shift is None or factor is None:
            return machines.expansion.panels.fused(0.0, 1.0, machines.intercepts)
        return machines.expansion.panels.fused(shift, factor, machines.intercepts)
