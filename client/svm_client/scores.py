"""How well predictions match the truth."""

import numpy as np

from svm_api.codec import Column
from svm_api.codec.errors import quoted
from svm_client.errors import InvalidInputError
from svm_client.records import ModelInfo


def score(model: ModelInfo, truth: Column, predicted: Column) -> dict[str, float]:
    """Rows whose truth is missing are left out; "rows" counts the others."""
    known = truth != "" if truth.dtype == object else ~np.isnan(truth)
    truth, predicted = truth[known], predicted[known]
    if not len(truth):
        raise InvalidInputError("y has no values to compare the predictions with")
    if model.task == "regress":
        return {**_regression_scores(truth, predicted), "rows": len(truth)}
    _check_labels(model, truth)
    return {**_class_scores(truth, predicted), "rows": len(truth)}


def _check_labels(model: ModelInfo, truth: Column) -> None:
    """Labels spelled another way, such as "1" for 1, would pass for a model that is always wrong."""
    classes = [-1, 1] if model.classes is None else model.classes.tolist()
    if set(classes).isdisjoint(truth.tolist()):
        raise InvalidInputError(
            f"y holds labels such as {quoted(truth.item(0))}, but none of {model.ref}'s: {quoted(classes)}"
        )


def _class_scores(truth: Column, predicted: Column) -> dict[str, float]:
    labels, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    actual, chosen = codes.reshape(2, -1)
    hits, present, claimed = (
        np.bincount(rows, minlength=len(labels)) for rows in (actual[actual == chosen], actual, chosen)
    )
    return {
        "accuracy": float(hits.sum() / len(truth)),
        "balanced_accuracy": float(np.mean(hits[present > 0] / present[present > 0])),
        "f1_macro": float(np.mean(2 * hits / (present + claimed))),
    }


def _regression_scores(truth: Column, predicted: Column) -> dict[str, float]:
    if truth.dtype == object:
        raise InvalidInputError(f"y holds text such as {quoted(truth[0])}, but the model predicts numbers")
    truth = truth.astype(float)
    errors = predicted - truth
    squared, variance = float(np.mean(errors**2)), float(truth.var())
    return {
        "r2": 1 - squared / variance if variance else float(squared == 0),
        "rmse": squared**0.5,
        "mae": float(np.abs(errors).mean()),
    }
