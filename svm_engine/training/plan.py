"""Everything that can be settled, or refused, before any solver runs."""

import math
from dataclasses import dataclass

import numpy as np

from svm_engine.data import Dataset, as_features, check_finite, shape_of
from svm_engine.errors import InvalidInputError, quoted
from svm_engine.training import defaults
from svm_engine.training.examples import Examples, examples_of
from svm_engine.training.options import Options


@dataclass(frozen=True)
class Plan:
    examples: Examples
    params: Options


def check(dataset: Dataset, options: Options) -> Plan:
    """Raises InvalidInputError for a request that cannot succeed. It is quick, and compiles nothing."""
    examples = examples_of(dataset, options)
    params = defaults.resolve(options, examples.task)
    features = as_features(dataset.features)
    if not isinstance(features, dict):
        check_finite(features)
    count, width = shape_of(features)
    if params.kernel == "precomputed" and count != width:
        raise InvalidInputError(f"features: a precomputed kernel must be square, not {count} by {width}.")
    if params.nu and examples.classes:
        _check_nu(params.nu, examples, params)
    return Plan(examples, params)


def _check_nu(nu: float, examples: Examples, params: Options) -> None:
    """Each side of a machine must hold ν / 2 of the weight of both."""
    totals = np.bincount(examples.targets, examples.costs)
    both = totals.sum() if params.multiclass == "ovr" else totals.min() + totals.max()
    if nu > (most := 2 * totals.min() / both):
        raise InvalidInputError(
            f"options.nu: {nu:g} is infeasible, as class {quoted(examples.classes[totals.argmin()])} is too "
            f'small. Give at most {math.floor(most * 1e4) / 1e4:g}, or class_weight="balanced".'
        )
