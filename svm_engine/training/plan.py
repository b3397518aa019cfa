"""Everything that can be settled, or refused, before any solver runs."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from svm_engine import devices
from svm_engine.data import Dataset, as_features, check_finite, shape_of
from svm_engine.errors import InvalidInputError, quoted
from svm_engine.model.products import count_products
from svm_engine.training import defaults, precomputed, scaling
from svm_engine.training.examples import Examples, examples_of
from svm_engine.training.options import Options
from svm_engine.training.tuning import folds, rules


@dataclass(frozen=True)
class Plan:
    examples: Examples
    params: Options
    """With a grid, they hold its most demanding setting."""
    folds: NDArray[np.intp] | None = None
    """Each row's, if there is any cross-validation."""
    grid: dict[str, list[float]] = field(default_factory=dict)
    open_options: list[str] = field(default_factory=list)
    """Those that an automatic search is to choose."""


def check(dataset: Dataset, options: Options) -> Plan:
    """Raises InvalidInputError for a request that cannot succeed. It is quick, and compiles nothing."""
    grid = rules.grid_of(options)
    options = rules.at_corner(options, grid)
    features = as_features(dataset.features)
    examples = examples_of(replace(dataset, features=features), options)
    params = rules.resolve(options, examples, has_groups=dataset.groups is not None)
    if _holds_target(dataset):
        ignore, categorical = (
            [n for n in names or () if n != dataset.target_name]
            for names in (params.ignore, params.categorical)
        )
        params = params.but(ignore=[*ignore, dataset.target_name], categorical=categorical or None)
    if not isinstance(features, dict):
        if params.kernel != "precomputed":
            check_finite(features)
        elif precomputed.check_kernel(features):
            defaults.check_bounded(params, "this precomputed kernel is")
            examples = replace(examples, is_indefinite=True)
    if params.nu and examples.classes:
        _check_nu(params.nu, examples, params)
    prepared = scaling.prepare(examples.features, examples.weights, examples.origin, params)
    examples = replace(examples, features=prepared)
    if params.device == "cuda":
        rows, columns = shape_of(prepared)
        devices.require_gpu(rows * count_products(columns, params.polynomial_features or 1))
    if not params.scoring:
        return Plan(examples, params)
    open_options = rules.open_options(options, params) if params.tune is True else []
    dealt = folds.deal(examples, dataset.groups, params)
    return Plan(examples, params.but(tune=None, cv=int(dealt.max()) + 1), dealt, grid, open_options)


def has_pieces(options: Options) -> bool:
    """Whether the job cross-validates, which takes no look at its data."""
    return bool(options.tune or options.cv or options.probability or options.threshold)


def _holds_target(dataset: Dataset) -> bool:
    """Whether the targets are still in the table, and would give a perfect but useless model."""
    table, targets = dataset.features, dataset.targets
    if not isinstance(table, dict) or targets is None or (column := table.get(dataset.target_name)) is None:
        return False
    if column.dtype.kind in "biuf" and targets.dtype.kind in "biuf":
        return np.array_equal(column, targets, equal_nan=True)
    return list(map(str, column.tolist())) == list(map(str, targets.tolist()))


def _check_nu(nu: float, examples: Examples, params: Options) -> None:
    if nu > (most := examples.largest_nu(params.multiclass)):
        totals = np.bincount(examples.targets, examples.costs)
        raise InvalidInputError(
            f"options.nu: {nu:g} is infeasible, as class {quoted(examples.classes[totals.argmin()])} is too "
            f'small. Give at most {math.floor(most * 1e4) / 1e4:g}, or class_weight="balanced".'
        )
