"""The usual scores, under scikit-learn's names. One that the rows leave undefined is NaN."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Counts = NDArray[np.int64]


def overall_scores(confusion: Counts) -> dict[str, float]:
    each = scores_by_class(confusion)
    actual, chosen = confusion.sum(axis=1, dtype=float), confusion.sum(axis=0, dtype=float)
    rows, hits = actual.sum(), confusion.trace()
    spread = math.sqrt((rows**2 - actual @ actual) * (rows**2 - chosen @ chosen))
    return {
        "accuracy": float(hits / rows),
        "balanced_accuracy": float(np.nanmean(each["sensitivity"])),
        "f1_macro": float(np.nanmean(each["f1"])),
        "mcc": float((hits * rows - actual @ chosen) / spread) if spread else 0.0,
    }


def scores_by_class(confusion: Counts) -> dict[str, Floats]:
    """Each class against all the others."""
    hits, actual, chosen = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    others = confusion.sum() - actual
    return {
        "sensitivity": _ratio(hits, actual),
        "specificity": _ratio(others - (chosen - hits), others),
        "precision": _ratio(hits, chosen),
        "f1": _ratio(2 * hits, actual + chosen),
    }


def ranking_scores(is_positive: NDArray[np.bool_], decisions: Floats) -> dict[str, float]:
    """Rows with equal decision values pass each cut-off together."""
    _, rank = np.unique(-decisions, return_inverse=True)
    tied = np.bincount(rank)
    positives = np.bincount(rank, weights=is_positive)
    negatives, found = tied - positives, positives.cumsum()
    return {
        "roc_auc": float(_ratio(negatives @ (found - positives / 2), found[-1] * negatives.sum())),
        "average_precision": float(_ratio(positives @ (found / tied.cumsum()), found[-1])),
    }


def log_loss(chances: Floats) -> float:
    """`chances` holds the probability that each row's true label was given."""
    return float(-np.log(np.maximum(chances, np.finfo(float).eps)).mean())


def regression_scores(truth: Floats, predicted: Floats) -> dict[str, float]:
    errors = np.abs(predicted - truth)
    squared, variance = float(np.mean(errors**2)), float(truth.var())
    return {
        "r2": 1 - squared / variance if variance else float(squared == 0),
        "rmse": squared**0.5,
        "mae": float(errors.mean()),
        "max_error": float(errors.max()),
    }


def sign_test(wins: int, losses: int) -> float:
    """The chance of a split at least this uneven, either way, from tosses of a fair coin."""
    tosses, fewer = wins + losses, np.arange(1, min(wins, losses) + 1)
    log_ways = np.cumsum([0, *np.log((tosses - fewer + 1) / fewer)])
    return min(1.0, 2 * float(np.exp(log_ways - tosses * math.log(2)).sum()))


def _ratio(part: Any, whole: Any) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(part, whole))
