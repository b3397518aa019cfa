"""Fits a model's calibration to values that its machines gave for rows that they had not seen."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.model.calibration import Calibration, coupled, normalised
from svm_engine.training.examples import Examples
from svm_engine.training.options import Options

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Objective = Callable[[Floats], tuple[Any, Any, Any]]
"""For each of a batch of points: the value, the gradient and the Hessian."""

_LEAST_GAIN = 0.05  # above 0, so that a few unlucky rows cannot turn the probabilities upside down
_PULL = 3.0  # toward leaving the coupled probabilities as they are, in rows' worth
_VALUES_AT_ONCE = 2**18


def calibrate(
    values: NDArray[Any], targets: Indices, weights: Floats, examples: Examples, params: Options
) -> Calibration:
    """`values` is machines by rows. Class weights play no part but in the shifts."""
    classes, weights = len(examples.classes), weights / weights.mean()
    pairwise = classes == 2 or params.multiclass == "ovo"
    shifts = np.log(examples.class_weights)
    if params.threshold:
        shifts = np.array([0.0, math.log1p(-params.threshold) - math.log(params.threshold)])
    calibration = Calibration(*_sigmoids(values, targets, weights, classes, pairwise), shifts)
    if classes == 2:
        return calibration
    parts = np.array_split(values, 1 + values.size // _VALUES_AT_ONCE, axis=1)
    evidence = np.vstack([coupled(calibration.log_odds(part), classes, pairwise=pairwise) for part in parts])
    sharpness, biases = _softmax(evidence, targets, weights)
    return replace(calibration, sharpness=sharpness, biases=biases)


def _sigmoids(
    values: NDArray[Any], targets: Indices, weights: Floats, classes: int, pairwise: bool
) -> tuple[Floats, Floats]:
    """Platt's method, for all the machines at once, each on the rows of the classes that it tells apart."""
    firsts, seconds = np.triu_indices(classes, 1) if pairwise else (None, np.arange(classes))
    is_positive = seconds[:, None] == targets
    machine, row = np.nonzero(is_positive | (True if firsts is None else firsts[:, None] == targets))
    x, side, w = values[machine, row].astype(np.float64), is_positive[machine, row], weights[row]
    starts = np.searchsorted(machine, np.arange(len(values)))

    def total(terms: Any) -> Any:
        return np.add.reduceat(w * terms, starts)

    # The goals stop short of 0 and 1, by as much as the number of rows leaves in doubt.
    goal = np.where(side, 1 - 1 / (total(side) + 2)[machine], 1 / (total(~side) + 2)[machine])
    mean = total(x) / total(1.0)
    spread = np.maximum(np.sqrt(total((x - mean[machine]) ** 2) / total(1.0)), 1e-6)
    x = (x - mean[machine]) / spread[machine]

    def objective(points: Floats) -> tuple[Any, Any, Any]:
        odds = points[:, 0][machine] * x + points[:, 1][machine]
        small = np.exp(-np.abs(odds))
        error, curve = np.where(odds > 0, 1.0, small) / (1 + small) - goal, small / (1 + small) ** 2
        across = total(curve * x)
        hessian = np.array([[total(curve * x * x), across], [across, total(curve)]]).T
        loss = total(np.maximum(odds, 0) + np.log1p(small) - goal * odds)
        return loss, np.column_stack([total(error * x), total(error)]), hessian

    lowest = np.column_stack([_LEAST_GAIN * np.minimum(spread, 1), np.full(len(values), -np.inf)])
    gains, offsets = _minimise(objective, np.maximum(lowest, [1.0, 0.0]), lowest).T
    return gains / spread, offsets - gains * mean / spread


def _softmax(evidence: Floats, targets: Indices, weights: Floats) -> tuple[Floats, Floats]:
    """A factor and a bias for each class, which correct what coupling gets wrong."""
    rows, classes = np.arange(len(targets)), evidence.shape[1]
    neutral, inputs = np.repeat([1.0, 0.0], classes), np.hstack([evidence, np.ones_like(evidence)])
    observed = weights @ (np.tile(np.eye(classes)[targets], 2) * inputs)

    def objective(points: Floats) -> tuple[Any, Any, Any]:
        away, logs = points[0] - neutral, normalised(evidence * points[0, :classes] + points[0, classes:])
        expected = np.tile(np.exp(logs), 2) * inputs
        weighted = expected * weights[:, None]
        hessian = np.tile(np.eye(classes), (2, 2)) * (weighted.T @ inputs) - weighted.T @ expected
        loss = _PULL * (away @ away) / 2 - weights @ logs[rows, targets]
        gradient = _PULL * away + weighted.sum(axis=0) - observed
        return loss[None], gradient[None], (hessian + _PULL * np.eye(2 * classes))[None]

    found = _minimise(objective, neutral[None].copy(), np.repeat([_LEAST_GAIN, -np.inf], classes))[0]
    return found[:classes], found[classes:]


def _minimise(objective: Objective, points: Floats, lowest: Floats) -> Floats:
    """Newton's method above lower bounds, for a batch of convex problems. A step that fails is shortened."""
    state, lengths, identity = objective(points), np.ones((len(points), 1)), np.eye(points.shape[1])
    for _ in range(100):
        loss, gradient, hessian = state
        is_free = (points > lowest) | (gradient < 0)
        hessian = np.where(is_free[:, :, None] & is_free[:, None], hessian, identity) + 1e-9 * identity
        steps = lengths * np.linalg.solve(hessian, (gradient * is_free)[..., None])[..., 0]
        if ((steps * gradient).sum(axis=1) <= 1e-7 * loss).all():
            break
        tried = np.maximum(points - steps, lowest)
        reached = objective(tried)
        is_lower = reached[0] <= loss
        for kept, new in zip((points, *state), (tried, *reached), strict=True):
            kept[is_lower] = new[is_lower]
        lengths = np.where(is_lower[:, None], np.minimum(1.0, 2 * lengths), lengths / 4)
    return points
