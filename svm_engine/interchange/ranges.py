"""svm-scale's range file: for each feature, the two values that are mapped to `lower` and `upper`.

y                     only if the target was scaled
lower upper
least greatest
x
lower upper
index least greatest  for each feature that varied; any other is scaled to 0
"""

from dataclasses import dataclass

import numpy as np

from svm_engine.errors import InvalidInputError
from svm_engine.interchange.libsvm_text import Lines, numbers, spelled, whole
from svm_engine.model.machines import Floats

type Scaling = tuple[float, float]
"""The shift and the factor of  (x − shift) · factor."""


@dataclass(frozen=True)
class Ranges:
    features: dict[int, Scaling]
    """By index, counted from 1."""
    target: Scaling | None

    def arrays(self, width: int) -> tuple[Floats, Floats]:
        shift, factor = np.zeros(width), np.zeros(width)
        for index, scaling in self.features.items():
            shift[index - 1], factor[index - 1] = scaling
        return shift, factor


def read_ranges(text: str) -> Ranges:
    lines, features, target = Lines(text, "range file"), {}, None
    with lines.reading():
        if (heading := lines.take()) == ["y"]:
            target = _scaling(numbers(lines.take(), 2), numbers(lines.take(), 2))
            heading = lines.take()
        if heading != ["x"]:
            raise ValueError('"x" is expected here. Give the file that `svm-scale -s` saved')
        limits = numbers(lines.take(), 2)
        for index, *extremes in lines:
            features[whole(index, 1)] = _scaling(limits, numbers(extremes, 2))
    return Ranges(features, target)


def write_ranges(shift: Floats, factor: Floats) -> str:
    """With limits of 0 and 1, so that zeros stay zeros. svm-scale does not clip to them."""
    used = np.flatnonzero(factor)
    least, greatest = shift[used], shift[used] + 1 / factor[used]
    if not np.allclose((greatest - least) * factor[used], 1, rtol=1e-6, atol=0):
        raise InvalidInputError(
            "A range file cannot hold this model's scaling: a feature is too far from 0 for its spread. "
            "Export to ONNX."
        )
    lines = (f"{index + 1} {spelled(*ends)}" for index, *ends in zip(used, least, greatest, strict=True))
    return "\n".join(["x", "0 1", *lines, ""])


def _scaling(limits: list[float], extremes: list[float]) -> Scaling:
    (lower, upper), (least, greatest) = limits, extremes
    if lower >= upper or least >= greatest:
        raise ValueError("each range must go from a lower value to a higher one")
    factor = (upper - lower) / (greatest - least)
    return least - lower / factor, factor
