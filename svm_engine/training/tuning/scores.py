"""Scores of held-out rows, by scikit-learn's definitions. A row of weight k counts as k rows.

They are written out because importing that library takes a second, and a search needs hundreds of them.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_engine.model.model import choose_classes

type Floats = NDArray[np.float64]
type Targets = NDArray[Any]


def is_defined(scoring: str, targets: Targets) -> bool:
    return scoring in ("accuracy", "balanced_accuracy", "mae") or bool((targets != targets[0]).any())


def merit(scoring: str, value: float) -> float:
    """Higher is better."""
    return -value if scoring == "mae" else value


def scores_of(scoring: str, targets: Targets, decisions: Floats, weights: Floats) -> dict[str, float]:
    """By `scoring` and by the task's usual score, where these rows define them."""
    names = dict.fromkeys([scoring, "r2" if scoring in ("r2", "mae") else "accuracy"])
    return {n: float(_SCORES[n](targets, decisions, weights)) for n in names if is_defined(n, targets)}


def _accuracy(targets: Targets, decisions: Floats, weights: Floats) -> Any:
    return weights[choose_classes(decisions) == targets].sum() / weights.sum()


def _tallies(targets: Targets, decisions: Floats, weights: Floats) -> list[Any]:
    """For each class, the weight that is rightly given to it, that it has, and that is given to it."""
    chosen, classes = choose_classes(decisions), 2 if decisions.ndim == 1 else decisions.shape[1]
    tallies = (targets, weights * (chosen == targets)), (targets, weights), (chosen, weights)
    return [np.bincount(codes, amounts, classes) for codes, amounts in tallies]


def _balanced_accuracy(targets: Targets, decisions: Floats, weights: Floats) -> Any:
    hits, actual, _ = _tallies(targets, decisions, weights)
    return (hits[actual > 0] / actual[actual > 0]).mean()


def _f1(targets: Targets, decisions: Floats, weights: Floats) -> Any:
    """Of the second of two classes; with more, the mean over the classes."""
    hits, actual, claimed = _tallies(targets, decisions, weights)
    counted = [1] if decisions.ndim == 1 else actual + claimed > 0
    return (2 * hits[counted] / (actual + claimed)[counted]).mean()


def _mcc(targets: Targets, decisions: Floats, weights: Floats) -> Any:
    hits, actual, claimed = _tallies(targets, decisions, weights / weights.sum())
    if np.count_nonzero(claimed) < 2:
        return 0.0
    return (hits.sum() - actual @ claimed) / math.sqrt((1 - actual @ actual) * (1 - claimed @ claimed))


def _of_ranking(area: Callable[[Floats, Floats], Any]) -> Callable[[Targets, Floats, Floats], Any]:
    """`area` takes the positive and the negative weight at each distinct value, from the highest down."""

    def of_class(is_positive: NDArray[np.bool], values: Floats, weights: Floats) -> Any:
        ranks = np.unique(-values, return_inverse=True)[1]
        return area(*(np.bincount(ranks, weights * side) for side in (is_positive, ~is_positive)))

    def score(targets: Targets, decisions: Floats, weights: Floats) -> Any:
        if decisions.ndim == 1:
            return of_class(targets == 1, decisions, weights)
        return np.mean(
            [of_class(targets == code, decisions[:, code], weights) for code in np.unique(targets)]
        )

    return score


def _roc_auc(positive: Floats, negative: Floats) -> Any:
    return negative @ (positive.cumsum() - positive / 2) / (positive.sum() * negative.sum())


def _average_precision(positive: Floats, negative: Floats) -> Any:
    return positive @ (positive.cumsum() / (positive + negative).cumsum()) / positive.sum()


def _r2(targets: Targets, values: Floats, weights: Floats) -> Any:
    mean = weights @ targets / weights.sum()
    return 1 - (weights @ (targets - values) ** 2) / (weights @ (targets - mean) ** 2)


def _mae(targets: Targets, values: Floats, weights: Floats) -> Any:
    return weights @ np.abs(targets - values) / weights.sum()


_SCORES: dict[str, Callable[[Targets, Floats, Floats], Any]] = {
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "f1": _f1,
    "mcc": _mcc,
    "roc_auc": _of_ranking(_roc_auc),
    "average_precision": _of_ranking(_average_precision),
    "r2": _r2,
    "mae": _mae,
}
